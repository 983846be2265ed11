"""The answer to "is this the same speaker?"."""

import math
from dataclasses import dataclass
from typing import Any

# Upper ends of the likelihood ratio, after the verbal scale of ENFSI's 2015 guideline.
_STRENGTHS = ((10, "weak"), (100, "moderate"), (1e3, "moderately strong"), (1e4, "strong"))


def in_words(llr: float) -> str:
    if abs(llr) < math.log(2):
        return "no real support either way"
    words = (word for limit, word in _STRENGTHS if abs(llr) < math.log(limit))
    side = "the same speaker" if llr > 0 else "different speakers"
    return f"{next(words, 'very strong')} support for {side}"


@dataclass(frozen=True)
class Comparison:
    """``llr`` is the natural log of P(audio | same speaker) / P(audio | different speakers).

    A model without calibration gives only ``score``; ``llr``, ``threshold`` and ``same`` are None.
    """

    score: float
    llr: float | None
    threshold: float | None
    enrolment_seconds: float
    test_seconds: float

    @property
    def same(self) -> bool | None:
        return None if self.llr is None or self.threshold is None else self.llr >= self.threshold

    @property
    def speech_seconds(self) -> float:
        """The speech on the side that has less."""
        return min(self.enrolment_seconds, self.test_seconds)

    @property
    def evidence(self) -> str | None:
        """The likelihood ratio in words."""
        return None if self.llr is None else in_words(self.llr)

    def to_dict(self) -> dict[str, Any]:
        decision = ("llr", "same", "threshold", "evidence") if self.llr is not None else ()
        names = (*decision, "score", "speech_seconds", "enrolment_seconds", "test_seconds")
        return {name: getattr(self, name) for name in names}
