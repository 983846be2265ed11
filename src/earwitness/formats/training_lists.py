"""Data sets as a NIST or ALIZE training list, whose models are taken for speakers."""

from dataclasses import replace
from pathlib import Path

from earwitness.core.segments import Segment, Segments
from earwitness.formats.enrolments import read_enrolments
from earwitness.formats.lookup import find_segments
from earwitness.formats.speaker_folders import audio_files


def is_training_list(path: Path) -> bool:
    return path.suffix.lower() in (".trn", ".ndx")


def read_training_list(path: Path) -> list[Segment]:
    enrolments = read_enrolments(path)
    listed = [(model, name) for model, names in enrolments.items() for name in names]
    found = find_segments(
        _audio_near(path), [name for _, name in listed], lambda i: f"{path}, model '{listed[i][0]}'"
    )
    # Models that share a side of a call are one person.
    owners: dict[str, str] = {}
    same_as: dict[str, str] = {}

    def speaker(model: str) -> str:
        while model in same_as:
            model = same_as[model]
        return model

    for (model, _), segment in zip(listed, found, strict=True):
        if (first := speaker(owners.setdefault(segment.id, model))) != speaker(model):
            same_as[speaker(model)] = first
    people = {name: speaker(model) for name, model in owners.items()}
    return [
        replace(segment, speaker=people[name], gender=enrolments.genders.get(people[name]))
        for name, segment in {segment.id: segment for segment in found}.items()
    ]


def _audio_near(path: Path) -> Segments:
    """NIST's releases keep the audio in a folder `data` beside the list's folder."""
    own = path.absolute().parent
    folders = [own, *filter(Path.is_dir, {own.parent / "data"} - {own})]
    files = {
        file.relative_to(own if folder is own else own.parent).as_posix(): file
        for folder in folders
        for file in audio_files(folder)
    }
    segments = tuple(Segment(name, file, "", name) for name, file in files.items())
    return Segments(segments, " or ".join(map(str, folders)))
