"""Arrays that may be too large for memory, and work on them a block at a time.

Code that only ever slices an array along time takes the same memory for three hours as for three
minutes, and needs no second path for short clips.
"""

import math
import mmap
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from earwitness.core.arrays import Floats
from earwitness.core.errors import FileAccessError

HELD_BYTES = 1 << 25
BLOCK_BYTES = 1 << 23


class _Source:
    """A file, which is closed when the last array over it goes."""

    def __init__(self, file: IO[bytes]) -> None:
        weakref.finalize(self, file.close)
        self.map = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        self._file, self._lock = file, threading.Lock()

    def read(self, view: np.ndarray) -> np.ndarray:
        """Read what a view of the map shows. Pages read through the map would stay resident."""
        low, high = np.lib.array_utils.byte_bounds(view)
        with self._lock:
            self._file.seek(low - self.map.ctypes.data)
            content = self._file.read(high - low)
        return np.ndarray(view.shape, view.dtype, content, view.ctypes.data - low, view.strides)


class Spooled(np.ndarray):
    """A read-only array in a file. A slice of up to HELD_BYTES is a plain array in memory.

    Any other operation works too, but brings all that it touches into memory.
    """

    _source: _Source | None

    @classmethod
    def over(cls, file: IO[bytes], dtype: DTypeLike, shape: tuple[int, ...]) -> Spooled:
        """Take over an open file that ends with the array's bytes."""
        source, size = _Source(file), math.prod(shape) * np.dtype(dtype).itemsize
        array = source.map[-size:].view(dtype).reshape(shape).view(cls)
        array._source = source
        return array

    def __array_finalize__(self, parent: Any) -> None:
        source = getattr(parent, "_source", None)
        self._source = source if source and np.may_share_memory(self, source.map) else None

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
        return array[()] if scalar else array

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if not isinstance(part, Spooled) or (part._source and part.nbytes > HELD_BYTES):
            return part
        view = np.asarray(part)
        if not (part._source and view.ndim):
            return view
        loaded = np.empty(view.shape, view.dtype)
        rows = max(1, BLOCK_BYTES // max(1, abs(view.strides[0])))
        for start in range(0, len(view), rows):
            loaded[start : start + rows] = part._source.read(view[start : start + rows])
        return loaded


def block_rows(array: np.ndarray) -> int:
    return max(1, BLOCK_BYTES // max(1, array.itemsize * math.prod(array.shape[1:])))


def blocks(array: Floats, rows: int | None = None) -> Iterator[Floats]:
    """Yield consecutive slices along time. An empty array gives one empty slice."""
    rows = rows or block_rows(array)
    return (array[start : start + rows] for start in range(0, max(1, len(array)), rows))


def overlapping(
    array: Floats, rows: int, margin: int, step: int = 1
) -> Iterator[tuple[Floats, slice]]:
    """Yield slices with a margin on each side, and which rows of their results to keep.

    ``rows`` and ``margin`` count rows of a result, which has one for every ``step`` of the array.
    """
    for start in range(0, max(1, len(array) // step), rows):
        lead = min(start, margin)
        yield (
            array[(start - lead) * step : (start + rows + margin) * step],
            slice(lead, lead + rows),
        )


def filtered(function: Callable[[Floats], Floats], array: Floats, reach: int = 0) -> Floats:
    """Apply a function whose every row depends on at most ``reach`` rows to either side."""
    rows = max(block_rows(array), reach)
    if len(array) <= rows:
        return function(array)
    return joined(function(part)[kept] for part, kept in overlapping(array, rows, reach))


def extremes(array: Floats) -> tuple[float, float]:
    """The least and the greatest value, both NaN if any is."""
    lows, highs = zip(*((block.min(), block.max()) for block in blocks(array)), strict=True)
    return float(reduce(np.minimum, lows)), float(reduce(np.maximum, highs))


def joined(parts: Iterable[Floats]) -> Floats:
    """Concatenate along time: in memory or, past HELD_BYTES, in a temporary file with no name."""
    parts = iter(parts)
    first, second = next(parts), next(parts, None)
    if second is None:
        return first
    dtype, row = first.dtype, first.shape[1:]
    # One growing buffer lets each part's memory serve the next, which saves most page faults.
    held, pieces = bytearray(), map(partial(_bytes_of, dtype), chain([first, second], parts))
    for piece in pieces:
        held += piece
        if len(held) > HELD_BYTES:
            return _spooled(held, pieces, dtype, row)
    return np.frombuffer(held, dtype).reshape(-1, *row)


def _bytes_of(dtype: DTypeLike, part: Floats) -> memoryview:
    return np.ascontiguousarray(part, dtype).ravel().view(np.uint8).data


def _spooled(
    held: bytearray, pieces: Iterator[memoryview], dtype: np.dtype[Any], row: tuple[int, ...]
) -> Spooled:
    with _disk_errors():
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the array

    def write(piece: bytearray | memoryview) -> None:
        with _disk_errors():
            file.write(piece)
            file.flush()

    try:
        write(held)
        held.clear()
        for piece in pieces:
            write(piece)
        return Spooled.over(file, dtype, (file.tell() // (dtype.itemsize * math.prod(row)), *row))
    except BaseException:
        with _disk_errors():
            file.close()
        raise


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileAccessError(
            f"temporary folder: cannot hold a long recording: {error.strerror or error}. "
            "Set TMPDIR to a folder with more room."
        ) from error
