"""Data sets as folders: `speaker/clip` or `speaker/session/clip`, or just clips."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from earwitness.core.errors import InputWarning, ListError
from earwitness.core.segments import Segment
from earwitness.formats.files import AUDIO_SUFFIXES, Missing, read_errors

_CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def read_speaker_folder(folder: Path, missing: Missing) -> list[Segment]:
    segments, loose = [], []
    for path in audio_files(folder):
        if not path.is_file():
            missing[path] = f"{path}: this is a broken link, or not a regular file."
        parts = path.relative_to(folder).parts
        if len(parts) == 1:
            loose.append(path.name)
        else:
            segments.append(Segment("/".join(parts), path, parts[0], "/".join(parts[:2])))
    if not (segments or loose):
        raise ListError(f"{folder}: found no audio. Expected speaker/clip.wav, or a Kaldi wav.scp.")
    if not segments:
        return [Segment(name, folder / name, "", name) for name in loose]
    if loose:
        more = f" and {len(loose) - 1} more" if loose[1:] else ""
        warnings.warn(
            f"{folder}: left out {loose[0]!r}{more}, for not being in a speaker's folder.",
            InputWarning,
            stacklevel=2,
        )
    return segments


def audio_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Walk in the order of names, through links unless they lead back to a folder ``above``."""
    if (real := folder.resolve()) in above:
        return
    with read_errors(folder):
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    for path in paths:
        if path.name.startswith(_CLUTTER):
            continue
        if path.is_dir():
            yield from audio_files(path, above | {real})
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            yield path
