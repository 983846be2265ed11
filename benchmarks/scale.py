"""How the commands scale: with a second core, a larger corpus, and ten million trials.

Each figure is of a whole command with a cold cache, and counts every process that it starts.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil  # type: ignore[import-untyped]

import earwitness
from earwitness.methods.augment.edits import Speed

_SAMPLING_SECONDS = 0.1
_SIDE_OF_TEN_MILLION = 3163


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_gb: float
    cache_gb: float


def cost(scratch: Path, *arguments: object) -> Cost:
    """Memory is the largest sum of resident sizes, which counts shared libraries repeatedly."""
    with tempfile.TemporaryDirectory(dir=scratch) as cache:
        command = [sys.executable, "-m", "earwitness", *map(str, arguments), "--cache", cache]
        cpu: dict[int, float] = {}
        start, peak = time.monotonic(), 0
        root = psutil.Popen(command)
        while root.poll() is None:
            with contextlib.suppress(psutil.Error, psutil.TimeoutExpired):
                tree = [root, *root.children(recursive=True)]
                cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in tree}
                peak = max(peak, sum(process.memory_info().rss for process in tree))
                root.wait(_SAMPLING_SECONDS)
        wall = time.monotonic() - start
        if root.returncode:
            raise subprocess.CalledProcessError(root.returncode, command)
        kept = sum(entry.stat().st_size for entry in Path(cache).glob("*/*"))
    return Cost(wall, sum(cpu.values()), peak / 1e9, kept / 1e9)


def cores(tracks: list[Path], recipes: list[str], scratch: Path) -> Iterator[str]:
    yield "| Command | Track | One core, s | Two cores, s | Speed-up |\n|---|---|---|---|---|"
    for track in tracks:
        scoring = (track / "eval", track / "eval/trials/60s-10s", "--out", scratch / "scores")
        commands: dict[str, tuple[object, ...]] = {}
        for recipe in recipes:
            model = scratch / f"{recipe}.model"
            commands[f"train {recipe}"] = ("train", recipe, track / "background", "--out", model)
            commands[f"score {recipe}"] = ("score", *scoring, "--model", model)
        commands["score default"] = ("score", *scoring)
        for name, command in commands.items():
            one, two = (cost(scratch, *command, "--jobs", jobs).wall_seconds for jobs in (1, 2))
            yield f"| `{name}` | {track.name} | {one:.1f} | {two:.1f} | {one / two:.2f}× |"


def corpus(track: Path, recipes: list[str], times: int, scratch: Path) -> Iterator[str]:
    yield "| Recipe | Hours | CPU, s | Growth | Peak memory, GB | Cache, GB |"
    yield "|---|---|---|---|---|---|"
    tables = _enlarged(track / "background", times, scratch)
    for recipe in recipes:
        costs = [cost(scratch, "train", recipe, t, "--out", scratch / "model") for t in tables]
        for hours, (_, cpu, peak, cache) in zip(tables.values(), costs, strict=True):
            cells = f"{cpu:.0f} | {cpu / costs[0].cpu_seconds:.1f}× | {peak:.2f} | {cache:.1f}"
            yield f"| `{recipe}` | {hours:.0f} | {cells} |"


def _enlarged(background: Path, times: int, scratch: Path) -> dict[Path, float]:
    """Tables of the corpus once and ``times`` over, with their hours. A speed makes a new voice."""
    rows, hours, tables = ["path,speaker"], 0.0, {}
    for copy, factor in enumerate([1.0, *np.linspace(0.87, 1.14, times - 1).round(3)]):
        for number, segment in enumerate(earwitness.read_dataset(background)):
            audio = Speed(factor).apply(earwitness.read_audio(segment.path))
            with wave.open(str(scratch / f"{copy}-{number}.wav"), "wb") as file:
                file.setparams((1, 2, audio.rate, 0, "NONE", ""))
                file.writeframes((audio.samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
            rows.append(f"{copy}-{number}.wav,{segment.speaker}-{copy}")
            hours += audio.seconds / 3600
        if copy in (0, times - 1):
            (table := scratch / f"{copy}.csv").write_text("\n".join(rows), encoding="utf-8")
            tables[table] = hours
    return tables


def trials(track: Path, scratch: Path) -> Iterator[str]:
    """Every pair of 3,163 cuts of two seconds, through the default model."""
    recordings = sorted(
        {segment.path.resolve() for segment in earwitness.read_dataset(track / "eval")}
    )
    ids = [f"cut{number}" for number in range(_SIDE_OF_TEN_MILLION)]
    rows = ["id,path,speaker,start,end"]
    for number, name in enumerate(ids):
        start, recording = divmod(number, len(recordings))
        rows.append(f"{name},{recordings[recording]},s{recording},{start / 2},{start / 2 + 2}")
    (scratch / "cuts.csv").write_text("\n".join(rows), encoding="utf-8")
    with (scratch / "trials").open("w", encoding="utf-8") as file:
        for model in ids:
            file.writelines(f"{model} {test}\n" for test in ids)
    found = cost(scratch, "score", scratch / "cuts.csv", scratch / "trials", "--out", scratch / "s")
    yield "| Trials | CPU, s | Peak memory, GB |\n|---|---|---|"
    yield f"| {len(ids) ** 2:,} | {found.cpu_seconds:.0f} | {found.peak_gb:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cores", "corpus", "trials"])
    parser.add_argument("tracks", nargs="+", type=Path, help="folders with background and eval")
    parser.add_argument("--recipes", nargs="*", default=["gmm", "ivector"])
    parser.add_argument("--times", type=int, default=10, help="how much larger the corpus gets")
    parser.add_argument("--scratch", help="a folder with room for that corpus and its cache")
    arguments = parser.parse_args()
    tracks, recipes = arguments.tracks, arguments.recipes
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        scratch = Path(folder)
        # The first run after an install compiles the kernels.
        examples = sorted((Path(__file__).parents[1] / "examples").glob("*.flac"))
        earwitness.load().compare(examples[0], examples[1])
        parts = {
            "cores": cores(tracks, recipes, scratch),
            "corpus": corpus(tracks[0], recipes, arguments.times, scratch),
            "trials": trials(tracks[0], scratch),
        }
        for line in parts[arguments.part]:
            print(line, flush=True)


if __name__ == "__main__":
    main()
