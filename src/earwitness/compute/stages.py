"""Fitted stages and vectors in the cache, apart from the earlier stages that they are built on."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cache as memoised
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.compute.cache import MISSING, Cache
from earwitness.compute.runner import Runner
from earwitness.core.arrays import Floats
from earwitness.core.structure import fingerprint
from earwitness.methods.network.vectors import NetworkVectors
from earwitness.methods.utterance import Utterance
from earwitness.methods.vectors.contract import Vectoriser
from earwitness.methods.vectors.ivectors import IVectorExtractor

_THE_SOURCE = "<source>"
# Costly to compute and small to keep, which supervectors are not.
_WORTH_KEEPING = (NetworkVectors, IVectorExtractor)


def stage[Source, Fitted](
    runner: Runner, source: Source, inputs: object, fit: Callable[[Source], Fitted]
) -> Fitted:
    """Return ``fit(source)``, computed once for equal sources and further ``inputs``.

    The source is cut out of what is stored, and put back after. So no stage is stored twice, and
    a pretrained network, which cannot be stored, stays in place.
    """

    def without_source() -> object:
        given = keeping_vectors(source, runner.cache)
        return _rebuilt(fit(given), lambda part: _THE_SOURCE if part is given else part)

    def restored(part: object) -> object:
        return source if isinstance(part, str) and part == _THE_SOURCE else part

    fitted: Fitted = _rebuilt(runner.remember((_code(), source, inputs), without_source), restored)
    return fitted


def keeping_vectors[Source](value: Source, cache: Cache) -> Source:
    """Return a stand-in for a scorer or any part of one that computes each vector only once."""

    def keeping(part: object) -> object:
        if isinstance(part, _WORTH_KEEPING):
            return _KeptVectors(part, fingerprint(_code(), part), cache)
        return part

    stand_in: Source = _rebuilt(value, keeping)
    return stand_in


class _KeptVectors:
    def __init__(self, source: Vectoriser, name: str, cache: Cache) -> None:
        self._source, self._name, self._cache = source, name, cache

    def vectors(self, utterances: Sequence[Utterance]) -> Floats:
        keys = [u.key and f"{u.key}-{self._name}" for u in utterances]
        rows: list[Any] = [self._cache.get(key) if key else MISSING for key in keys]
        if absent := [index for index, row in enumerate(rows) if row is MISSING]:
            computed = self._source.vectors([utterances[index] for index in absent])
            for index, row in zip(absent, computed, strict=True):
                rows[index] = row
                if key := keys[index]:
                    self._cache.put(key, row)
        return np.stack(rows)


def _rebuilt(value: Any, change: Callable[[Any], object]) -> Any:
    """Replace the outermost parts that ``change`` changes, copying only what holds them."""
    if (changed := change(value)) is not value:
        return changed
    if type(value) is tuple:
        items = tuple(_rebuilt(item, change) for item in value)
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        old = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        new = {name: _rebuilt(part, change) for name, part in old.items()}
        if any(new[name] is not old[name] for name in old):
            return dataclasses.replace(value, **new)
    return value


@memoised
def _code() -> str:
    """Any edit to a method makes its stages again, so that nobody has to think of it."""
    root = Path(__file__).parents[1]
    files = [f for name in ("kernels", "methods", "recipes") for f in (root / name).rglob("*.py")]
    return fingerprint([file.read_bytes() for file in sorted(files)])
