"""Static coefficients, every 10 ms. Samples are on the int16 scale, where the floors are right."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.spooling import block_rows, blocks, filtered, joined, overlapping
from earwitness.methods.frontend.spectra import (
    FRAMES_PER_SECOND,
    Bands,
    Framing,
    filter_outputs,
    linear_bank,
    mel_bank,
)

type Band = tuple[float, float]

_FRAME_REACH = 3  # a frame's window spans under three steps


class Statics(NamedTuple):
    """``coefficients`` (frames, count) and ``log_energy`` (frames,)."""

    coefficients: Floats
    log_energy: Floats


@cache
def _cosines(filters: int, first: int, count: int) -> Floats:
    """Columns ``first`` onwards of the orthonormal DCT-II."""
    orders = np.arange(first, first + count)
    basis = np.cos(np.pi * np.outer(np.arange(filters) + 0.5, orders) / filters)
    return np.asarray(basis * np.sqrt(np.where(orders == 0, 1, 2) / filters), np.float32)


def floored_log(values: Floats) -> Floats:
    return np.log(np.maximum(values, 1))


def in_blocks(analyse: Callable[[Floats], Statics], samples: Floats, rate: int) -> Statics:
    """Analyse samples of any length, with the result of analysing them at once."""
    step, energies = rate // FRAMES_PER_SECOND, []

    def coefficients() -> Iterator[Floats]:
        for part, kept in overlapping(samples, block_rows(samples) // step, _FRAME_REACH, step):
            statics = analyse(part)
            energies.append(statics.log_energy[kept])
            yield statics.coefficients[kept]

    return Statics(joined(coefficients()), np.concatenate(energies))


def plain_log_energy(samples: Floats, rate: int) -> Floats:
    """The log energy of each 20 ms frame, with no emphasis or window."""
    step = rate // FRAMES_PER_SECOND
    parts = blocks(samples[: len(samples) // step * step], block_rows(samples) // step * step)
    halves = (part.reshape(-1, step) for part in parts)
    energy = np.concatenate([np.vecdot(half, half) for half in halves])
    return floored_log(energy[:-1] + energy[1:])


def lfcc(
    samples: Floats, rate: int, coefficients: int = 16, filters: int = 24, band: Band | None = None
) -> Statics:
    """Linear-frequency cepstra from c₁ on, as SPro computes them, over 20 ms."""
    length = rate // 50
    emphasised = np.array(samples, np.float32)
    emphasised[1:] -= np.float32(0.95) * emphasised[:-1]
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(length) / length)
    bank = linear_bank(rate, filters, *(band or (0, rate / 2)))
    framing = Framing(window, rate // FRAMES_PER_SECOND, fft_size=512)
    outputs, energy = filter_outputs(emphasised, framing, bank, power=False)
    return Statics(floored_log(outputs) @ _cosines(filters, 1, coefficients), floored_log(energy))


@cache
def _kaldi_framing(rate: int, window: str, emphasis: float) -> Framing:
    length = rate // 40
    shape = np.hanning(length) ** 0.85 if window == "povey" else np.hamming(length)
    fft_size = 1 << (length - 1).bit_length()
    return Framing(shape, rate // FRAMES_PER_SECOND, fft_size, emphasis, remove_dc=True)


def mel_energies(
    samples: Floats, rate: int, filters: int, band: Band | None, window: str, emphasis: float
) -> Bands:
    """Kaldi's mel filter outputs over 25 ms, with a "povey" or "hamming" window."""
    framing = _kaldi_framing(rate, window, emphasis)
    bank = mel_bank(rate, framing.fft_size, filters, *(band or (20, rate / 2)))
    return filter_outputs(samples, framing, bank)


def filter_bank(
    samples: Floats, rate: int, filters: int = 80, band: Band | None = None, window: str = "povey"
) -> Statics:
    """Log mel energies, as Kaldi computes them without dither."""
    outputs, energy = mel_energies(samples, rate, filters, band, window, emphasis=0.97)
    return Statics(np.log(np.maximum(outputs, np.finfo(np.float32).eps)), floored_log(energy))


def mfcc(
    samples: Floats, rate: int, coefficients: int = 20, filters: int = 24, band: Band | None = None
) -> Statics:
    """Mel cepstra from c₀ on: Kaldi's filter bank and an orthonormal DCT, with no lifter."""
    return cepstra_of(filter_bank(samples, rate, filters, band), coefficients)


def cepstra_of(bands: Statics, coefficients: int) -> Statics:
    cosines = _cosines(bands.coefficients.shape[1], 0, coefficients)
    return Statics(filtered(lambda part: part @ cosines, bands.coefficients), bands.log_energy)
