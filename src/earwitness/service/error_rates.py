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
    ErrorRate("Wideband", 10, eer=0.0423, false_accepts=0.0001, misses=0.248),
    ErrorRate("Wideband", 3, eer=0.0957, false_accepts=0.0010, misses=0.524),
    ErrorRate("Telephone", 10, eer=0.1144, false_accepts=0.0089, misses=0.392),
    ErrorRate("Telephone", 3, eer=0.1749, false_accepts=0.0059, misses=0.704),
)


@lru_cache(maxsize=1)
def error_rates(model: Model) -> tuple[ErrorRate, ...]:
    """A name proves nothing: a retrained, recalibrated or older model may have the same one."""
    same = model.name == "default" and fingerprint(model) == fingerprint(load())
    return BUNDLED if same else ()
