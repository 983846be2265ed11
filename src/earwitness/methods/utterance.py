"""A stretch of speech as the methods see it: facts about it, and frames on demand."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from earwitness.core.arrays import Floats
from earwitness.core.audio import Audio
from earwitness.core.segments import Gender
from earwitness.methods.frontend.frontend import FrontEnd, working_rate
from earwitness.methods.frontend.quality import Quality, assess

_LONGEST_SHARED_SECONDS = 1200


@dataclass(frozen=True, eq=False)
class Utterance:
    """``read`` gives the frames of a front end, from memory or from the cache.

    ``key`` fingerprints cached audio. Only background speech has a speaker, session and gender: a
    score must not depend on labels that ``compare`` would not have.
    """

    name: str
    quality: Quality
    read: Callable[[FrontEnd], Floats]
    key: str | None = None
    speaker: str | None = None
    session: str | None = None
    gender: Gender | None = None
    results: dict[Hashable, Any] | None = None

    @classmethod
    def of(cls, audio: Audio) -> Self:
        """Hold a clip in memory."""
        audio = audio.resampled(working_rate(audio))
        return cls(audio.name, assess(audio), lambda frontend: frontend.frames(audio))

    def sharing(self) -> Self:
        """Return a copy that keeps what is computed from it, for systems that run side by side.

        A long recording keeps nothing, as its alignments would add up in memory.
        """
        return (
            replace(self, results={}) if self.quality.seconds <= _LONGEST_SHARED_SECONDS else self
        )

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if self.results is None:
            return compute()
        if key not in self.results:
            self.results[key] = compute()
        result: Value = self.results[key]
        return result

    def frames(self, frontend: FrontEnd) -> Floats:
        return self.once(frontend, partial(self.read, frontend))
