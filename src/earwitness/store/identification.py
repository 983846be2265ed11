"""The answer to "which of these people is it, if any?"."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.costs import NIST_2006, Costs
from earwitness.methods.scores.calibration import Calibrator
from earwitness.methods.utterance import Utterance
from earwitness.model.branch import Branch
from earwitness.model.comparison import in_words
from earwitness.model.model import Model
from earwitness.store.gallery import Gallery

# The likelihood ratio that naming needs by default, for each person enrolled. At even odds of a
# stranger it is a half, since LLRs are against strangers of the same gender. On the telephone
# impostors' scores have a longer tail, and it takes 2 to keep under 5 % of them named.
_WIDEBAND_RATIO_EACH, _NARROWBAND_RATIO_EACH = 0.5, 2.0


@dataclass(frozen=True)
class Candidate:
    """``llr`` is what ``verify`` would report, and stays within the calibration's bounds.

    The threshold of a large store lies beyond those, so ``unbounded_llr`` is what meets it.
    """

    speaker: str
    llr: float
    unbounded_llr: float
    evidence: str


@dataclass(frozen=True)
class Identification:
    """``speaker`` is None for a stranger. ``candidates`` are the likeliest of ``enrolled``."""

    speaker: str | None
    candidates: tuple[Candidate, ...]
    threshold: float
    enrolled: int
    speech_seconds: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"candidates": [asdict(c) for c in self.candidates]}


def identified(
    model: Model,
    gallery: Gallery,
    enrolled: int,
    clip: Utterance,
    tests: Mapping[Branch, Any],
    top: int,
    costs: Costs | None,
    false_accept_rate: float | None,
) -> Identification:
    """``tests`` holds the clip as each branch represents it."""
    count, blocks = len(gallery.names), gallery.blocks
    unbounded: list[Floats] = [np.empty(0)]
    llrs: list[Floats] = [np.empty(0)]
    for block in blocks:
        calibrator = model.calibrator_of(block.branch)
        unbounded.append(calibrator.unbounded(block.evidence(clip, tests[block.branch])))
        llrs.append(calibrator.bounded(unbounded[-1]))
    scores, reported = np.concatenate(unbounded), np.concatenate(llrs)
    calibrators = [model.calibrator_of(branch) for branch in tests or model.branches[:1]]
    threshold = _threshold(max(enrolled, 1), clip, calibrators, costs, false_accept_rate)
    best = np.argpartition(-scores, min(top, count) - 1)[:top] if count else np.empty(0, int)
    candidates = tuple(
        Candidate(gallery.names[i], float(reported[i]), float(scores[i]), in_words(reported[i]))
        for i in sorted(best.tolist(), key=lambda i: (-scores[i], gallery.names[i]))
    )
    named = candidates[0].speaker if count and scores.max() >= threshold else None
    return Identification(named, candidates, threshold, enrolled, clip.quality.speech_seconds)


def _threshold(
    people: int,
    clip: Utterance,
    calibrators: list[Calibrator],
    costs: Costs | None,
    rate: float | None,
) -> float:
    """Each enrolled person is another chance of a false accept, so they share the allowance."""
    if rate is not None:
        return max(calibrator.threshold_for(rate, people) for calibrator in calibrators)
    if costs is not None:
        return costs.threshold + math.log(people)
    ratio = _WIDEBAND_RATIO_EACH if clip.quality.wideband else _NARROWBAND_RATIO_EACH
    return max(math.log(ratio * people), NIST_2006.threshold)  # never easier than verifying
