"""A worker's job on one recording: decode it once, and leave its takes' frames in the cache."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from earwitness.compute.cache import MISSING, Cache
from earwitness.compute.remote import detached
from earwitness.core.arrays import Floats
from earwitness.core.audio import Audio
from earwitness.core.errors import AudioError, FileAccessError, InputError, TooLittleSpeechError
from earwitness.core.segments import Segment
from earwitness.core.structure import fingerprint
from earwitness.formats.audio import Recording, decode
from earwitness.formats.files import read_errors
from earwitness.methods.augment.edits import Edit
from earwitness.methods.frontend.frontend import FrontEnd, working_rate
from earwitness.methods.frontend.quality import DECISION_SECONDS, Quality, assess, require_speech


@dataclass(frozen=True, slots=True)
class Take:
    """A segment after some edits, and the front ends whose frames of it will be wanted.

    ``if_narrow`` replaces those front ends should the audio turn out to be narrowband.
    """

    segment: Segment
    edits: tuple[Edit, ...] = ()
    frontends: tuple[FrontEnd, ...] = ()
    if_narrow: tuple[FrontEnd, ...] = ()

    def wanted(self, quality: Quality) -> tuple[FrontEnd, ...]:
        return self.frontends if quality.wideband else self.if_narrow or self.frontends

    @property
    def name(self) -> str:
        return self.segment.name

    def key(self, content: str) -> str:
        s = self.segment
        end = None if s.end is None else float(s.end)
        return fingerprint(content, s.channel, float(s.start), end, s.speech, self.edits)


class Analysed(NamedTuple):
    """Each take's cache key and quality, if it has speech, and the segments that are unusable."""

    found: dict[int, tuple[str, Quality]]
    faults: dict[Segment, InputError]


@dataclass(frozen=True)
class Analyser:
    """Relative paths start at ``home``, since a worker may have another working directory."""

    cache: Cache
    home: Path

    def recording(self, takes: Sequence[Take]) -> Analysed:
        """Analyse takes of one file, where the cache does not have them yet."""
        places: dict[Segment, list[int]] = {}
        for index, take in enumerate(takes):
            places.setdefault(take.segment, []).append(index)
        path = takes[0].segment.path
        try:
            content = self._digest(path)
        except FileAccessError as error:
            return Analysed({}, dict.fromkeys(places, detached(error)))
        result, source = Analysed({}, {}), _Source(self.home, path)
        for segment, indices in places.items():
            # In this order, takes that start with the same edits follow each other.
            indices.sort(key=lambda index: repr(takes[index].edits))
            try:
                found = {i: f for i in indices if (f := self._take(takes[i], content, source))}
                if not found:  # too short for its excerpts, which is no fault, or without speech
                    self._take(Take(segment), content, source)
                result.found.update(found)
            except AudioError as error:
                result.faults[segment] = detached(error)
        return result

    def frames(self, take: Take, key: str, frontend: FrontEnd) -> Floats:
        frames: Floats = self.cache.get(_frames_key(key, frontend))
        if frames is MISSING:
            audio = _Source(self.home, take.segment.path).audio(take)
            if audio is None:
                raise AudioError(f"{take.name}: the file changed while it was in use.")
            # Not stored again: the file may no longer be what the key says.
            frames = frontend.frames(audio)
        return frames

    def _digest(self, path: Path) -> str:
        # A list may name anything, and reading a pipe or a device would never end.
        if not os.path.isfile(self.home / path):  # noqa: PTH113 - no error for an over-long name
            raise FileAccessError(f"{path}: no such file.")
        with read_errors(path), (self.home / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _take(self, take: Take, content: str, source: _Source) -> tuple[str, Quality] | None:
        key = take.key(content)
        quality = self.cache.get(key)
        if quality is MISSING:
            quality = _quality(take, source.audio(take))
            self.cache.put(key, quality)
        for frontend in take.wanted(quality) if quality else ():
            frames_key = _frames_key(key, frontend)
            if frames_key not in self.cache and (audio := source.audio(take)):
                try:
                    self.cache.put(frames_key, frontend.frames(audio))
                except TooLittleSpeechError:
                    if not take.edits:
                        raise
                    return None
        return (key, quality) if quality else None


class _Source:
    """The audio of one recording's takes. Each reuses what it shares with the one before."""

    def __init__(self, home: Path, path: Path) -> None:
        self._home, self._path = home, path
        self._decoded: Recording | AudioError | None = None
        self._channels: dict[int | None, Audio] = {}
        self._chain: list[tuple[object, Audio | None]] = []

    def audio(self, take: Take) -> Audio | None:
        segment, chain = take.segment, self._chain
        if not chain or chain[0][0] != segment:
            whole = replace(self._channel(segment.channel), name=take.name, speech=segment.speech)
            cut = whole.cut(segment.start, segment.end)
            chain[:] = [(segment, cut.resampled(working_rate(cut)))]
        for depth, edit in enumerate(take.edits, 1):
            if len(chain) <= depth or chain[depth][0] != edit:
                before = chain[depth - 1][1]
                chain[depth:] = [(edit, before and edit.apply(before))]
        return chain[len(take.edits)][1]

    def _channel(self, number: int | None) -> Audio:
        if self._decoded is None:
            try:
                self._decoded = decode(self._home / self._path, name=str(self._path))
            except AudioError as error:
                self._decoded = error  # for its other segments
        if isinstance(self._decoded, AudioError):
            raise self._decoded
        if number not in self._channels:
            self._channels[number] = self._decoded.channel(number)
        return self._channels[number]


def _quality(take: Take, audio: Audio | None) -> Quality | None:
    try:
        quality = assess(audio) if audio else None
        if quality and take.segment.start == 0 and take.segment.end is None:
            require_speech(quality, take.name)
    except TooLittleSpeechError:
        if not take.edits:
            raise
        return None
    too_short = quality and take.edits and quality.speech_seconds < DECISION_SECONDS
    return None if too_short else quality


def _frames_key(key: str, frontend: FrontEnd) -> str:
    return fingerprint(key, frontend)
