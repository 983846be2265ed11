"""Many systems (I + A)·y = b in float32, sixteen at a time, each in a lane of its own.

A symmetric matrix is packed as its lower triangle, row by row. The relative error of a solution is
about 1e-7 times the condition number of I + A.
"""

from functools import cache

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import kernel
from earwitness.kernels.lanes import (
    WIDTH,
    add_outer,
    aligned_zeros,
    load,
    load_each,
    maximum,
    splat,
    sqrt,
    store,
    tile_of_zeros,
)


@cache
def triangle(rank: int, row_length: int) -> Indices:
    """The flat places of the packed entries, in a matrix with rows of that length."""
    rows, columns = np.tril_indices(rank)
    return rows * row_length + columns


def unpacked(packed: Floats, rank: int) -> Floats:
    """From (matrices, packed entries) to (matrices, rank, rank)."""
    return packed.take(_twins(rank), axis=1)


@cache
def _twins(rank: int) -> Indices:
    high, low = (f.outer(np.arange(rank), np.arange(rank)) for f in (np.maximum, np.minimum))
    return np.asarray(high * (high + 1) // 2 + low)


def solve_shifted(packed: Floats, targets: Floats, moments: Floats | None = None) -> Floats:
    """Return y (systems, rank) for packed A and targets b (systems, rank).

    ``moments``, if given, is filled with packed (I + A)⁻¹ + y·yᵀ. It may be ``packed`` itself.
    """
    count, rank = targets.shape
    size = -(-rank // 4) * 4
    # The rows are those of I + A, then four for b, then, for the inverse, those of I.
    work = aligned_zeros(size + 4 + (moments is not None) * size, size, WIDTH)
    entries, places = work.reshape(-1, WIDTH), triangle(rank, size)
    solutions = np.empty((count, rank), np.float32)
    for start in range(0, count, WIDTH):
        group, lanes = slice(start, start + WIDTH), min(WIDTH, count - start)
        if start:
            work[:] = 0
        entries[places, :lanes], work[size, :rank, :lanes] = packed[group].T, targets[group].T
        entries[: size * size : size + 1] += 1
        entries[(size + 4) * size :: size + 1] = 1
        _eliminate(work)
        solutions[group] = work[size, :rank, :lanes].T
        if moments is not None:
            _second_moments(work)
            moments[group] = entries.take(places, axis=0)[:, :lanes].T
    return solutions


@kernel
def _eliminate(work: Floats) -> None:
    """Turn the square into its factor L, with the diagonal inverted, b into y, and I into L⁻ᵀ."""
    size = work.shape[1]
    step = size * WIDTH
    four = (0, step, 2 * step, 3 * step)
    for i in range(0, len(work), 4):
        first = max(0, i - size - 4)  # a row of L⁻ᵀ starts with zeros
        for j in range(first, min(i + 4, size), 4):
            sums = tile_of_zeros(four, four)
            for k in range(first * WIDTH, j * WIDTH, WIDTH):
                rows = load_each(work, four, i * step + k)
                sums = add_outer(sums, rows, load_each(work, four, j * step + k))
            for place in range(WIDTH):
                at = (i + place // 4) * step + (j + place % 4) * WIDTH
                store(work, at, load(work, at) - sums[place])
            for column in range(j, j + 4):
                for row in range(max(i, column), i + 4):
                    at = row * step + column * WIDTH
                    value = load(work, at)
                    for k in range(j * WIDTH, column * WIDTH, WIDTH):
                        value = value - load(work, row * step + k) * load(work, column * step + k)
                    if row == column:  # only rounding can take a pivot below 1
                        store(work, at, splat(1.0) / sqrt(maximum(value, splat(1.0))))
                    else:
                        store(work, at, value * load(work, column * (step + WIDTH)))
    y = size * step
    for row in range(size - 1, -1, -1):
        value = load(work, y + row * WIDTH) * load(work, row * (step + WIDTH))
        store(work, y + row * WIDTH, value)
        for k in range(0, row * WIDTH, WIDTH):
            store(work, y + k, load(work, y + k) - value * load(work, row * step + k))


@kernel
def _second_moments(work: Floats) -> None:
    """Replace L with L⁻ᵀL⁻¹ + y·yᵀ."""
    size = work.shape[1]
    step = size * WIDTH
    four, along = (0, step, 2 * step, 3 * step), (0, WIDTH, 2 * WIDTH, 3 * WIDTH)
    y, inverse = size * step, (size + 4) * step
    for i in range(0, size, 4):
        own = load_each(work, along, y + i * WIDTH)
        for j in range(0, i + 4, 4):
            sums = add_outer(tile_of_zeros(four, four), own, load_each(work, along, y + j * WIDTH))
            for k in range(inverse + i * WIDTH, inverse + step, WIDTH):
                rows = load_each(work, four, i * step + k)
                sums = add_outer(sums, rows, load_each(work, four, j * step + k))
            for place in range(WIDTH):
                store(work, (i + place // 4) * step + (j + place % 4) * WIDTH, sums[place])
