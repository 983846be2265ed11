"""A speaker without their audio: enough to score them, and to add a clip later."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.methods.frontend.quality import Quality
from earwitness.methods.scorers.contract import Summary
from earwitness.methods.utterance import Utterance
from earwitness.model.branch import Branch
from earwitness.model.sides import Side


class ClipSummary(NamedTuple):
    """A summary for each branch. It is empty for a branch that the clip does not suit."""

    quality: Quality
    branches: tuple[Summary, ...]

    @classmethod
    def of(cls, branches: Sequence[Branch], clip: Utterance) -> Self:
        suited = (clip.quality.wideband or branch is branches[-1] for branch in branches)
        summaries = (
            branch.scorer.summarise(clip) if suits else ()
            for branch, suits in zip(branches, suited, strict=True)
        )
        return cls(clip.quality, tuple(summaries))

    def repeats(self, other: Self) -> bool:
        return all(map(np.array_equal, self.branches[-1], other.branches[-1], strict=True))


@dataclass(frozen=True, eq=False)
class Enrolment:
    """A voiceprint for each branch. It is empty for a branch that any clip does not suit."""

    clips: tuple[ClipSummary, ...]
    voiceprints: tuple[Floats, ...]

    @classmethod
    def of(cls, branches: Sequence[Branch], clips: Sequence[ClipSummary]) -> Self:
        seconds = [clip.quality.speech_seconds for clip in clips]
        by_branch = zip(branches, *(clip.branches for clip in clips), strict=True)
        voiceprints = (
            branch.scorer.merge(summaries, seconds) if all(summaries) else np.empty(0)
            for branch, *summaries in by_branch
        )
        return cls(tuple(clips), tuple(voiceprints))

    @property
    def side(self) -> Side:
        return Side.of([clip.quality for clip in self.clips])
