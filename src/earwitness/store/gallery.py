"""Enrolled speakers laid out in memory, to score one clip against all of them."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Self

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.trials import Pairs
from earwitness.methods.scorers.contract import Scorer
from earwitness.methods.scores.calibration import Evidence
from earwitness.methods.scores.fusion import Fused
from earwitness.methods.utterance import Utterance
from earwitness.model.branch import Branch
from earwitness.model.model import Model
from earwitness.model.sides import Side, evidence_of
from earwitness.store import records
from earwitness.store.records import Row

# An enrolment makes only its own block stale.
_IDS_PER_BLOCK = 2048
# A supervector for each of thousands of people takes far longer to scan than a clip to analyse.
_SCREENED_FROM, _SHORTLIST = 1000, 64
_LEAST_SAVING = 8


@dataclass(frozen=True, eq=False)
class Block:
    """Speakers whom one branch scores. ``sides`` has a Side in each row."""

    branch: Branch
    sides: Floats
    models: Any

    @classmethod
    def of(cls, branch: Branch, sides: Sequence[Side], voiceprints: Floats) -> Self:
        return cls(branch, np.array(sides, float), branch.scorer.prepare(voiceprints))

    @classmethod
    def read(cls, db: sqlite3.Connection, model: Model, choice: int, rows: Sequence[Row]) -> Self:
        branch = model.branches[choice]
        voiceprints = records.voiceprints(db, [row.id for row in rows], choice, branch.scorer.width)
        return cls.of(branch, [row.side for row in rows], voiceprints)

    def evidence(self, clip: Utterance, test: Any) -> Evidence:
        """``test`` is the clip as this branch's scorer represents it."""
        pairs = Pairs.every(len(self.sides), 1)
        scores = self.branch.scorer.score(self.models, test, pairs)
        return evidence_of(scores, self.sides, [Side.of([clip.quality])], pairs)


@dataclass(frozen=True, eq=False)
class Screen:
    """Speakers as only the first system of a fusion knows them, which is enough to shortlist."""

    branch: Branch
    scorer: Scorer
    models: Any
    names: Sequence[str]

    @classmethod
    def read(cls, db: sqlite3.Connection, model: Model, choice: int, rows: Sequence[Row]) -> Self:
        branch = model.branches[choice]
        scorer = _screening_system(branch)
        assert scorer
        starts = records.voiceprint_starts(db, [row.id for row in rows], choice, scorer.width)
        return cls(branch, scorer, scorer.prepare(starts), [row.name for row in rows])

    def scores(self, test: Any) -> Floats:
        return self.scorer.score(self.models, test[0], Pairs.every(len(self.names), 1))


@dataclass(frozen=True, eq=False)
class Gallery:
    """Speakers as a clip of one bandwidth meets them, at one ``revision`` of the store.

    ``names`` runs through the ``parts``, which are keyed by their kind, branch and speakers' ids.
    """

    revision: int = -1
    names: tuple[str, ...] = ()
    parts: Mapping[tuple[object, ...], Block | Screen] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.parts.values() if isinstance(part, Block)]

    def refreshed(self, db: sqlite3.Connection, model: Model, *, wideband: bool) -> Gallery:
        """Everyone enrolled: in blocks or, in a large store of long voiceprints, in screens."""
        is_of_model = all(part.branch in model.branches for part in self.parts.values())
        if records.revision(db) == self.revision and is_of_model:
            return self
        rows = records.rows(db)
        screened = len(rows) >= _SCREENED_FROM and all(map(_screening_system, model.branches))
        known = self.parts if is_of_model else {}
        return _gallery(db, model, rows, wideband, Screen if screened else Block, known)

    def shortlisted(
        self,
        db: sqlite3.Connection,
        model: Model,
        tests: Mapping[Branch, Any],
        top: int,
        *,
        wideband: bool,
    ) -> Gallery:
        """Blocks of the speakers that each branch's screens rank highest."""
        rows: list[Row] = []
        for branch, test in tests.items():
            screens = [
                p for p in self.parts.values() if isinstance(p, Screen) and p.branch is branch
            ]
            names = [name for screen in screens for name in screen.names]
            scores = np.concatenate([screen.scores(test) for screen in screens])
            best = np.argsort(-scores)[: max(_SHORTLIST, 4 * top)].tolist()
            rows += filter(None, (records.find(db, names[index]) for index in best))
        # Someone who was enrolled again just now may have moved to a branch without a test.
        rows = [r for r in rows if model.branches[model.choice(wideband and r.wideband)] in tests]
        return _gallery(db, model, rows, wideband, Block, {})


def _gallery(
    db: sqlite3.Connection,
    model: Model,
    rows: Sequence[Row],
    wideband: bool,
    kind: type[Block | Screen],
    known: Mapping[tuple[object, ...], Block | Screen],
) -> Gallery:
    def place(row: Row) -> tuple[int, int]:
        block = row.id // _IDS_PER_BLOCK if len(rows) > _IDS_PER_BLOCK else 0
        return model.choice(wideband and row.wideband), block

    ordered = sorted(rows, key=place)
    parts: dict[tuple[object, ...], Block | Screen] = {}
    for (choice, _), group in groupby(ordered, place):
        members = list(group)
        key = (kind, choice, *(row.id for row in members))
        parts[key] = known.get(key) or kind.read(db, model, choice, members)
    return Gallery(records.revision(db), tuple(row.name for row in ordered), parts)


def _screening_system(branch: Branch) -> Scorer | None:
    scorer = branch.scorer
    if isinstance(scorer, Fused) and scorer.members[0].width * _LEAST_SAVING <= scorer.width:
        return scorer.members[0]
    return None
