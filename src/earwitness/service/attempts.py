"""How often each name has been tried lately."""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress

from earwitness.service.failures import Refusal

WINDOW_SECONDS = 60


class Attempts:
    """A sliding window for each key, which holds only the last minute. For one thread."""

    def __init__(self, limit: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit, self._clock = limit, clock
        self._times: OrderedDict[Hashable, deque[float]] = OrderedDict()  # latest charged last

    def __len__(self) -> int:
        return len(self._times)

    def charge(self, keys: Sequence[Hashable]) -> float:
        """Count one attempt against every key and return its time, or refuse and count none."""
        now = self._clock()
        expired = now - WINDOW_SECONDS
        while self._times and next(iter(self._times.values()))[-1] <= expired:
            self._times.popitem(last=False)
        known = (self._times[key] for key in keys if key in self._times)
        full = (times for times in known if len(times) == self._limit)
        if (wait := math.ceil(max((times[0] - expired for times in full), default=0))) > 0:
            raise Refusal(
                429,
                "too_many_attempts",
                f"A name may be tried {self._limit} time(s) a minute. Try again in {wait} s.",
                {"Retry-After": str(wait)},
            )
        for key in keys:
            self._times.setdefault(key, deque(maxlen=self._limit)).append(now)
            self._times.move_to_end(key)
        return now

    @contextmanager
    def attempt(self, key: Hashable) -> Iterator[None]:
        """Charge first, so that parallel requests count, and refund one that gets no answer."""
        charged = self.charge([key])
        try:
            yield
        except Exception:
            times = self._times.get(key, deque())
            with suppress(ValueError):  # it has expired meanwhile
                times.remove(charged)
            if not times:
                self._times.pop(key, None)
            raise
