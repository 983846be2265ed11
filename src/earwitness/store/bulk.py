"""Enrolling a whole data set, without the cache and without stopping at a bad file."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

from earwitness.compute.machine import Machine
from earwitness.compute.progress import tracked
from earwitness.compute.runner import single_threaded_blas
from earwitness.core.errors import (
    DifferentVoiceError,
    FileAccessError,
    InputError,
    NameTakenError,
    StoreError,
)
from earwitness.core.segments import Segment
from earwitness.formats.datasets import DataSource, read_dataset
from earwitness.methods.utterance import Utterance
from earwitness.model.clips import Clip
from earwitness.store.enrolling import Enroller
from earwitness.store.names import checked_name
from earwitness.store.records import Speaker


class LeftOut(NamedTuple):
    """A clip, or a whole speaker, with the code and message of its error."""

    speaker: str
    error: str
    message: str


@dataclass(frozen=True)
class BulkEnrolment:
    enrolled: tuple[Speaker, ...]
    left_out: tuple[LeftOut, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "enrolled": [speaker.to_dict() for speaker in self.enrolled],
            "left_out": [item._asdict() for item in self.left_out],
        }


def enrol_dataset(
    enroller: Enroller, data: DataSource, jobs: int | None, progress: bool
) -> BulkEnrolment:
    data = read_dataset(data, missing_ok=True)
    data.require_speakers()
    speakers: dict[str, list[Segment]] = {}
    for segment in data:
        speakers.setdefault(segment.speaker, []).append(segment)
    with closing(Machine(jobs)) as workers, single_threaded_blas():
        results = workers.map(
            lambda name: _enrol_speaker(enroller, name, speakers[name]),
            [*speakers],
            holds_gil=False,
        )
        outcomes = list(tracked(results, len(speakers), "Enrolling") if progress else results)
    return BulkEnrolment(
        tuple(speaker for speaker, _ in outcomes if speaker),
        tuple(item for _, left_out in outcomes for item in left_out),
    )


def _enrol_speaker(
    enroller: Enroller, name: str, segments: Sequence[Segment]
) -> tuple[Speaker | None, list[LeftOut]]:
    left_out: list[LeftOut] = []

    def note(error: InputError) -> None:
        left_out.append(LeftOut(name, error.code, str(error)))

    clips: list[Utterance] = []
    try:
        enroller.check(checked_name(name), len(segments))
    except FileAccessError, StoreError:
        raise
    except InputError as error:
        note(error)
        return None, left_out
    for segment in segments:
        try:
            clips += enroller.model.heard([Clip.of(segment)])
        except InputError as error:
            note(error)
    while clips:
        try:
            return enroller.enrol(checked_name(name), clips), left_out
        except NameTakenError as error:
            note(error)
            break
        except DifferentVoiceError as error:
            note(error)
            clips = [clip for clip in clips if clip.name not in error.clips]
    return None, left_out
