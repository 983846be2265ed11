"""From audio to scores on the telephone track, through the command line and with a cold cache."""

import sys
import wave
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import earwitness
from benchmarks.peers.bench import Bench, Row
from benchmarks.peers.installs import run
from benchmarks.peers.kaldi import Kaldi
from benchmarks.peers.speech import parameters, recordings_of
from benchmarks.timing import cpu_seconds
from earwitness.core.segments import Segment
from earwitness.methods.frontend.frontend import FrontEnd
from earwitness.methods.gmm.ubm import Ubm

_TRIALS = "eval/trials/10s-10s"
_PIECE_SECONDS, _SHORTEST_SECONDS = 10, 2


def gmm(bench: Bench) -> Iterator[Row]:
    """ALIZE has no package. The target stands in for a third of its time.

    That is half of ten of scikit-learn's EM passes over 1.44 M frames. They are timed on a small
    part, where scikit-learn is faster per frame.
    """
    recordings = islice(recordings_of(bench.speech.telephone / "background"), 30)
    frames = np.concatenate([FrontEnd("lfcc").frames(audio) for _, audio in recordings])[:48_000]
    ubm = Ubm(256, iterations=1).fit([frames])
    one_pass = bench.peers.call("em", frames=frames, **parameters(ubm))["seconds"]
    ours, eer = _ours(bench, "gmm")
    theirs = 10 * one_pass * 1_440_000 / len(frames)
    yield Row("Audio to scores, `gmm`", ours, "ten EM passes,", theirs, 2, None, f"EER {eer}")


def ivector(bench: Bench) -> Iterator[Row]:
    """Kaldi is given WAV copies, whose making is not timed."""
    track = bench.speech.telephone
    with bench.peers.scratch() as folder:
        _write_lists(track, folder)
        script = Path(__file__).with_name("ivector.sh").read_text()
        theirs = cpu_seconds(partial(Kaldi(bench.peers.kaldi(), folder), script), 1)
        their_eer = _eer(folder / "scores", track)
    ours, eer = _ours(bench, "ivector")
    check = f"EER {eer} against {their_eer}"
    yield Row("Audio to scores, `ivector`", ours, "Kaldi", theirs, 4, None, check)


def _ours(bench: Bench, recipe: str) -> tuple[float, str]:
    track = bench.speech.telephone
    commands = [
        ["train", recipe, track / "background", "--out", "model"],
        ["score", track / "eval", track / _TRIALS, "--model", "model", "--out", "scores"],
    ]
    with bench.peers.scratch() as folder:
        seconds = 0.0
        for command in commands:
            words = [sys.executable, "-m", "earwitness", *command, "--jobs", 1, "--cache", "cache"]
            seconds += cpu_seconds(partial(run, list(map(str, words)), folder), 1)
        return seconds, _eer(folder / "scores", track)


def _eer(scores: Path, track: Path) -> str:
    return f"{100 * earwitness.evaluate(scores, track / _TRIALS).eer:.1f} %"


def _write_lists(track: Path, folder: Path) -> None:
    """The background in pieces, and only those segments of eval that the trials name."""

    def write(name: str, rows: Sequence[Sequence[object]]) -> None:
        (folder / name).write_text("".join(sorted(" ".join(map(str, row)) + "\n" for row in rows)))

    recordings: dict[str, dict[Path, tuple[Segment, float]]] = {"background": {}, "eval": {}}
    for part, found in recordings.items():
        for segment, audio in recordings_of(track / part):
            found[segment.path] = segment, audio.seconds
            with wave.open(str(folder / f"{segment.id}.wav"), "wb") as file:
                file.setparams((1, 2, audio.rate, 0, "NONE", ""))
                file.writeframes(
                    (audio.samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()
                )
        write(f"{part}.scp", [(s.id, f"{s.id}.wav") for s, _ in found.values()])

    pieces, speakers = [], defaultdict(list)
    for segment, seconds in recordings["background"].values():
        for start in range(0, int(seconds) - _SHORTEST_SECONDS + 1, _PIECE_SECONDS):
            name = f"{segment.id}-{start:05}"
            pieces.append((name, segment.id, start, min(start + _PIECE_SECONDS, seconds)))
            speakers[segment.speaker].append(name)
    write("background.segments", pieces)
    write("spk2utt", [(speaker, *names) for speaker, names in speakers.items()])

    trials = earwitness.read_trials(track / _TRIALS)
    named = {*trials.model_ids, *trials.test_ids}
    tested = [s for s in earwitness.read_dataset(track / "eval") if s.id in named]
    write(
        "eval.segments", [(s.id, recordings["eval"][s.path][0].id, s.start, s.end) for s in tested]
    )
    write("pairs", list(map(trials.ids, range(len(trials)))))
