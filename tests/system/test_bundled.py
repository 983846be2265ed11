"""The models that ship."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import earwitness
from earwitness.model.loading import model_path

EXAMPLES = Path(__file__).parents[2] / "examples"
VOICES = ("cori", "john", "ljspeech")


def example(voice, number, rate=16000):
    return soxr.resample(
        soundfile.read(EXAMPLES / f"synthetic-{voice}-{number}.flac")[0], 16000, rate
    ), rate


@pytest.fixture(scope="module")
def default():
    return earwitness.load()


def test_the_default_model_is_under_15_mb():
    assert model_path("default").stat().st_size < 15e6


@pytest.mark.parametrize("rates", [(16000, 16000), (8000, 8000), (44100, 8000)])
def test_the_default_model_tells_the_example_voices_apart(default, rates):
    for first, second in itertools.product(VOICES, repeat=2):
        result = default.compare(example(first, 1, rates[0]), example(second, 2, rates[1]))
        assert result.same == (first == second), (first, second, result.llr)


def test_the_branch_follows_the_real_bandwidth_not_the_sample_rate(default):
    call = example("john", 2, 8000)
    saved_wide = soxr.resample(call[0], 8000, 48000), 48000
    wide, narrow, disguised = (
        default.compare(example("john", 1), test).score
        for test in (example("john", 2), call, saved_wide)
    )
    assert abs(disguised - narrow) < 0.05 * abs(narrow)
    assert abs(disguised - narrow) < abs(wide - narrow) / 3


def test_level_offset_and_surrounding_silence_hardly_move_the_llr(default):
    enrolment, (samples, rate) = example("cori", 1), example("ljspeech", 2)
    clean = default.compare(enrolment, (samples, rate)).llr
    for changed in (samples / 300, samples + 0.2, np.pad(samples, 20 * rate)):
        assert default.compare(enrolment, (changed, rate)).llr == pytest.approx(clean, abs=0.5)


@pytest.mark.parametrize(
    ("name", "most"), [("default", 0.095), pytest.param("neural", 0.04, marks=pytest.mark.neural)]
)
def test_a_bundled_model_is_accurate_and_calibrated_on_real_speech(name, most, shared):
    network = shared / "models/campplus.onnx" if name == "neural" else None
    dev = shared / "corpus/dev"
    scores = earwitness.load(name, network=network).score(dev, dev / "trials/3s-3s")
    result = earwitness.evaluate(scores)
    assert result.eer < most
    assert result.cllr < result.min_cllr + 0.07
    assert result.roc.rates(result.costs.threshold)[1] < 0.015


def test_gmm_trains_and_scores_on_real_speech(shared):
    background, dev = earwitness.read_dataset(shared / "corpus/background"), shared / "corpus/dev"
    some = type(background)(background.items[::4])
    scores = earwitness.train("gmm", some).score(dev, dev / "trials/10s-10s")
    assert earwitness.evaluate(scores).eer < 0.075
