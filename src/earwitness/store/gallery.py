"""Enrolled speakers laid out in memory, to score one clip against all of them."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.trials import Pairs
from earwitness.methods.scores.calibration import Evidence
from earwitness.methods.utterance import Utterance
from earwitness.model.branch import Branch
from earwitness.model.model import Model
from earwitness.model.sides import Side, evidence_of
from earwitness.store import records
from earwitness.store.records import Row

# An enrolment makes only its own block stale.
_IDS_PER_BLOCK = 2048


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


class Gallery(NamedTuple):
    """Everyone at one ``revision`` of the store, as a clip of one bandwidth meets them.

    ``names`` runs through the blocks, which are keyed by their branch and their speakers' ids.
    """

    revision: int = -1
    names: tuple[str, ...] = ()
    blocks: dict[tuple[int, ...], Block] = {}  # noqa: RUF012 - never changed

    def refreshed(self, db: sqlite3.Connection, model: Model, *, wideband: bool) -> "Gallery":
        if (revision := records.revision(db)) == self.revision and self._is_of(model):
            return self
        known = self.blocks if self._is_of(model) else {}

        def place(row: Row) -> tuple[int, int]:
            return model.choice(wideband and row.wideband), row.id // _IDS_PER_BLOCK

        rows, blocks = sorted(records.rows(db), key=place), {}
        for (choice, _), group in groupby(rows, place):
            members = list(group)
            key = (choice, *(row.id for row in members))
            blocks[key] = known.get(key) or Block.read(db, model, choice, members)
        return Gallery(revision, tuple(row.name for row in rows), blocks)

    def _is_of(self, model: Model) -> bool:
        return all(block.branch in model.branches for block in self.blocks.values())
