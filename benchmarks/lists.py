"""CPU time and peak memory of reading, scoring, writing and evaluating long trial lists.

Each stage runs in a fresh process, so its peak is its own.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
import wave
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import earwitness
from earwitness.compute.runner import single_threaded_blas
from earwitness.core.trials import Pairs, Scores, Trials
from earwitness.formats.trials import write_trials

_EXAMPLES = Path(__file__).parents[1] / "examples"
_CLIP_SECONDS = 1.5

Work = Callable[[], object]


def synthetic(trials: int, speakers: int) -> Scores:
    """A square list over ``speakers``, whose targets score about 3 deviations above the rest."""
    side = round(trials**0.5)
    pairs, owners = Pairs.every(side, side), np.arange(side) % speakers
    models, tests = (
        tuple(f"speaker{owner:05}/{role}{index:05}" for index, owner in enumerate(owners))
        for role in ("enrol", "test")
    )
    is_target = owners[pairs.models] == owners[pairs.tests]
    values = 3 * (np.random.default_rng(0).normal(size=len(is_target)) + 3 * is_target - 1.5)
    return Scores(Trials(models, tests, pairs, is_target), values)


def write_lists(folder: Path, trials: int, speakers: int) -> None:
    scores = synthetic(trials, speakers)
    key, order = scores.trials, np.random.default_rng(1).permutation(len(scores))
    write_trials(key, folder / "key")
    earwitness.write_scores(scores, folder / "scores")
    shuffled = Trials(key.model_ids, key.test_ids, key.pairs.subset(order))
    earwitness.write_scores(Scores(shuffled, scores.values[order]), folder / "shuffled")


def write_clips(folder: Path) -> None:
    """A different short cut of the examples for every id of the key."""
    sources = [earwitness.read_audio(path) for path in sorted(_EXAMPLES.glob("*.flac"))]
    key, random = earwitness.read_trials(folder / "key"), np.random.default_rng(0)
    for index, name in enumerate([*key.model_ids, *key.test_ids]):
        source = sources[index % len(sources)]
        start = random.uniform(0, source.seconds - _CLIP_SECONDS)
        samples = source.cut(start, start + _CLIP_SECONDS).samples
        path = folder / "clips" / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, source.rate, 0, "NONE", ""))
            file.writeframes((32767 * samples).astype("<i2").tobytes())


def prepared(stage: str, folder: Path, model: str) -> Work:
    key, scores = folder / "key", folder / "scores"
    match stage:
        case "read key":
            return lambda: earwitness.read_trials(key)
        case "read scores":
            return lambda: earwitness.read_scores(scores)
        case "write scores":
            read = earwitness.read_scores(scores)
            return lambda: earwitness.write_scores(read, folder / "written")
        case "evaluate":
            return lambda: earwitness.evaluate(scores, key)
        case "evaluate, shuffled":
            return lambda: earwitness.evaluate(folder / "shuffled", key)
        case "report":
            evaluation = earwitness.evaluate(scores, key)
            return lambda: earwitness.write_report([evaluation], folder / "report.html")
    loaded = earwitness.load(model)
    return lambda: loaded.score(folder / "clips", key, jobs=1, cache=folder / "cache")


def measured(stage: str, folder: Path, model: str) -> tuple[float, float]:
    """Return CPU seconds, and the process's peak in MB."""
    with warnings.catch_warnings(action="ignore"), single_threaded_blas():
        work = prepared(stage, folder, model)
        start = time.process_time()
        work()
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


_STAGES = ("read key", "read scores", "write scores", "evaluate", "evaluate, shuffled", "report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[40_000, 10_000_000])
    parser.add_argument("--speakers", type=int, default=100)
    parser.add_argument("--stages", nargs="*", choices=_STAGES, default=_STAGES)
    parser.add_argument("--model", help="also score the list with this model, from short clips")
    arguments = parser.parse_args()
    print("| Trials | Stage | CPU seconds | Peak MB |\n|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        for trials in arguments.trials:
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                fresh.submit(write_lists, folder, trials, arguments.speakers).result()
                if arguments.model:
                    fresh.submit(write_clips, folder).result()
                for stage in [*arguments.stages, *["score"] * bool(arguments.model)]:
                    seconds, peak = fresh.submit(measured, stage, folder, arguments.model).result()
                    print(f"| {trials:,} | {stage} | {seconds:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
