"""What the stages are given, and the rows that they give back."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers.installs import Peers
from benchmarks.peers.speech import Speech
from benchmarks.timing import cpu_seconds
from earwitness.core.arrays import Floats

HEADER = (
    "| Stage | earwitness | Peer | Ratio | Target | Share of limit | Check |\n"
    "|---|---|---|---|---|---|---|"
)


@dataclass(frozen=True)
class Bench:
    peers: Peers
    speech: Speech
    network: Path | None


@dataclass(frozen=True)
class Row:
    """Times are CPU seconds. ``limit`` is that of the stage's products or FFTs alone."""

    stage: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    limit: float | None
    check: str

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        target = "" if self.target is None else f"{self.target:g}×"
        cells = [
            self.stage,
            duration(self.ours),
            f"{self.peer} {duration(self.theirs)}",
            f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2f}×",
            f"{target}, missed" if ratio < (self.target or 0) else target,
            "" if self.limit is None else f"{100 * self.limit / self.ours:.0f} %",
            self.check,
        ]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def product_seconds(operations: float) -> float:
    """The time of that many float32 multiply-adds, at the best rate that BLAS reaches here."""
    size = 768
    square, out = np.ones((2, size, size), np.float32)
    return operations / size**3 * cpu_seconds(partial(np.matmul, square, square, out=out), 20)


def agreement(ours: Floats, theirs: Floats, tolerance: float) -> str:
    """Stop unless the two sides computed the same thing."""
    difference = np.sqrt(np.mean((ours - theirs) ** 2, dtype=float)) / np.std(theirs)
    if not difference <= tolerance:
        raise SystemExit(f"The results differ by {difference:.1e} of their deviation.")
    return f"differs by {difference:.0e}"
