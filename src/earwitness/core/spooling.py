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
from typing import IO, Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from earwitness.core.arrays import Floats
from earwitness.core.errors import FileAccessError

HELD_BYTES = 1 << 25
BLOCK_BYTES = 1 << 23


class _File:
    """Rows of one type and shape in an open file, which is closed when the last user goes."""

    def __init__(self, file: IO[bytes], no_rows: np.ndarray) -> None:
        weakref.finalize(self, file.close)
        self.no_rows, self.row_bytes = no_rows, no_rows.itemsize * math.prod(no_rows.shape[1:])
        self._file, self._lock = file, threading.Lock()

    def read(self, rows: range) -> np.ndarray:
        low, high = sorted((rows[0], rows[-1]))
        with self._lock:
            self._file.seek(low * self.row_bytes)
            content = self._file.read((high + 1 - low) * self.row_bytes)
        return self._rows_of(content)[:: rows.step]

    def mapped(self, rows: range) -> np.ndarray:
        whole = self._rows_of(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        return whole[rows.start :: rows.step][: len(rows)]

    def _rows_of(self, content: bytes | mmap.mmap) -> np.ndarray:
        return np.frombuffer(content, self.no_rows.dtype).reshape(-1, *self.no_rows.shape[1:])


class Spooled(NDArrayOperatorsMixin):
    """Stands in for a read-only array, and takes neither memory nor address space.

    A slice along time of up to HELD_BYTES is a plain array. Any other operation works too, but
    maps the whole file. ``within`` holds the indices that are applied to each row, in turn.
    """

    def __init__(self, file: _File, rows: range, within: tuple[tuple[Any, ...], ...] = ()) -> None:
        self._file, self._rows, self._within = file, rows, within
        no_rows = self._picked(file.no_rows)
        self.dtype, self.itemsize, self.ndim = no_rows.dtype, no_rows.itemsize, no_rows.ndim
        self.shape = (len(rows), *no_rows.shape[1:])
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.itemsize

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, key: Any) -> Any:
        time, *within = key if isinstance(key, tuple) else (key,)
        if not (isinstance(time, slice) and all(isinstance(k, int | slice | None) for k in within)):
            return np.asarray(self)[key]
        part = Spooled(self._file, self._rows[time], (*self._within, tuple(within)))
        return part if part.nbytes > HELD_BYTES else part._loaded()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._picked(self._file.mapped(self._rows)), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, Spooled) for out in options.get("out", ())):
            return NotImplemented
        arrays = (np.asarray(value) if isinstance(value, Spooled) else value for value in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would take a pointer into a map that is then dropped
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def _loaded(self) -> np.ndarray:
        loaded = np.empty(self.shape, self.dtype)
        count = max(1, BLOCK_BYTES // (self._file.row_bytes * abs(self._rows.step)))
        for start in range(0, len(self), count):
            part = slice(start, start + count)
            loaded[part] = self._picked(self._file.read(self._rows[part]))
        return loaded

    def _picked(self, rows: np.ndarray) -> np.ndarray:
        for key in self._within:
            rows = rows[:, *key]
        return rows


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
) -> Floats:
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
        stored = _File(file, np.empty((0, *row), dtype))
        return cast(Floats, Spooled(stored, range(file.tell() // stored.row_bytes)))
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
