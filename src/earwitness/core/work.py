"""How a method asks for heavy work, without knowing who does it."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np

from earwitness.core.arrays import Floats

# Shards never depend on the number of workers, so neither do sums over them.
SHARD_SIZE = 32
_TASKS_AHEAD_PER_WORKER = 4


class Map(Protocol):
    def __call__[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str, /
    ) -> Iterator[Result]:
        """Yield ``function(item)`` for each item, in order. ``label`` names the progress bar."""


def serial_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Iterator[Result]:
    return map(function, items)


def ahead[Item](
    tasks: Iterable[Item], workers: int, cancel: Callable[[Item], object]
) -> Iterator[Item]:
    """Yield tasks that start when drawn, with only a few drawn early: results must not pile up.

    Those are cancelled if the caller stops before their turn.
    """
    pending: deque[Item] = deque()
    try:
        for task in tasks:
            pending.append(task)
            if len(pending) > _TASKS_AHEAD_PER_WORKER * workers:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for task in pending:
            cancel(task)


def shards[Item](items: Sequence[Item], size: int = SHARD_SIZE) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def summed(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Add up tuples of statistics term by term, holding one at a time."""
    return reduce(lambda total, part: tuple(map(operator.add, total, part, strict=True)), parts)


def stacked[Item](
    function: Callable[[Sequence[Item]], Floats], items: Sequence[Item], run: Map, label: str
) -> Floats:
    """Apply a function that gives one row per item to each shard, and join the rows."""
    result: Floats = np.empty(0, np.float32)
    for index, rows in enumerate(run(function, shards(items), label)):
        if index == 0:
            result = np.empty((len(items), *rows.shape[1:]), rows.dtype)
        result[index * SHARD_SIZE : index * SHARD_SIZE + len(rows)] = rows
    return result
