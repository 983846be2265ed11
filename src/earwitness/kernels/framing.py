"""The sample-by-sample work before the FFT."""

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.kernels.compiling import kernel


@kernel
def window_frames(
    samples: Floats, step: int, window: Floats, emphasis: float, dc: Floats, out: Floats
) -> None:
    """Fill the start of each row of ``out`` with a frame: less its ``dc``, emphasised, windowed.

    A frame's first sample is emphasised against itself, as in Kaldi.
    """
    factor = np.float32(emphasis)
    for t in range(len(out)):
        frame, row = samples[t * step : t * step + len(window)], out[t]
        shift = dc[t] * (np.float32(1) - factor)
        row[0] = (frame[0] - factor * frame[0] - shift) * window[0]
        for i in range(len(window) - 1):
            row[i + 1] = (frame[i + 1] - factor * frame[i] - shift) * window[i + 1]
