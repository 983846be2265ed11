"""One run's workers, cache and progress."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache as memoised
from typing import Any, Protocol, TypedDict

from threadpoolctl import ThreadpoolController

from earwitness.compute.cache import MISSING, Cache, as_stored
from earwitness.compute.machine import Machine
from earwitness.compute.progress import tracked
from earwitness.core.segments import Segment, Segments
from earwitness.core.structure import fingerprint
from earwitness.formats.datasets import DataSource, read_dataset


class RunOptions(TypedDict, total=False):
    """What every batch operation takes.

    ``jobs`` defaults to every core, and ``cache`` to EARWITNESS_CACHE or the user's cache folder.
    ``scheduler`` is the address of a Dask cluster, whose workers then take the place of ``jobs``.
    ``skip_bad`` goes on without the recordings that cannot be used, and warns of each.
    """

    jobs: int | None
    cache: str | os.PathLike[str] | None
    progress: bool
    scheduler: str | None
    skip_bad: bool


def dataset_for(source: DataSource, options: RunOptions) -> Segments:
    """A missing file is a bad recording like any other."""
    return read_dataset(source, missing_ok=options.get("skip_bad", False))


class Workers(Protocol):
    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], *, holds_gil: bool
    ) -> Iterator[Result]: ...

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Runner:
    """``left_out`` gathers the segments that ``skip_bad`` has dropped so far."""

    workers: Workers
    cache: Cache
    progress: bool
    skip_bad: bool
    left_out: set[Segment] = field(default_factory=set)
    _remembered: dict[str, Any] = field(default_factory=dict)

    @property
    def on_cluster(self) -> bool:
        return not isinstance(self.workers, Machine)

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        label: str,
        *,
        holds_gil: bool = False,
    ) -> Iterator[Result]:
        """Yield results in order. With ``holds_gil``, all that is passed must be small to send."""
        return self.track(self.workers.map(function, items, holds_gil=holds_gil), len(items), label)

    def track[Item](self, items: Iterator[Item], total: int, label: str) -> Iterator[Item]:
        return tracked(items, total, label) if self.progress else items

    def remember[Result](self, inputs: object, compute: Callable[[], Result]) -> Result:
        """Compute what ``inputs`` determine once, within this run and across runs."""
        key = fingerprint(inputs)
        if key not in self._remembered:
            value = self.cache.get(key)
            if value is MISSING:
                value = as_stored(compute())
                self.cache.put(key, value)
            self._remembered[key] = value
        result: Result = self._remembered[key]
        return result


@memoised
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[object]:
    """Parallelism is across shards. BLAS's own threads would fight them and reorder sums."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


@contextmanager
def running(
    jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = False,
    scheduler: str | None = None,
    skip_bad: bool = False,
) -> Iterator[Runner]:
    store, start = Cache.inside(cache), time.time()
    changed = store.folder.stat().st_mtime_ns
    with closing(_workers(jobs, scheduler, store)) as workers, single_threaded_blas():
        yield Runner(workers, store, progress, skip_bad)
    # A run that failed does not get here: it may not yet have touched all that it will need.
    if store.folder.is_dir() and store.folder.stat().st_mtime_ns != changed:
        store.trim(now=start)


def _workers(jobs: int | None, scheduler: str | None, cache: Cache) -> Workers:
    if scheduler is not None:
        from earwitness.compute.cluster import Cluster

        return Cluster(scheduler, cache)
    return Machine(jobs)
