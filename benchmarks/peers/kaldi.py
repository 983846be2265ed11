"""Running Kaldi's programs, and handing them earwitness's models in Kaldi's binary format."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.peers.installs import run
from earwitness.core.arrays import Floats
from earwitness.formats.archives import write_arrays
from earwitness.methods.gmm.mixture import Gmm

# Kaldi holds the UBM's means in its first direction, divided by this. A large one pins them.
_PRIOR_OFFSET = 1000.0


@dataclass(frozen=True)
class Kaldi:
    programs: Path
    folder: Path

    def __call__(self, script: str) -> str:
        path = f"{self.programs}{os.pathsep}{os.environ['PATH']}"
        return run(["bash", "-eo", "pipefail", "-c", script], self.folder, PATH=path).stdout

    def write_frames(self, name: str, pieces: Floats) -> None:
        write_arrays(((f"u{i:05}", piece) for i, piece in enumerate(pieces)), self.folder / name)

    def write_gmm(self, name: str, ubm: Gmm, means: Floats) -> None:
        self._write(
            name,
            b"<DiagGMM> <WEIGHTS> " + _array(ubm.weights, "F"),
            b"<MEANS_INVVARS> " + _array(means / ubm.variances, "F"),
            b"<INV_VARS> " + _array(1 / ubm.variances, "F") + b"</DiagGMM> ",
        )

    def write_extractor(self, name: str, ubm: Gmm, directions: Floats) -> None:
        """Its i-vectors have one more value, at the front."""
        columns = np.concatenate([ubm.means[None] / _PRIOR_OFFSET, directions * ubm.deviations])
        lower = np.tril_indices(ubm.dims)
        self._write(
            name,
            b"<IvectorExtractor> <w> " + _array(np.empty((0, 0)), "D"),
            b"<w_vec> " + _array(ubm.weights, "D") + b"<M> " + _size(ubm.components),
            *(_array(block, "D") for block in columns.transpose(1, 2, 0)),
            b"<SigmaInv> ",
            *(b"DP " + _size(ubm.dims) + np.diag(1 / v)[lower].tobytes() for v in ubm.variances),
            b"<IvectorOffset> " + struct.pack("<bd", 8, _PRIOR_OFFSET) + b"</IvectorExtractor> ",
        )

    def _write(self, name: str, *parts: bytes) -> None:
        (self.folder / name).write_bytes(b"\0B" + b"".join(parts))


def _size(count: int) -> bytes:
    return struct.pack("<bi", 4, count)


def _array(array: Floats, kind: str) -> bytes:
    head = f"{kind}{'VM'[array.ndim - 1]} ".encode() + b"".join(map(_size, array.shape))
    return head + array.astype({"F": "<f4", "D": "<f8"}[kind]).tobytes()
