"""Data sets in any form: a folder, a Kaldi directory, a table, a training list or vectors."""

import os
from pathlib import Path

from earwitness.core.errors import FileAccessError, ListError
from earwitness.core.segments import Segments
from earwitness.formats.files import Missing, read_errors
from earwitness.formats.kaldi_directories import (
    LIST_FILES,
    is_kaldi_directory,
    read_kaldi_directory,
    write_dataset,
)
from earwitness.formats.labels import LABELS_FILE, read_speech_labels, with_speech_labels
from earwitness.formats.lookup import find_segments
from earwitness.formats.segment_tables import read_segment_table
from earwitness.formats.speaker_folders import read_speaker_folder
from earwitness.formats.training_lists import is_training_list, read_training_list
from earwitness.formats.vector_sets import is_vector_set, read_vector_set, vector_set_files

__all__ = [
    "DataSource",
    "dataset_files",
    "find_segments",
    "read_dataset",
    "read_speech_labels",
    "with_speech_labels",
    "write_dataset",
]

type DataSource = str | os.PathLike[str] | Segments


def read_dataset(source: DataSource, *, missing_ok: bool = False) -> Segments:
    """Read and check a data set's lists, without opening its audio.

    ``missing_ok`` keeps recordings whose file does not exist, for ``skip_bad`` to leave out.
    """
    if isinstance(source, Segments):
        return source
    path, name = Path(source), os.fspath(source)
    missing: Missing = {}
    with read_errors(name):
        if not (name and path.exists()):
            raise FileAccessError(f"{name or repr(name)}: no such file or folder.")
        if is_vector_set(path) and not path.is_dir():
            items = read_vector_set(path)
        elif not path.is_dir():
            listed = is_training_list(path)
            items = read_training_list(path) if listed else read_segment_table(path, missing)
        elif is_kaldi_directory(path):
            items = read_kaldi_directory(path, missing)
        else:
            items = read_speaker_folder(path, missing)
    if missing and not missing_ok:
        raise FileAccessError(
            f"{next(iter(missing.values()))} Missing recordings: {len(missing):,}. "
            "With --skip-bad, a batch goes on without them."
        )
    if not items:
        raise ListError(f"{name}: the data set is empty.")
    data = Segments(tuple(items), name)
    return with_speech_labels(data, path / LABELS_FILE) if (path / LABELS_FILE).is_file() else data


def dataset_files(source: DataSource) -> list[Path]:
    """Return the lists that a data set consists of, without its audio."""
    if isinstance(source, Segments):
        return []
    path = Path(source)
    candidates = [path / name for name in LIST_FILES] if path.is_dir() else [path]
    if is_vector_set(path) and path.is_file():
        candidates = vector_set_files(path)
    return [file for file in candidates if file.is_file()]
