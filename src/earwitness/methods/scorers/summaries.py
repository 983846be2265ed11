"""Enrolling in two steps, so that a clip can be added when the others' audio is long gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.methods.frontend.quality import Quality
from earwitness.methods.gmm.statistics import Stats
from earwitness.methods.scores.fusion import Fused
from earwitness.methods.scores.normalisation import Normalised
from earwitness.methods.utterance import Utterance

Summary = tuple[Floats, ...]


def summarise(scorer: Any, clip: Utterance) -> Summary:
    """An array for each system: the clip's statistics, or the vector of each of its parts."""
    if isinstance(scorer, Fused):
        return tuple(array for member in scorer.members for array in summarise(member, clip))
    if isinstance(scorer, Normalised):
        return summarise(scorer.scorer, clip)
    if hasattr(scorer, "modeller"):
        stats = scorer.modeller.aligner.statistics([clip])
        return (np.c_[stats.counts[0], stats.centred[0]].astype(np.float32),)
    partition = getattr(scorer, "partition", None)
    return (scorer.vectoriser.vectors(partition.split(clip) if partition else [clip]),)


def enrol_summaries(scorer: Any, clips: Sequence[Summary], qualities: Sequence[Quality]) -> Floats:
    """The voiceprint that the clips themselves would give."""
    if isinstance(scorer, Fused):
        return np.hstack(
            [
                enrol_summaries(member, [clip[n : n + 1] for clip in clips], qualities)
                for n, member in enumerate(scorer.members)
            ]
        )
    if isinstance(scorer, Normalised):
        seconds = np.float32(sum(quality.speech_seconds for quality in qualities))
        return np.append(enrol_summaries(scorer.scorer, clips, qualities), seconds)
    arrays = [clip[0] for clip in clips]
    if hasattr(scorer, "modeller"):
        given: Any = _Given(np.stack(arrays), scorer.modeller.ubm)
        scorer = replace(scorer, modeller=replace(scorer.modeller, aligner=given))
    else:
        changes = {"partition": None} if hasattr(scorer, "partition") else {}
        scorer = replace(scorer, vectoriser=_Given(np.vstack(arrays), None), **changes)
        qualities = [
            replace(quality, speech_seconds=quality.speech_seconds / len(array))
            for quality, array in zip(qualities, arrays, strict=True)
            for _ in array
        ]
    unread: Any = None
    return np.asarray(scorer.enrol([[Utterance("", quality, unread) for quality in qualities]])[0])


@dataclass(frozen=True, eq=False)
class _Given:
    arrays: Floats
    ubm: Any

    def vectors(self, utterances: Sequence[Utterance]) -> Floats:
        return self.arrays

    def statistics(self, utterances: Sequence[Utterance]) -> Stats:
        arrays = self.arrays.astype(np.float64)
        return Stats(arrays[..., 0], arrays[..., 1:], self.ubm.fingerprint)
