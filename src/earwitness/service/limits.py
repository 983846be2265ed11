"""What one request may ask of the service."""

import math
from dataclasses import asdict, dataclass

from earwitness.core.errors import InputError


@dataclass(frozen=True)
class Limits:
    """``upload_mb`` and ``files`` are per request, and ``seconds`` per file.

    ``attempts`` is per name and minute. An upload may pause for ``stall_seconds``.
    """

    upload_mb: float = 32.0
    seconds: float = 300.0
    files: int = 20
    attempts: int = 20
    stall_seconds: float = 30.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < math.inf:
                raise InputError(f"limit on {name.replace('_', ' ')}: {value} is not above zero.")

    @property
    def upload_bytes(self) -> float:
        return self.upload_mb * 1e6


DEFAULT_LIMITS = Limits()
