"""The ways in which lists spell one recording: with its folders, suffix and side, or without."""

import unicodedata
from collections.abc import Iterable

from earwitness.formats.files import without_audio_suffix

SIDES = {"a": 1, "b": 2}


def split_side(name: str) -> tuple[str, str]:
    """Split NIST's `file:B` into the file and "b". Other names have the side ""."""
    file, _, side = name.rpartition(":")
    return (file, side.lower()) if file and side.lower() in SIDES else (name, "")


def path_parts(file: str) -> list[str]:
    """Return a file's folders and its stem. macOS decomposes accents, and lists do not."""
    spelling = unicodedata.normalize("NFC", without_audio_suffix(file))
    return [part for part in spelling.replace("\\", "/").split("/") if part != "."] or [""]


class FileIndex[Item]:
    """Finds items by file name, where either spelling may leave out the suffix or upper folders."""

    def __init__(self, items: Iterable[tuple[str, Item]]) -> None:
        self._whole: dict[tuple[str, ...], list[Item]] = {}
        self._tails: dict[tuple[str, ...], list[Item]] = {}
        for file, item in items:
            parts = tuple(path_parts(file))
            self._whole.setdefault(parts, []).append(item)
            for start in range(1, len(parts)):
                self._tails.setdefault(parts[start:], []).append(item)

    def find(self, file: str) -> list[Item]:
        """Return the items that agree in the most parts."""
        parts = tuple(path_parts(file))
        shorter = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        return self._whole.get(parts) or self._tails.get(parts) or next(filter(None, shorter), [])
