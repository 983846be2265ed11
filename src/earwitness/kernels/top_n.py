"""The top-N likelihood ratio of one test against many speakers at once."""

import math

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import kernel
from earwitness.kernels.lanes import (
    WIDTH,
    add_outer,
    exp,
    lane,
    load,
    load_each,
    maximum,
    prefetch,
    splat,
    splat_each,
    store,
)

# Frames that share a component are scored four at a time, for two tiles, to keep both of the
# processor's multipliers busy.
_BATCH = 4


@kernel
def add_log_ratios(
    tiles: Floats, wanted: Indices, frames: Floats, best: Indices, log_shares: Floats, sums: Floats
) -> None:
    """Add Σ_t log p(x_t|speaker)/p(x_t|UBM) to ``sums`` (tiles, WIDTH), for the wanted tiles.

    ``tiles`` (tiles, components, dims + 1, WIDTH) holds, for WIDTH speakers each, the slopes and
    the constant of a component's log-likelihood minus the UBM's, which is affine in x.
    ``best`` (frames, N) and ``log_shares`` (frames, N + 1) are the UBM's selection.
    """
    count, top = best.shape
    components, dims = tiles.shape[1], frames.shape[1]

    # A counting sort of the (frame, rank) slots by component, padded to whole batches.
    ends = np.zeros(components, np.intp)
    for t in range(count):
        for k in range(top):
            ends[best[t, k]] += 1
    used = 0
    for c in range(components):
        ends[c], used = used, used + -(-ends[c] // _BATCH) * _BATCH
    slots = np.empty((used, 3), np.intp)  # component, frame, place among the terms
    for i in range(used):
        slots[i, 1], slots[i, 2] = 0, count * top * WIDTH
    for t in range(count):
        for k in range(top):
            c = best[t, k]
            i = ends[c]
            slots[i, 0], slots[i, 1], slots[i, 2] = c, t, (t * top + k) * WIDTH
            ends[c] += 1

    spread, size = (count * top + 1) * WIDTH, (dims + 1) * WIDTH
    terms = np.empty(2 * spread, np.float32)
    for pair in range(0, len(wanted), 2):
        both = wanted[pair : pair + 2]
        starts = both[0] * components * size, both[-1] * components * size
        for i in range(0, used, _BATCH):
            slopes, batch = slots[i, 0] * size, slots[i:]
            rows = batch[0, 1] * dims, batch[1, 1] * dims, batch[2, 1] * dims, batch[3, 1] * dims
            constants = load_each(tiles, starts, slopes + dims * WIDTH)
            gains = constants + constants + constants + constants
            for d in range(dims):
                at = slopes + d * WIDTH
                prefetch(tiles, starts[i // _BATCH % 2] + at + 2 * size)
                gains = add_outer(gains, splat_each(frames, rows, d), load_each(tiles, starts, at))
            for k in range(2 * _BATCH):
                store(terms, k % 2 * spread + batch[k // 2, 2], gains[k])

        # Log-sum-exp per frame. Each mass lies in [1, N + 1], so a run of them shares one log.
        run = int(80 / math.log(top + 1))
        for side in range(len(both)):
            for first in range(0, count, run):
                peaks, masses = splat(0.0), splat(1.0)
                for t in range(first, min(first + run, count)):
                    own = side * spread + t * top * WIDTH
                    peak = others = splat(log_shares[t, top])
                    for k in range(top):
                        term = load(terms, own + k * WIDTH) + splat(log_shares[t, k])
                        store(terms, own + k * WIDTH, term)
                        peak = maximum(peak, term)
                    mass = exp(others - peak)
                    for k in range(top):
                        mass = mass + exp(load(terms, own + k * WIDTH) - peak)
                    peaks, masses = peaks + peak, masses * mass
                for speaker in range(WIDTH):
                    sums[both[side], speaker] += lane(peaks, speaker) + math.log(
                        lane(masses, speaker)
                    )
