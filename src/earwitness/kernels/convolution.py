"""A convolution, its bias and its ReLU in one pass, reading each patch where it lies."""

import numpy as np

from earwitness.core.arrays import Floats, Indices
from earwitness.kernels.compiling import kernel
from earwitness.kernels.lanes import (
    WIDE_REGISTERS,
    WIDTH,
    add_outer,
    aligned_empty,
    load_each,
    maximum,
    splat,
    splat_each,
    store,
    tile_of_zeros,
)

# A tile of sums is this many patches by this many outputs.
_PATCHES, _OUTPUTS = 6, (2 if WIDE_REGISTERS else 1) * WIDTH
_STARTS = tuple(range(0, _OUTPUTS, WIDTH))


def panels_of(weights: Floats, bias: Floats) -> Floats:
    """Lay (..., outputs) out as (panels, patch values and then the bias, a tile's outputs)."""
    rows = np.vstack([weights.reshape(-1, weights.shape[-1]), bias])
    rows = np.pad(rows, ((0, 0), (0, -len(bias) % _OUTPUTS))).reshape(len(rows), -1, _OUTPUTS)
    panels = aligned_empty(rows.shape[1], len(rows), _OUTPUTS)
    panels[:] = rows.swapaxes(0, 1)
    return panels


def convolve(inputs: Floats, starts: Indices, taps: int, step: int, panels: Floats) -> Floats:
    """Return (patches, outputs padded to whole panels), from C-ordered float32 ``inputs``.

    A patch is ``taps`` equal runs of values, ``step`` apart, from one of the flat ``starts``.
    """
    reach = (taps - 1) * step + (panels.shape[1] - 1) // taps
    if starts.min() < 0 or step < 0 or starts.max() + reach > inputs.size:
        raise ValueError("a patch lies outside the inputs")
    every = np.zeros(len(starts) + -len(starts) % _PATCHES, np.intp)
    every[: len(starts)] = starts
    out = aligned_empty(len(every), len(panels) * _OUTPUTS)
    _convolve(inputs, every, taps, step, panels, out)
    return out[: len(starts)]


@kernel
def _convolve(
    inputs: Floats, starts: Indices, taps: int, step: int, panels: Floats, out: Floats
) -> None:
    run = (panels.shape[1] - 1) // taps
    for panel in range(len(panels)):
        for first in range(0, len(starts), _PATCHES):
            s = starts[first:]
            patches = s[0], s[1], s[2], s[3], s[4], s[5]
            sums, at = tile_of_zeros(patches, _STARTS), panel * panels.shape[1] * _OUTPUTS
            for tap in range(taps):
                for k in range(tap * step, tap * step + run):
                    values = splat_each(inputs, patches, k)
                    sums = add_outer(sums, values, load_each(panels, _STARTS, at))
                    at += _OUTPUTS
            bias, corner = load_each(panels, _STARTS, at), first * out.shape[1] + panel * _OUTPUTS
            for patch in range(_PATCHES):
                for part in range(len(bias)):
                    value = maximum(splat(0.0), sums[patch * len(bias) + part] + bias[part])
                    store(out, corner + patch * out.shape[1] + part * WIDTH, value)
