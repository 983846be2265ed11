"""Single clips, as ``compare`` takes them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

from earwitness.core.audio import Audio, Span
from earwitness.core.errors import InputError
from earwitness.core.segments import Segment
from earwitness.formats.audio import AudioSource, decode
from earwitness.methods.frontend.quality import DECISION_SECONDS, require_speech
from earwitness.methods.utterance import Utterance


@dataclass(frozen=True, eq=False)
class Clip:
    """A path, a file object or (samples, rate), and which part of it to use.

    ``channel`` counts from 1, or is "a" or "b". An ``end`` of −1 is the clip's end.
    ``raw_format`` declares headerless audio, such as
    "mulaw:8000". ``speech`` gives (start, end) seconds of speech in place of detection.
    ``name`` is what messages call it, and a file of more than ``longest`` seconds is refused.
    """

    source: AudioSource
    _: KW_ONLY
    channel: int | str | None = None
    start: float = 0.0
    end: float | None = None
    raw_format: str | None = None
    speech: tuple[Span, ...] | None = None
    name: str | None = None
    longest: float | None = None

    @classmethod
    def of(cls, segment: Segment) -> Self:
        s = segment
        return cls(
            s.path, channel=s.channel, start=s.start, end=s.end, speech=s.speech, name=s.name
        )

    def read(self) -> Audio:
        audio = decode(
            self.source, raw_format=self.raw_format, name=self.name, longest=self.longest
        ).channel(self.channel)
        if self.speech is not None:
            audio = replace(audio, speech=tuple(self.speech))
        return audio.cut(self.start, None if self.end == -1 else self.end)

    def utterance(self) -> Utterance:
        """Raises TooLittleSpeechError unless there is enough speech for a decision."""
        utterance = Utterance.of(self.read())
        require_speech(utterance.quality, utterance.name, DECISION_SECONDS)
        return utterance


type ClipSource = AudioSource | Clip


def clip_list(clips: ClipSource | Sequence[ClipSource], owner: str) -> list[ClipSource]:
    """One clip, or several. A pair that ends in a number is samples and their rate."""
    given: Any = clips
    is_samples = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Real)
    listed = list(given) if isinstance(given, list | tuple) and not is_samples else [given]
    if not listed:
        raise InputError(f"{owner}: the list of enrolment clips is empty.")
    return listed


def clips_of(sources: Sequence[AudioSource], **parts: Sequence[Any] | None) -> list[Clip]:
    """Each of Clip's keywords is given once for all the sources, or once for each."""
    given = {key: values for key, values in parts.items() if values}
    for key, values in given.items():
        if len(values) not in (1, len(sources)):
            raise InputError(
                f"{key.replace('_', ' ')}: give it once, or once for each of the clips."
            )

    def own(index: int) -> dict[str, Any]:
        chosen = {key: values[index % len(values)] for key, values in given.items()}
        return {key: value for key, value in chosen.items() if value is not None}

    return [Clip(source, **own(index)) for index, source in enumerate(sources)]
