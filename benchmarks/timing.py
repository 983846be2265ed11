"""The clock and the scales that the speed benchmarks share."""

import resource
import time
import tracemalloc
from collections.abc import Callable


def timed[Result](work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The CPU seconds of the best of a few runs, child processes included, and the result."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(repeats):
        start = now()
        result = work()
        times.append(now() - start)
    return min(times), result


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return timed(work, repeats)[0]


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that Python and NumPy hold at once, beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
