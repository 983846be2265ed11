"""Loops along time over tracks of shape (frames, dims)."""

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import kernel


@kernel
def leaky_integrate(tracks: Floats, pole: float) -> None:
    """y[t] = x[t] + pole·y[t − 1], in place."""
    for t in range(1, len(tracks)):
        for d in range(tracks.shape[1]):
            tracks[t, d] += pole * tracks[t - 1, d]


@kernel
def sliding_means(tracks: Floats, starts: Indices, window: int, out: Floats) -> None:
    """The mean of the window from each of ``starts``, which rise from 0 in steps of 0 or 1."""
    sums = np.zeros(tracks.shape[1])
    for t in range(window):
        for d in range(len(sums)):
            sums[d] += tracks[t, d]
    for t in range(len(out)):
        if t and starts[t] > starts[t - 1]:
            entering, leaving = tracks[starts[t] + window - 1], tracks[starts[t] - 1]
            for d in range(len(sums)):
                sums[d] += np.float64(entering[d]) - leaving[d]
        for d in range(len(sums)):
            out[t, d] = sums[d] * (1 / window)


@kernel
def doubled_ranks(tracks: Floats, starts: Indices, window: int, out: Indices) -> None:
    """2R − 1 for each value's rank R in the window from ``starts[t]``; ties share their mean."""
    for d in range(tracks.shape[1]):
        track = tracks[:, d].copy()
        for t in range(len(track)):
            value, others, count = track[t], track[starts[t] : starts[t] + window], np.int32(0)
            for i in range(len(others)):
                count = np.int32(count + (others[i] < value) + (others[i] <= value))
            out[t, d] = count
