"""Float32 matrix products whose entries do not depend on the batch they were computed in.

BLAS sums in an order that depends on the shapes, which shows in a score's sixth digit. These sum
each entry in one fixed order. An entry is within 1e-6 of the sum of its terms' magnitudes.
"""

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import inlined, kernel
from earwitness.kernels.lanes import (
    WIDE_REGISTERS,
    WIDTH,
    add_outer,
    aligned_empty,
    aligned_zeros,
    lane,
    load,
    load_each,
    multiply_add,
    prefetch,
    splat,
    splat_each,
    store,
    tile_of_zeros,
    totals,
)

type Four = tuple[int, int, int, int]

# Four rows of this many values stay in the first cache, and a block of values in the second.
_SLAB = 1024
_BLOCK_VALUES = 1 << 16
_COPIED_VALUES = 1 << 22
_TERMS_AT_ONCE = 32
_VECTORS = 4 if WIDE_REGISTERS else 1
_COLUMNS = _VECTORS * WIDTH
_STARTS = tuple(range(0, _COLUMNS, WIDTH))
# A row's last lanes overlap those before them. Lanes loaded at ``new`` keep that many, the last.
_LAST = np.repeat(np.array([0, 1], np.float32), WIDTH)
# An entry of a whole matrix costs about this share of one that is computed alone.
_DENSE_SHARE = 0.25


def inner_products(left: Floats, right: Floats) -> Floats:
    """left · rightᵀ: (n, dim) and (m, dim) give float64 (n, m)."""
    _require_equal(left.shape[1], right.shape[1])
    if len(left) < len(right):
        return np.ascontiguousarray(inner_products(right, left).T)
    if len(right) > 4 and right.size <= _COPIED_VALUES:
        right, original = aligned_empty(*right.shape), right
        right[:] = original
    result = np.zeros((len(left), len(right)))
    _add_inner_products(_operand(left, WIDTH), _operand(right, WIDTH), result)
    return result


def chosen_products(left: Floats, right: Floats, rows: Indices, columns: Indices) -> Floats:
    """``inner_products(left, right)[rows, columns]``, at a cost that follows their number."""
    if len(rows) >= _DENSE_SHARE * len(left) * len(right):
        return inner_products(left, right)[rows, columns]
    _require_equal(left.shape[1], right.shape[1])
    result = np.zeros(len(rows))
    rows, columns = np.arange(len(left))[rows], np.arange(len(right))[columns]  # checks the bounds
    _add_chosen_products(_operand(left, WIDTH), _operand(right, WIDTH), rows, columns, result)
    return result


def combinations(weights: Floats, rows: Floats) -> Floats:
    """weights · rows: (n, m) and (m, dim) give float32 (n, dim)."""
    _require_equal(weights.shape[1], len(rows))
    operand = _operand(rows, _COLUMNS)
    result = aligned_zeros(len(weights), operand.shape[1])
    _add_combinations(
        _operand(weights, 0), operand, aligned_empty(_TERMS_AT_ONCE, _COLUMNS), result
    )
    return result[:, : rows.shape[1]]


def _require_equal(left: int, right: int) -> None:
    if left != right:
        raise ValueError(f"cannot multiply rows of {left} and {right} values")


def _operand(rows: Floats, shortest: int) -> Floats:
    """Always the same type of array, so that each kernel is compiled once."""
    if rows.shape[1] < shortest:
        rows = np.pad(rows, ((0, 0), (0, shortest - rows.shape[1])))
    rows = np.ascontiguousarray(rows, np.float32).view()
    rows.flags.writeable = False
    return rows


@inlined
def _four_rows(rows: Floats, first: int) -> Four:
    """Where four rows start. Past the last row, the last one stands in."""
    last, size = len(rows) - 1, rows.shape[1]
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return first * size, second * size, third * size, fourth * size


@kernel
def _add_inner_products(left: Floats, right: Floats, out: Floats) -> None:
    n, m, dim = len(left), len(right), left.shape[1]
    block = 4 * (_BLOCK_VALUES // 4 // min(dim, _SLAB))
    for first in range(0, m, block):
        for start in range(0, dim, _SLAB):
            stop = min(start + _SLAB, dim)
            for i in range(0, n, 4):
                lefts = _four_rows(left, i)
                for j in range(first, min(first + block, m), 4):
                    rights, sums = _four_rows(right, j), tile_of_zeros(lefts, lefts)
                    ahead = (i + 4 + j // 4 % 4) * dim  # the next four rows, one on each visit
                    for k in range(start, stop - WIDTH + 1, WIDTH):
                        prefetch(left, ahead + k)
                        sums = add_outer(
                            sums, load_each(left, lefts, k), load_each(right, rights, k)
                        )
                    if stop % WIDTH:
                        new, a = load(_LAST, stop % WIDTH), load_each(left, lefts, dim - WIDTH)
                        a = a[0] * new, a[1] * new, a[2] * new, a[3] * new
                        sums = add_outer(sums, a, load_each(right, rights, dim - WIDTH))
                    tile = totals(sums)
                    for place in range(WIDTH):
                        row, column = i + place // 4, j + place % 4
                        if (i + 4 <= n and j + 4 <= m) or (row < n and column < m):
                            out[np.uintp(row), np.uintp(column)] += lane(tile, place)


@kernel
def _add_chosen_products(
    left: Floats, right: Floats, rows: Indices, columns: Indices, out: Floats
) -> None:
    """The same sums in the same order, one entry at a time."""
    dim = left.shape[1]
    for start in range(0, dim, _SLAB):
        stop = min(start + _SLAB, dim)
        for entry in range(len(out)):
            a, b, sums = rows[entry] * dim, columns[entry] * dim, splat(0.0)
            for k in range(start, stop - WIDTH + 1, WIDTH):
                sums = multiply_add(load(left, a + k), load(right, b + k), sums)
            if stop % WIDTH:
                last = load(left, a + dim - WIDTH) * load(_LAST, stop % WIDTH)
                sums = multiply_add(last, load(right, b + dim - WIDTH), sums)
            out[entry] += lane(totals((sums,)), 0)


@kernel
def _add_combinations(weights: Floats, rows: Floats, panel: Floats, out: Floats) -> None:
    """``panel`` holds the part of ``rows`` in use, whose own strides would thrash the cache."""
    n, (m, dim) = len(weights), rows.shape
    for first in range(0, dim, _SLAB):
        for start in range(0, m, _TERMS_AT_ONCE):
            for wanted in range(first, min(first + _SLAB, dim), _COLUMNS):
                column = min(wanted, dim - _COLUMNS)
                count = min(_TERMS_AT_ONCE, m - start)
                for k in range(count):
                    for at in range(0, _COLUMNS, WIDTH):
                        store(panel, k * _COLUMNS + at, load(rows, (start + k) * dim + column + at))
                for i in range(0, n, 4):
                    own = _four_rows(weights, i)
                    sums = tile_of_zeros(own, _STARTS)
                    ahead = (start + _TERMS_AT_ONCE) * dim + column + i // 4 % _VECTORS * WIDTH
                    for k in range(count):
                        prefetch(rows, ahead + k * dim)
                        terms = load_each(panel, _STARTS, k * _COLUMNS)
                        sums = add_outer(sums, splat_each(weights, own, start + k), terms)
                    for place in range(4 * _VECTORS):
                        row, at = i + place // _VECTORS, column + place % _VECTORS * WIDTH
                        if row < n:
                            new = load(_LAST, max(0, min(WIDTH, at + WIDTH - wanted)))
                            at += row * dim
                            store(out, at, multiply_add(sums[place], new, load(out, at)))
