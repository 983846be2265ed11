"""Recordings that a batch cannot use: the error that names them, or the list of those left out."""

import warnings
from collections.abc import Mapping
from typing import Any

from earwitness.core.errors import InputError, InputWarning
from earwitness.core.segments import Segment

type Faults = Mapping[Segment, InputError]


class LeftOutWarning(InputWarning):
    """``skip_bad`` left something out. ``items`` describes it, as "recordings" or "trials"."""

    def __init__(self, message: str, kind: str, items: list[dict[str, Any]]) -> None:
        super().__init__(message)
        self.kind, self.items = kind, items


def refusal(faults: Faults, total: int) -> InputError:
    """The first fault, with how many of ``total`` recordings have one."""
    first, count = next(iter(faults.values())), len({segment.path for segment in faults})
    return type(first)(
        f"{first} Bad recordings: {count:,} of {total:,}. Use --skip-bad to go on without them."
    )


def warn_left_out(faults: Faults) -> None:
    """Warn once for each cause, which the segments of an unreadable file share."""
    causes: dict[str, list[Segment]] = {}
    for segment, error in faults.items():
        causes.setdefault(str(error), []).append(segment)
    for message, segments in causes.items():
        item = {
            "path": str(segments[0].path),
            "segments": [segment.id for segment in segments],
            "error": faults[segments[0]].code,
            "message": message,
        }
        warnings.warn(LeftOutWarning(f"Left out {message}", "recordings", [item]), stacklevel=1)
