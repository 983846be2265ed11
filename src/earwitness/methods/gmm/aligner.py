"""A front end and its UBM: the stage that GMM systems have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from earwitness.core.arrays import Floats
from earwitness.core.structure import fingerprint
from earwitness.methods.frontend.frontend import FrontEnd
from earwitness.methods.gmm.mixture import Gmm
from earwitness.methods.gmm.statistics import Alignment, Stats, align
from earwitness.methods.utterance import Utterance


class FrameTransform(Protocol):
    def apply(self, frames: Floats) -> Floats:
        """Map one segment's frames (frames, dims) to new ones."""


@dataclass(frozen=True, eq=False)
class Features:
    """A front end, then the transforms that were learned on its frames."""

    frontend: FrontEnd
    transforms: tuple[FrameTransform, ...] = ()

    def of(self, utterance: Utterance) -> Floats:
        frames = utterance.frames(self.frontend)
        for transform in self.transforms:
            frames = transform.apply(frames)
        return frames


@dataclass(frozen=True, eq=False)
class Aligner:
    features: Features
    ubm: Gmm
    top: int

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self)

    def align(self, utterance: Utterance) -> Alignment:
        """Systems with equal aligners get one alignment of an utterance between them."""
        return utterance.once(
            self.fingerprint, lambda: align(self.ubm, self.features.of(utterance), self.top)
        )

    def statistics(self, utterances: Sequence[Utterance]) -> Stats:
        return Stats.joined(list(map(self._statistics, utterances)))

    def _statistics(self, utterance: Utterance) -> Stats:
        if utterance.results is None:  # no other system will want its best components
            return align(self.ubm, self.features.of(utterance), top=0).stats
        return self.align(utterance).stats
