"""The peers, each installed under the work folder when first needed, and how to call them."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# bob holds NumPy back, which would slow the others. SIDEKIT's own requirements are far more than
# its PLDA needs.
_PIP_COMMANDS = {
    "general": [
        ["scikit-learn", "librosa", "llreval", "sherpa-onnx"],
        ["--no-deps", "SIDEKIT"],
    ],
    "bob": [["bob.measure"]],
}
_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Peers:
    work: Path

    def call(self, function: str, environment: str = "general", **inputs: Any) -> dict[str, Any]:
        """Run a function of ``theirs.py`` on arrays, in the peer's own Python."""
        python = self.work / environment / "bin" / "python"
        pip = [
            [str(python), "-m", "pip", "install", *names] for names in _PIP_COMMANDS[environment]
        ]
        _install(python.parents[1], [[sys.executable, "-m", "venv", str(python.parents[1])], *pip])
        with self.scratch() as folder:
            np.savez(folder / "inputs.npz", **inputs)
            command = [str(python), "-E", "-m", "benchmarks.peers.theirs", function, str(folder)]
            run(command, _ROOT)
            with np.load(folder / "outputs.npz") as outputs:
                return {name: outputs[name][()] for name in outputs}

    def kaldi(self) -> Path:
        """The folder of Kaldi's programs."""
        prefix = self.work / "kaldi"
        create = ["micromamba", "create", "-y", "-p", str(prefix)]
        _install(prefix, [[*create, "--override-channels", "-c", "conda-forge", "kaldi=*=cpu*"]])
        return prefix / "bin"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            yield Path(folder)


def run(command: Sequence[str], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run a program quietly, and stop with its last words if it fails."""
    variables["ORT_DISABLE_TELEMETRY"] = "1"  # sherpa-onnx has its own ONNX Runtime
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")
    return done


def _install(prefix: Path, commands: list[list[str]]) -> None:
    if prefix.exists():
        return
    print(f"Installing {prefix}", file=sys.stderr, flush=True)
    try:
        for command in commands:
            run(command, prefix.parent)
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
