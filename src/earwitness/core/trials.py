"""Which models meet which tests, and what they scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from earwitness.core.arrays import Floats, Indices, Mask


class Pairs(NamedTuple):
    """Trial i sets model ``models[i]`` against test ``tests[i]``."""

    models: Indices
    tests: Indices

    @classmethod
    def every(cls, models: int, tests: int) -> Self:
        """All pairs, in the order that reshapes to (models, tests)."""
        return cls(np.repeat(np.arange(models), tests), np.tile(np.arange(tests), models))

    def subset(self, chosen: Indices | Mask) -> Self:
        return type(self)(self.models[chosen], self.tests[chosen])


class Levels(NamedTuple):
    """A column whose value in trial i is ``names[codes[i]]``."""

    names: Sequence[str]
    codes: Indices


class Conditions(Mapping[str, np.ndarray]):
    """Columns that are spelled out only when asked for: as text they would outweigh the list."""

    def __init__(self, levels: Mapping[str, Levels]) -> None:
        self.levels = levels

    def __getitem__(self, title: str) -> np.ndarray:
        names, codes = self.levels[title]
        return np.array(names)[codes]

    def __contains__(self, title: object) -> bool:
        return title in self.levels

    def __iter__(self) -> Iterator[str]:
        return iter(self.levels)

    def __len__(self) -> int:
        return len(self.levels)


@dataclass(frozen=True, eq=False)
class Trials:
    """A list of distinct trials, as indices into two lists of ids.

    ``is_target`` is None for a list without labels. ``conditions`` maps each further column of a
    key to its value in every trial, and ``lines`` gives each trial's line in the file ``name``.
    """

    model_ids: tuple[str, ...]
    test_ids: tuple[str, ...]
    pairs: Pairs
    is_target: Mask | None = None
    conditions: Mapping[str, np.ndarray] = field(default_factory=dict)
    name: str = "trials"
    lines: Indices | None = None

    def __len__(self) -> int:
        return len(self.pairs.models)

    def ids(self, trial: int) -> tuple[str, str]:
        return self.model_ids[self.pairs.models[trial]], self.test_ids[self.pairs.tests[trial]]

    def levels(self, title: str) -> Levels:
        if isinstance(self.conditions, Conditions):
            return self.conditions.levels[title]
        names, codes = np.unique(self.conditions[title], return_inverse=True)
        return Levels([str(name) for name in names], codes)

    def place(self, trial: int) -> str:
        """Where a trial stands, for the start of a message."""
        if self.lines is None:
            return f"{self.name}, trial {trial + 1}"
        return f"{self.name}, line {self.lines[trial]}"

    def first_place(self, side: Indices, index: int) -> str:
        """Where an id first stands. ``side`` is ``pairs.models`` or ``pairs.tests``."""
        return self.place(int(np.argmax(side == index)))


@dataclass(frozen=True, eq=False)
class Scores:
    """One finite float64 score per trial; higher means "same speaker".

    ``calibrated`` says that they are natural-log likelihood ratios, from which decisions follow.
    """

    trials: Trials
    values: Floats
    name: str = "scores"
    calibrated: bool = False

    def __len__(self) -> int:
        return len(self.values)
