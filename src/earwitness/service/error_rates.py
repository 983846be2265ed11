"""The error rates that the page tells people to expect. A test holds them to docs/accuracy.md."""

from dataclasses import dataclass
from functools import lru_cache

from earwitness.core.structure import fingerprint
from earwitness.model.loading import load
from earwitness.model.model import Model


@dataclass(frozen=True)
class ErrorRate:
    """With ``seconds`` on each side. ``false_accepts`` and ``misses`` are at the default costs."""

    audio: str
    seconds: int
    eer: float
    false_accepts: float
    misses: float


BUNDLED = (
    ErrorRate("Wideband", 10, eer=0.0384, false_accepts=0.0000, misses=0.248),
    ErrorRate("Wideband", 3, eer=0.0842, false_accepts=0.0005, misses=0.499),
    ErrorRate("Telephone", 10, eer=0.0993, false_accepts=0.0051, misses=0.400),
    ErrorRate("Telephone", 3, eer=0.1657, false_accepts=0.0041, misses=0.715),
)


@lru_cache(maxsize=1)
def error_rates(model: Model) -> tuple[ErrorRate, ...]:
    """A name proves nothing: a retrained, recalibrated or older model may have the same one."""
    same = model.name == "default" and fingerprint(model) == fingerprint(load())
    return BUNDLED if same else ()
