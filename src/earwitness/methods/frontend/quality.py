"""Whether a clip holds usable speech, how much, and in what bandwidth.

A front end's detector is relative, so it finds "speech" in any noise. This check is the same for
every recipe, which also makes seconds of speech comparable between them.
"""

from dataclasses import dataclass

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.audio import Audio
from earwitness.core.errors import TooLittleSpeechError
from earwitness.methods.frontend.bandwidth import has_highs
from earwitness.methods.frontend.frontend import WIDEBAND_RATE, labelled, working_rate
from earwitness.methods.frontend.loudness import (
    DIGITAL_SILENCE,
    FAINT,
    FRAME_SECONDS,
    decibels,
    fine_spectra,
    loudness,
    percentile,
)
from earwitness.methods.frontend.pauses import without_long_pauses

DECISION_SECONDS = 0.5

_SHORTEST_SEGMENT_SECONDS = 0.05
_SHORTEST_FILE_SECONDS = 0.25
_SILENT_PEAK = 1e-6
_ABOVE_MAINS, _ABOVE_ANY_PITCH = 4, 22  # the bins at 125 and 690 Hz

# All in decibels.
_ABOVE_NOISE = 6.0
_LEAST_SPECTRAL_CHANGE = 2.35
_BESIDE_ONE_TONE, _BESIDE_TWO_TONES = -22.0, -12.0


@dataclass(frozen=True)
class Quality:
    """``speech_seconds`` is 0 for a steady sound: noise, hum, tones or a long pause.

    ``snr_db`` is how far the speech stands above the pauses, up to 40 dB.
    """

    seconds: float
    speech_seconds: float
    wideband: bool
    snr_db: float = FAINT


def assess(audio: Audio) -> Quality:
    """Measure a clip, or raise TooLittleSpeechError where there is nothing to measure."""

    def refusal(cause: str) -> TooLittleSpeechError:
        return TooLittleSpeechError(f"{audio.name}: {cause}.")

    if audio.seconds < _SHORTEST_SEGMENT_SECONDS:
        raise _too_short(audio.name, audio.seconds)
    heard = without_long_pauses(audio.resampled(working_rate(audio)))
    measured = loudness(heard)
    if measured.peak < _SILENT_PEAK:
        raise refusal("no speech: it is silent. Check the microphone and the channel")
    level, loudest = measured.level, measured.loudest
    noise = percentile(level[level > loudest - DIGITAL_SILENCE], 10)
    if audio.speech is None:
        speech = level > max(noise + _ABOVE_NOISE, loudest - FAINT)
    else:
        speech = labelled(audio.speech, (np.arange(len(level)) + 0.5) * FRAME_SECONDS)
    seconds = round(int(speech.sum()) * FRAME_SECONDS, 3)
    if not speech.any() and audio.speech is not None:
        raise refusal("no speech: none of its speech labels falls inside it")
    judged = speech if speech.any() else level >= np.median(level)
    spectra = fine_spectra(heard, judged)
    if seconds >= DECISION_SECONDS and (_is_steady(measured.voice[speech]) or _is_tones(spectra)):
        seconds = 0.0
    wideband = heard.rate == WIDEBAND_RATE and has_highs(measured, judged, spectra)
    snr_db = min(max(percentile(level[judged], 75) - noise, 0.0), FAINT)
    return Quality(audio.seconds, seconds, wideband, snr_db)


def require_speech(quality: Quality, name: str, seconds: float = 0.0) -> None:
    """Refuse a clip with no speech, or with less than ``seconds`` of it."""
    if quality.seconds < _SHORTEST_FILE_SECONDS:
        raise _too_short(name, quality.seconds)
    if quality.speech_seconds == 0:
        raise TooLittleSpeechError(
            f"{name}: no speech: it is a steady sound, such as noise, hum or a tone."
        )
    if quality.speech_seconds < seconds:
        raise TooLittleSpeechError(
            f"{name}: found {quality.speech_seconds:.2f} s of speech, and {seconds:g} s is needed. "
            "Record a longer clip."
        )


def _too_short(name: str, seconds: float) -> TooLittleSpeechError:
    return TooLittleSpeechError(
        f"{name}: too short: it lasts {seconds:.2f} s, and a decision needs "
        f"{DECISION_SECONDS} s of speech. Record a longer clip."
    )


def _is_steady(bands: Floats) -> bool:
    """Speech keeps changing the shape of its spectrum; a beep or a burst of noise does not."""
    shape = decibels(bands)
    shape = np.maximum(shape, shape.max(axis=1, keepdims=True) - FAINT)
    shape -= shape.mean(axis=1, keepdims=True)
    return bool(np.sqrt(shape.var(axis=0).mean()) < _LEAST_SPECTRAL_CHANGE)


def _is_tones(spectra: Floats) -> bool:
    """Dialling, ringing and sweeps do change, but sound only one or two frequencies at a time.

    A high voice comes near to that, but with its strongest harmonics low down.
    """
    bins = np.arange(_ABOVE_MAINS, spectra.shape[1])
    power = spectra[:, bins]
    total, high = decibels(power.sum(axis=1)), bins[power.argmax(axis=1)] >= _ABOVE_ANY_PITCH
    rests = []
    for _ in range(2):
        power[np.abs(bins - bins[power.argmax(axis=1), None]) <= 2] = 0
        rests.append(decibels(power.sum(axis=1)) - total)
    one, two = rests[0] < _BESIDE_ONE_TONE, high & (rests[1] < _BESIDE_TWO_TONES)
    return bool(one.mean() > 0.7 or two.mean() > 0.5)
