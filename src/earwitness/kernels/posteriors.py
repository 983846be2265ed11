"""From component log-likelihoods to posteriors."""

import math

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import kernel
from earwitness.kernels.lanes import (
    LOG_ZERO,
    WIDTH,
    best_lane,
    exp,
    lane,
    largest,
    load,
    maximum,
    splat,
    store,
    totals,
)


@kernel
def fill_powers(frames: Floats, centre: Floats, powers: Floats) -> None:
    """Make each row of ``powers`` [1, x, x²], for x a frame less ``centre``."""
    dims = len(centre)
    for t in range(len(frames)):
        frame, plain, squared = frames[t], powers[t, 1:], powers[t, 1 + dims :]
        powers[t, 0] = 1
        for d in range(dims):
            plain[d] = frame[d] - centre[d]
        for d in range(dims):
            squared[d] = plain[d] * plain[d]


@kernel
def softmax_with_best(block: Floats, best: Indices, log_shares: Floats) -> float:
    """Turn log-likelihoods (frames, padded components) into posteriors in place.

    Fills ``best`` (frames, N) with each frame's N best components, and ``log_shares``
    (frames, N + 1) with their log posteriors and that of all the others together; N may be 0, and
    changes no bit of the posteriors. Returns the log-likelihood of the frames.
    """
    frames, width = block.shape
    top = best.shape[1]
    columns = np.empty(WIDTH, np.float32)
    log_likelihood = 0.0
    for t in range(frames):
        row = t * width
        peaks = load(block, row)
        for offset in range(row + WIDTH, row + width, WIDTH):
            peaks = maximum(peaks, load(block, offset))
        peak = largest(peaks)

        # Each lane knows the peak of its column, so a pick only searches one column again.
        store(columns, 0, peaks)
        for k in range(top):
            column = best_lane(load(columns, 0))
            winner, first, second = column, np.float32(LOG_ZERO), np.float32(LOG_ZERO)
            for c in range(column, width, WIDTH):
                value = block[t, c]
                winner = c if value > first else winner
                second = max(second, min(first, value))
                first = max(first, value)
            best[t, k], log_shares[t, k] = winner, first - peak
            block[t, winner], columns[column] = LOG_ZERO, second

        sums = splat(0.0)
        for offset in range(row, row + width, WIDTH):
            shares = exp(load(block, offset) - splat(peak))
            store(block, offset, shares)
            sums = sums + shares
        # Summed directly: one minus the best posteriors would be rounding noise.
        others = mass = lane(totals((sums,)), 0)
        if top:
            for k in range(top):
                block[t, best[t, k]] = lane(exp(splat(log_shares[t, k])), 0)
            sums = splat(0.0)
            for offset in range(row, row + width, WIDTH):
                sums = sums + load(block, offset)
            mass = lane(totals((sums,)), 0)

        scale = splat(np.float32(1) / mass)
        for offset in range(row, row + width, WIDTH):
            store(block, offset, load(block, offset) * scale)
        log_mass = math.log(mass)
        log_likelihood += peak + log_mass
        if top:
            log_shares[t, top] = math.log(others)
            for k in range(top + 1):
                log_shares[t, k] -= log_mass
    return log_likelihood
