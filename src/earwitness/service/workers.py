"""Running the library on threads, and telling each request its own warnings."""

import asyncio
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import anyio.to_thread

from earwitness.compute.runner import single_threaded_blas
from earwitness.core.errors import InputWarning

# More threads than cores only fight over the interpreter's lock. But work that is still going after
# this long gives up its turn, so that short clips pass long ones; to few, as each holds its audio.
_TURN_SECONDS = 0.2
_SPARE_THREADS = 4

_heard: ContextVar[list[str]] = ContextVar("heard")


class Workers:
    def __init__(self) -> None:
        cores = os.process_cpu_count() or 1
        self._turns = anyio.Semaphore(cores)
        self._places = anyio.CapacityLimiter(cores + _SPARE_THREADS)

    async def reply(self, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return what ``work`` does, with ``warnings`` if it gave any."""
        async with self._turns:
            running = anyio.to_thread.run_sync(_with_warnings, work, limiter=self._places)
            await asyncio.wait([task := asyncio.ensure_future(running)], timeout=_TURN_SECONDS)
        return await task


def _with_warnings(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    heard: list[str] = []
    _heard.set(heard)  # each call has its own copy of the context
    reply = work()
    return {**reply, "warnings": list(dict.fromkeys(heard))} if heard else reply


@contextmanager
def shared_settings() -> Iterator[None]:
    """Warning filters and BLAS's threads belong to the process, so they are set once for all."""
    with warnings.catch_warnings(), single_threaded_blas():
        show = warnings.showwarning

        def route(message: Warning | str, *details: Any, **more: Any) -> None:
            if isinstance(message, InputWarning) and (heard := _heard.get(None)) is not None:
                heard.append(str(message))
            else:
                show(message, *details, **more)

        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = route
        yield
