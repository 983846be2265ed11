"""A scorer and its calibration for one bandwidth, applied to any list of pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.core.trials import Pairs
from earwitness.core.work import SHARD_SIZE, Map, stacked
from earwitness.methods.frontend.frontend import FrontEnd
from earwitness.methods.scorers.contract import Scorer, Speakers
from earwitness.methods.scores.calibration import Calibrator, Evidence
from earwitness.methods.utterance import Utterance
from earwitness.model.sides import Side, evidence_of

_VOICEPRINT_VALUES_AT_ONCE = 1 << 25
_TRIALS_CALIBRATED_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Branch:
    """A ``wideband`` branch needs both sides of a pair to have sound above the telephone band."""

    scorer: Scorer
    frontends: tuple[FrontEnd, ...]
    wideband: bool
    calibrator: Calibrator | None = None

    def evidence(
        self, speakers: Speakers, tests: Sequence[Utterance], pairs: Pairs, run: Map
    ) -> Evidence:
        scores = self.scores(speakers, tests, pairs, run)
        return evidence_of(scores, *_sides(speakers, tests), pairs)

    def llrs(
        self, speakers: Speakers, tests: Sequence[Utterance], pairs: Pairs, run: Map
    ) -> Floats:
        assert self.calibrator
        values, sides = self.scores(speakers, tests, pairs, run), _sides(speakers, tests)
        # The calibrator makes some twenty numbers of each trial.
        for first in range(0, len(values), _TRIALS_CALIBRATED_AT_ONCE):
            places = np.arange(first, min(first + _TRIALS_CALIBRATED_AT_ONCE, len(values)))
            evidence = evidence_of(values[places], *sides, pairs.subset(places))
            values[places] = self.calibrator.llrs(evidence)
        return values

    def scores(
        self, speakers: Speakers, tests: Sequence[Utterance], pairs: Pairs, run: Map
    ) -> Floats:
        """Score pairs, enrolling only the speakers they name, a block at a time."""
        used, ranks = _used(pairs.models)
        size = max(SHARD_SIZE, _VOICEPRINT_VALUES_AT_ONCE // self.scorer.width)
        scores: Floats = np.empty(0)
        for first in range(0, len(used), size):
            block = used[first : first + size]
            voiceprints = stacked(self.scorer.enrol, [speakers[i] for i in block], run, "Enrolling")
            models = self.scorer.prepare(voiceprints)
            del voiceprints
            trials = np.flatnonzero((pairs.models >= block[0]) & (pairs.models <= block[-1]))
            tested, test_ranks = _used(pairs.tests[trials])
            places = _split(
                trials, (test_ranks // SHARD_SIZE).astype(np.int32)[pairs.tests[trials]]
            )
            tasks = [
                (
                    [tests[index] for index in tested[number * SHARD_SIZE :][:SHARD_SIZE]],
                    Pairs(
                        ranks[pairs.models[own]] - first, test_ranks[pairs.tests[own]] % SHARD_SIZE
                    ),
                )
                for number, own in enumerate(places)
            ]
            parts = run(partial(_score_shard, self.scorer, models), tasks, "Scoring")
            for own, part in zip(places, parts, strict=True):
                if not len(scores):
                    scores = np.empty((len(pairs.models), *part.shape[1:]))
                scores[own] = part
        if not np.isfinite(scores).all():
            raise FloatingPointError("a score is not finite; this is a fault in earwitness")
        return scores


def _score_shard(scorer: Scorer, models: Any, task: tuple[list[Utterance], Pairs]) -> Floats:
    tests, pairs = task
    return scorer.score(models, scorer.represent(tests), pairs)


def _sides(speakers: Speakers, tests: Sequence[Utterance]) -> tuple[list[Side], list[Side]]:
    enrolled = [Side.of([utterance.quality for utterance in group]) for group in speakers]
    return enrolled, [Side.of([test.quality]) for test in tests]


def _used(indices: Indices) -> tuple[Indices, Indices]:
    """The indices that occur, and a table of each one's rank among them. Nothing is sorted."""
    occurs = np.bincount(indices) > 0
    return np.flatnonzero(occurs), occurs.cumsum() - 1


def _split(values: Indices, labels: np.ndarray) -> list[Indices]:
    """The values of each label, for labels that run from 0 without a gap."""
    return np.split(values[labels.argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])
