"""The questions whose answers a release leaves in system/formats. Never change one."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from serving import example

FORMATS = Path(__file__).parent / "system" / "formats"


@cache
def clip(description):
    """An example and what is done to it, such as "john-1 short 8000"."""
    name, *changes = description.split()
    samples, rate = soundfile.read(example(name))
    # Unlike a Generator's, this stream is the same in every NumPy release.
    noise = np.random.RandomState(0).standard_normal
    for change in changes:
        if change == "short":
            samples = samples[: 2 * rate]
        elif change == "long":
            samples = np.r_[samples, samples[::-1], samples / 2, -samples[rate:]]
        elif change == "paused":
            samples = np.insert(np.pad(samples, 3 * rate), 6 * rate, np.zeros(3 * rate // 4))
            samples = samples + 3e-4 * noise(len(samples))
        elif change == "noisy":
            samples = samples + 0.02 * noise(len(samples))
        else:
            samples, rate = soxr.resample(samples, rate, int(change)), int(change)
    return samples, rate


# Both branches and a mix of them, each with short, long, noisy and interrupted speech.
TESTS = [
    *("john-2", "cori-3", "ljspeech-1", "john-3 short", "cori-3 long", "john-2 noisy"),
    *("cori-3 paused", "john-3 44100", "john-2 8000", "cori-3 8000", "john-3 short 8000"),
    *("ljspeech-2 long 8000", "cori-3 noisy 8000", "john-2 paused 8000", "john-3 8000 48000"),
]
ENROLLED = {"john": ["john-1"], "cori": ["cori-1", "cori-2"], "ljspeech": ["ljspeech-3 8000"]}


def answers(decide):
    """The score and the LLR of ``decide(name, test)`` for everyone enrolled, on each test."""
    results = {f"{n}, {t}": decide(n, clip(t)) for n in ENROLLED for t in TESTS}
    return {trial: [result.score, result.llr] for trial, result in results.items()}


def answers_of_model(model):
    return answers(lambda name, test: model.compare(list(map(clip, ENROLLED[name])), test))
