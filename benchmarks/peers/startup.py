"""Whole processes: a comparison, the help text, the first run, and a read-only install."""

import re
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import earwitness
from benchmarks.peers.bench import Bench, duration
from benchmarks.peers.installs import run
from benchmarks.timing import cpu_seconds

_NUMERICAL = re.compile(r"\| +(numpy|scipy|numba|av|matplotlib|onnxruntime|torch)$", re.MULTILINE)


def start_up(bench: Bench) -> Iterator[str]:
    with bench.peers.scratch() as folder:

        def seconds(*words: str, repeats: int = 7, **variables: str) -> float:
            return cpu_seconds(partial(run, [sys.executable, *words], folder, **variables), repeats)

        for name, samples in zip("ab", bench.speech.clips(2, 10), strict=True):
            wavfile.write(folder / f"{name}.wav", 16000, (samples * 32000).astype(np.int16))
        compare, help_ = (
            ("-m", "earwitness", "compare", "a.wav", "b.wav"),
            ("-m", "earwitness", "--help"),
        )
        imports = run([sys.executable, "-X", "importtime", *help_], folder).stderr
        loaded = ", ".join(_NUMERICAL.findall(imports)) or "no numerical library"
        empty = str(folder / "kernels")
        times = {
            "`compare`, two clips of 10 s": seconds(*compare),
            f"`--help`, which loads {loaded}": seconds(*help_),
            "The first `compare` after an install": seconds(
                *compare, repeats=1, NUMBA_CACHE_DIR=empty
            ),
            "`compare` with nowhere to write": seconds(*compare, repeats=1, **_unwritable(folder)),
        }
        numpy = seconds("-c", "import numpy")
    yield f"\n| Process | CPU time | Times `import numpy` ({duration(numpy)}) |\n|---|---|---|"
    yield from (f"| {name} | {duration(t)} | {t / numpy:.1f} |" for name, t in times.items())


def _unwritable(folder: Path) -> dict[str, str]:
    """Variables for a copy of the package whose cache folders are files, which stop even root."""
    copy, home = folder / "site" / "earwitness", folder / "home"
    shutil.copytree(Path(earwitness.__file__).parent, copy)
    shutil.rmtree(copy / "kernels" / "__pycache__", ignore_errors=True)
    for path in (copy / "kernels" / "__pycache__", home):
        path.touch()
    homes = ("HOME", "XDG_CACHE_HOME", "EARWITNESS_CACHE", "NUMBA_CACHE_DIR")
    return {"PYTHONPATH": str(copy.parent)} | dict.fromkeys(homes, str(home))
