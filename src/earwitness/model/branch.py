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
        """Score pairs, enrolling only the speakers they name, a block at a time."""
        used, ranks = np.unique(pairs.models, return_inverse=True)
        size = max(SHARD_SIZE, _VOICEPRINT_VALUES_AT_ONCE // self.scorer.width)
        places: list[Indices] = []
        parts: list[Floats] = []
        for trials in _groups(ranks // size):
            first = ranks[trials[0]] // size * size
            block = [speakers[index] for index in used[first : first + size]]
            models = self.scorer.prepare(stacked(self.scorer.enrol, block, run, "Enrolling"))
            local = Pairs(ranks[trials] - first, pairs.tests[trials])
            shards = _groups(np.unique(local.tests, return_inverse=True)[1] // SHARD_SIZE)
            score = partial(self._score_shard, models, tests)
            parts += run(score, [local.subset(shard) for shard in shards], "Scoring")
            places += [trials[shard] for shard in shards]
        scores = np.empty((len(ranks), *parts[0].shape[1:]))
        scores[np.concatenate(places)] = np.concatenate(parts)
        if not np.isfinite(scores).all():
            raise FloatingPointError("a score is not finite; this is a fault in earwitness")
        enrolled = [Side.of([utterance.quality for utterance in group]) for group in speakers]
        return evidence_of(scores, enrolled, [Side.of([test.quality]) for test in tests], pairs)

    def _score_shard(self, models: Any, tests: Sequence[Utterance], pairs: Pairs) -> Floats:
        used, ranks = np.unique(pairs.tests, return_inverse=True)
        represented = self.scorer.represent([tests[index] for index in used])
        return self.scorer.score(models, represented, Pairs(pairs.models, ranks))


def _groups(labels: Indices) -> list[Indices]:
    """The places of each label, for labels that run from 0 without a gap."""
    return np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
