"""Data sets as an archive of another toolkit's vectors, with Kaldi's lists beside it."""

from pathlib import Path

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.errors import InputError, ListError
from earwitness.core.segments import Segment
from earwitness.formats.archives import read_arrays
from earwitness.formats.kaldi_archives import scp_entries
from earwitness.formats.kaldi_directories import LIST_FILES, read_genders, read_mapping

_LARGEST_VALUE = 1e15  # its square has to fit a float32


def is_vector_set(path: Path) -> bool:
    return path.suffix.lower() in (".ark", ".scp", ".npz") and path.name != "wav.scp"


def vector_set_files(path: Path) -> list[Path]:
    entries = scp_entries(path) if path.suffix.lower() == ".scp" else ()
    return [path, *{entry.archive for entry in entries}, *map(path.with_name, LIST_FILES)]


def read_vector_set(path: Path) -> list[Segment]:
    """The lists may name more ids than have a vector, as Kaldi drops those without speech."""

    def beside(name: str, what: str) -> dict[str, str]:
        return read_mapping(file, what) if (file := path.with_name(name)).exists() else {}

    speakers, sessions = beside("utt2spk", "speaker"), beside("utt2session", "session")
    genders = read_genders(file) if (file := path.with_name("spk2gender")).exists() else {}
    segments, dims = [], 0
    for name, array in read_arrays(path):
        vector = _vector(array, f"{path}, entry {name!r}", dims)
        dims = len(vector)
        if speakers and name not in speakers:
            raise ListError(f"{path}: {name!r} has no speaker in {path.with_name('utt2spk')}.")
        speaker, session = speakers.get(name, ""), sessions.get(name, name)
        segments.append(Segment(name, path, speaker, session, genders.get(speaker), vector=vector))
    return segments


def _vector(array: np.ndarray, place: str, dims: int) -> Floats:
    if array.dtype.kind not in "fiu" or not array.size or array.shape[-1:] != (array.size,):
        raise InputError(
            f"{place}: expected one vector for each id, but found {array.dtype} {array.shape}."
        )
    if dims and array.size != dims:
        raise InputError(f"{place}: it has {array.size} values, and those before it have {dims}.")
    if not 0 < float(np.abs(array).max()) < _LARGEST_VALUE:
        raise InputError(f"{place}: it is all zeros, or holds NaN or a huge value. Leave it out.")
    return array.astype(np.float32, copy=False).ravel()
