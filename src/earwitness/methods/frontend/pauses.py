"""Taking long pauses out of a clip, before anything is measured on it.

Left in, they would set the noise floor, the means and the variances, and a front end that keeps
every frame would model the room.
"""

from dataclasses import replace

import numpy as np

from earwitness.core.arrays import Floats, Indices, Mask
from earwitness.core.audio import Audio
from earwitness.core.spooling import blocks, joined
from earwitness.methods.frontend.loudness import FAINT, FRAME_SECONDS, Loudness, loudness
from earwitness.methods.frontend.spectra import FRAMES_PER_SECOND

# What counts as long, in frames. Read speech has shorter pauses, and models are trained with them.
_BETWEEN_SOUNDS = 256  # 8.2 s
_AT_AN_END = round(2.5 / FRAME_SECONDS)
_OF_NO_SIGNAL = round(0.96 / FRAME_SECONDS)

_NO_SIGNAL_DB = 120.0
_STEADY_DB = 8.0
_CLICK_FRAMES = 2
_FADE_FRAMES = 16
_SHORTEST_SOUND_SECONDS = 0.25


def without_long_pauses(audio: Audio) -> Audio:
    """``audio`` is at 8 or 16 kHz. Labelled audio stays whole, and so does one long pause."""
    if not len(spans := _spans(audio)):
        return audio

    def shortened() -> Audio:
        sounds = (audio.samples[a:b] for a, b in spans * (audio.rate // FRAMES_PER_SECOND))
        return replace(audio, samples=joined(part for sound in sounds for part in blocks(sound)))

    return audio.once("without long pauses", shortened)


def with_long_pauses(audio: Audio, marks: Mask) -> Mask:
    """Move marks on the 10 ms frames of ``without_long_pauses(audio)`` back to their own times."""
    if not len(spans := _spans(audio)):
        return marks
    moved = np.zeros(len(audio.samples) * FRAMES_PER_SECOND // audio.rate, bool)
    moved[np.concatenate([np.arange(a, b) for a, b in spans])[np.flatnonzero(marks)]] = True
    return moved


def _spans(audio: Audio) -> Indices:
    """The first and last-plus-one 10 ms frame of each stretch to keep, or none to keep it all."""
    if audio.speech is not None or audio.seconds <= _OF_NO_SIGNAL * FRAME_SECONDS:
        return np.empty((0, 2), int)
    return audio.once("sounds", lambda: _sounds(audio))


def _sounds(audio: Audio) -> Indices:
    measured = loudness(audio)
    if not (pauses := _long_pauses(measured)).any():
        return np.empty((0, 2), int)
    # Faint sound beside the speech is its breath and its room, where the pause is fainter still.
    sound, audible = ~pauses, measured.level > np.median(measured.level[pauses]) + _STEADY_DB
    for _ in range(_FADE_FRAMES):
        sound |= audible & (np.convolve(sound, np.ones(3), "same") > 0)
    edges = np.flatnonzero(np.diff(sound, prepend=False, append=False))
    times = FRAME_SECONDS * edges.reshape(-1, 2)
    times = times[times[:, 1] - times[:, 0] >= _SHORTEST_SOUND_SECONDS]
    return np.asarray(np.round(times * FRAMES_PER_SECOND), int)


def _long_pauses(measured: Loudness) -> Mask:
    """A pause is faint or steady throughout, but for clicks."""
    count, loudest = len(measured.level), measured.loudest
    near = np.arange(count)[:, None] + np.arange(-_CLICK_FRAMES, _CLICK_FRAMES + 1)
    level = np.sort(measured.level.take(near, mode="clip"))[:, _CLICK_FRAMES]

    def quiet(low: Floats, high: Floats) -> Mask:
        return np.asarray(high <= np.maximum(low + _STEADY_DB, loudest - FAINT))

    pauses = np.zeros(count, bool)
    for inwards, marks in ((level, pauses), (level[::-1], pauses[::-1])):
        opening = quiet(np.minimum.accumulate(inwards), np.maximum.accumulate(inwards))
        if (length := np.logical_and.accumulate(opening).sum()) >= _AT_AN_END:
            marks[:length] = True
    if count >= _BETWEEN_SOUNDS:
        low = high = level
        for shift in 1 << np.arange(_BETWEEN_SOUNDS.bit_length() - 1):  # each doubles the window
            low, high = (
                np.minimum(low[:-shift], low[shift:]),
                np.maximum(high[:-shift], high[shift:]),
            )
        if (starts := quiet(low, high)).any():
            pauses |= _covered(starts, _BETWEEN_SOUNDS)
    if (dead := measured.level < loudest - _NO_SIGNAL_DB).sum() >= _OF_NO_SIGNAL:
        counts = np.convolve(dead, np.ones(_OF_NO_SIGNAL), "valid")
        pauses |= _covered(counts == _OF_NO_SIGNAL, _OF_NO_SIGNAL)
    return pauses


def _covered(starts: Mask, length: int) -> Mask:
    """Mark ``length`` frames from each marked start."""
    return np.convolve(starts, np.ones(length)) > 0
