"""The soft-margin SVM's dual problem, for many speakers against one set of negatives."""

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.kernels.compiling import inlined, kernel
from earwitness.kernels.lanes import (
    WIDTH,
    best_lane,
    lane,
    largest,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    where_above,
)

_LEAST_CURVATURE = 1e-7


@inlined
def _fill_row(gram: Floats, own: Floats, index: int, row: Floats) -> None:
    negatives = gram.shape[1]
    if index < negatives:
        for k in range(0, negatives, WIDTH):
            store(row, k, load(gram, index * negatives + k))
        for p in range(len(own)):
            row[negatives + p] = own[p, index]
    else:
        for k in range(0, len(row), WIDTH):
            store(row, k, load(own, (index - negatives) * len(row) + k))


@kernel
def solve_dual(gram: Floats, own: Floats, costs: Floats, tolerance: float, duals: Floats) -> float:
    """Fill ``duals`` with each vector's label times its multiplier, and return the bias.

    Vectors are the negatives, then the positives, each padded to whole lanes. A cost of 0 leaves
    a vector out. ``gram`` is the negatives' kernel, which is never copied; ``own`` (positives,
    vectors) is the positives' rows. All are float32, and the kernel's values should be about 1.
    This is sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin,
    2005).
    """
    negatives, size = gram.shape[1], len(costs)
    work = np.zeros((6, size), np.float32)
    low, high, diagonal, first, second = work[0], work[1], work[2], work[3], work[4]
    errors = work[5]  # label − uᵀx
    for k in range(size):
        duals[k] = 0.0
    for k in range(len(gram)):
        low[k], errors[k], diagonal[k] = -costs[k], -1.0, gram[k, k]
    for k in range(negatives, negatives + len(own)):
        high[k], errors[k], diagonal[k] = costs[k], 1.0, own[k - negatives, k]

    zero, nothing = splat(0.0), splat(-np.inf)
    step = highest = lowest = np.float32(0)
    for _ in range(10_000 * size):
        # Each lane keeps its best value, and the offset where it was found.
        tops, places, bottoms = nothing, zero, nothing
        for k in range(0, size, WIDTH):
            error = multiply_add(splat(step), load(second, k) - load(first, k), load(errors, k))
            store(errors, k, error)
            rising = where_above(load(high, k), load(duals, k), error, nothing)
            falling = where_above(load(duals, k), load(low, k), zero - error, nothing)
            places = where_above(rising, tops, splat(k), places)
            tops, bottoms = maximum(rising, tops), maximum(falling, bottoms)
        i = best_lane(tops)
        i += int(lane(places, i))
        highest, lowest = errors[i], -largest(bottoms)
        if not largest(tops) - lowest >= tolerance:
            break

        _fill_row(gram, own, i, first)
        tops, places, square = zero, zero, splat(diagonal[i])
        for k in range(0, size, WIDTH):
            gap = maximum(splat(highest) - load(errors, k), zero)
            gap = where_above(load(duals, k), load(low, k), gap, zero)
            bend = multiply_add(splat(-2.0), load(first, k), square + load(diagonal, k))
            gain = gap * gap / maximum(bend, splat(_LEAST_CURVATURE))
            places, tops = where_above(gain, tops, splat(k), places), maximum(gain, tops)
        j = best_lane(tops)
        j += int(lane(places, j))

        _fill_row(gram, own, j, second)
        curvature = max(diagonal[i] + diagonal[j] - 2 * first[j], _LEAST_CURVATURE)
        room_i, room_j = high[i] - duals[i], duals[j] - low[j]
        step = min(np.float32((highest - errors[j]) / curvature), room_i, room_j)
        duals[i] = high[i] if step == room_i else duals[i] + step
        duals[j] = low[j] if step == room_j else duals[j] - step
    return (float(highest) + float(lowest)) / 2
