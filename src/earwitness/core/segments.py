"""Who speaks where: the rows of a data set, before any audio is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from earwitness.core.arrays import Floats
from earwitness.core.audio import Span
from earwitness.core.errors import ListError

Gender = Literal["m", "f"]


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of one channel of a recording.

    ``channel`` counts from 1. ``start``, ``end`` and the ``speech`` labels are seconds into the
    recording. Segments of one speaker with the same ``session`` never form a target trial.
    ``recording`` is the id that a Kaldi directory gives the file. ``speaker`` is empty where the
    data set does not say who speaks, which is enough for scoring. With a ``vector``,
    ``path`` is the archive that it came from, and there is no audio.
    """

    id: str
    path: Path
    speaker: str
    session: str
    gender: Gender | None = None
    channel: int | None = None
    start: float = 0.0
    end: float | None = None
    speech: tuple[Span, ...] | None = None
    recording: str = ""
    vector: Floats | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """What messages call it: its file, and its id unless it is the whole file."""
        whole = self.start == 0 and self.end is None and self.channel is None
        return str(self.path) if whole else f"{self.path} (segment '{self.id}')"


@dataclass(frozen=True)
class Segments:
    """A data set: segments with unique ids. ``name`` is what messages call it."""

    items: tuple[Segment, ...]
    name: str = "data"

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def dims(self) -> int:
        """The length of its vectors, or 0 for audio."""
        vector = self.items[0].vector if self.items else None
        return 0 if vector is None else len(vector)

    @property
    def names_speakers(self) -> bool:
        return all(segment.speaker for segment in self.items)

    def require_speakers(self) -> None:
        if self.dims and not self.names_speakers:
            raise ListError(f"{self.name}: nothing says who speaks. Put an utt2spk beside it.")
        if not self.names_speakers:
            raise ListError(
                f"{self.name}: nothing says who speaks, as the audio files are not in a folder per "
                "speaker. Use speaker/clip.wav, a Kaldi directory, a table or a NIST training list."
            )

    @property
    def speakers(self) -> frozenset[str]:
        self.require_speakers()
        return frozenset(segment.speaker for segment in self.items)

    @cached_property
    def by_id(self) -> dict[str, Segment]:
        return {segment.id: segment for segment in self.items}
