"""Results kept on disk by fingerprint. Any entry may vanish or rot, and is then made again."""

import contextlib
import os
import shutil
import time
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.spooling import Spooled, blocks, joined
from earwitness.core.structure import as_tree, from_tree, parts_of
from earwitness.formats.output import write_errors
from earwitness.methods.catalogue import storable_types

# Raise this with any change to what decoding, a front end or UBM training computes.
VERSION = 3
LIMIT_BYTES = 10 * 2**30
MISSING = object()

_CHECKSUM_BYTES = 4
_BLOCKS = "blocks"
# An entry is written and read whole, which doubles the memory that its value takes.
_LARGEST_ENTRY_BYTES = 2**30
# Long enough for a run that was interrupted on a Friday to resume on the Monday.
_SPARED_SECONDS = 4 * 24 * 3600
_LEAST_FREE_BYTES = 10 * 2**30


@dataclass(frozen=True)
class Cache:
    """``folder`` is ours alone, inside the one the user named, so trimming harms nothing else."""

    folder: Path

    @classmethod
    def inside(cls, parent: str | os.PathLike[str] | None) -> Cache:
        import platformdirs

        parent = parent or os.environ.get("EARWITNESS_CACHE")
        folder = Path(parent or platformdirs.user_cache_dir("earwitness"), "earwitness-entries")
        with write_errors(f"cache {folder.parent}"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(folder.absolute())

    def get(self, key: str) -> Any:
        """Return the value, or MISSING."""
        path = self._path(key)
        try:
            tree = _decoded(memoryview(path.read_bytes()))
            if tree is MISSING:
                path.unlink()  # or it would count as present, and never be made again
                return MISSING
            os.utime(path)
        except OSError:
            return MISSING
        if isinstance(tree, dict) and _BLOCKS in tree:
            return self._joined(key, tree[_BLOCKS])
        return from_tree(tree, storable_types(), _unpacked)

    def _joined(self, key: str, count: int) -> Any:
        def block(index: int) -> Any:
            if (value := self.get(f"{key}-{index}")) is MISSING:
                raise KeyError(key)
            return value

        try:
            return joined(map(block, range(count)))
        except KeyError:
            self._path(key).unlink(missing_ok=True)
            return MISSING

    def __contains__(self, key: str) -> bool:
        """Asking counts as a use."""
        try:
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def put(self, key: str, value: object) -> None:
        if isinstance(value, Spooled):  # the frames of a long recording: an entry for each block
            for index, block in enumerate(blocks(cast(Floats, value))):
                self.put(f"{key}-{index}", block)
            value = {_BLOCKS: index + 1}
        if sum(array.nbytes for array in parts_of(value, np.ndarray)) > _LARGEST_ENTRY_BYTES:
            return
        # No rename is needed: a reader that meets a half-written entry sees a bad checksum.
        body = msgspec.msgpack.encode(as_tree(value, _packed))
        with write_errors(f"cache {self.folder.parent}"):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path(key).open("wb") as file:
                file.writelines([_checksum(body), body])

    def trim(self, limit: int = LIMIT_BYTES, now: float | None = None) -> None:
        """Delete the entries that have gone unused longest, until the rest fit.

        A large run that is going on, or waits to be resumed, may need more than the limit. So
        what was used in the days before ``now`` goes only while the disk is nearly full.
        """
        recent = (now or time.time()) - _SPARED_SECONDS
        with contextlib.suppress(FileNotFoundError):  # another run is trimming too
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self.folder)]
            excess = sum(status.st_size for status, _ in entries) - limit
            lacking = _LEAST_FREE_BYTES - shutil.disk_usage(self.folder).free
            for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
                if excess <= 0 or (status.st_mtime > recent and lacking <= 0):
                    break
                Path(path).unlink()
                excess, lacking = excess - status.st_size, lacking - status.st_size

    def _path(self, key: str) -> Path:
        return self.folder / f"{VERSION}-{key}"


def as_stored(value: object) -> Any:
    """What ``get`` would return of a value. An array's layout can change the last bit of a sum."""
    return from_tree(as_tree(value, partial(np.asarray, order="C")), storable_types(), np.asarray)


def _decoded(content: memoryview) -> Any:
    body = content[_CHECKSUM_BYTES:]
    sound = body and content[:_CHECKSUM_BYTES] == _checksum(body)
    return msgspec.msgpack.decode(body) if sound else MISSING


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)


def _packed(array: np.ndarray) -> object:
    return array.dtype.str, array.shape, array.ravel().view(np.uint8).data


def _unpacked(packed: Any) -> np.ndarray:
    dtype, shape, content = packed
    return np.frombuffer(content, dtype).reshape(shape).copy()
