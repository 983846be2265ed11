"""Kaldi's list of recordings. Its commands are understood where usual, and never run."""

import re
import shlex
from pathlib import Path, PurePath
from typing import NamedTuple

from earwitness.core.errors import ListError
from earwitness.formats.fields import claim_id
from earwitness.formats.files import Missing, listed_file
from earwitness.formats.tables import first_word
from earwitness.formats.text import open_lines

# Options that leave the samples as they are.
_SPH2PIPE_OPTIONS = re.compile(r"(?: -f (?:wav|rif|sph)| -[pua]| -c ?(?P<channel>[12]))*")
_FLAC_OPTIONS = re.compile(r"(?: -[cds]+| --(?:stdout|decode|silent|totally-silent))+")


class Entry(NamedTuple):
    path: Path
    channel: int | None
    line: int


def read_wav_scp(path: Path, missing: Missing) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    claimed: dict[str, int] = {}
    with open_lines(path) as lines:
        for line, text in lines:
            if not text.strip() or text.lstrip().startswith("#"):
                continue
            place = f"{path}, line {line}"
            recording, rest = first_word(text)
            if not rest:
                raise ListError(f"{place}: expected a recording id, a space and a path.")
            claim_id(claimed, recording, str(path), line)
            typed, channel = _from_command(rest, place) if rest.endswith("|") else (rest, None)
            if typed.startswith('"') and typed.endswith('"'):
                typed = first_word(typed)[0]
            entries[recording] = Entry(
                listed_file(typed, path.parent, place, missing), channel, line
            )
    return entries


def _from_command(command: str, place: str) -> tuple[str, int | None]:
    try:
        program, *words, file = shlex.split(command.removesuffix("|"))
    except ValueError:
        program, words, file = "", [], ""
    options = "".join(f" {word}" for word in words)
    tool = PurePath(program).stem
    if tool == "sph2pipe" and (match := _SPH2PIPE_OPTIONS.fullmatch(options)):
        return file, int(match["channel"]) if match["channel"] else None
    if tool == "flac" and _FLAC_OPTIONS.fullmatch(options):
        return file, None
    raise ListError(
        f"{place}: commands are never run, and only `sph2pipe -f wav -p -c N FILE |` and "
        "`flac -cds FILE |` are understood. Give the path of the audio itself."
    )
