"""What a release stored or shipped still gives the answers that the release gave."""

import json
import shutil
import zipfile

import pytest
from frozen import ENROLLED, FORMATS, answers, answers_of_model, clip

import earwitness
from earwitness.model.loading import model_path

# Processors differ in the last digits of float32 sums.
TOLERANCE = 0.005

KINDS = ["default", pytest.param("neural", marks=pytest.mark.neural)]


def assert_as_recorded(found, name):
    recorded = json.loads((FORMATS / f"{name}.json").read_text())
    assert found == {trial: pytest.approx(pair, abs=TOLERANCE) for trial, pair in recorded.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_1_gives_its_recorded_scores_and_llrs(kind):
    network = FORMATS / "version-1.onnx" if kind == "neural" else None
    model = earwitness.load(FORMATS / f"version-1-{kind}.model", network=network)
    assert_as_recorded(answers_of_model(model), f"version-1-{kind}")


def test_a_model_of_format_1_with_every_classical_method_gives_its_recorded_answer():
    result = earwitness.load(FORMATS / "version-1.model").compare(clip("john-1"), clip("john-2"))
    assert (result.score, result.llr) == pytest.approx((6.4938, 3.2398), abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_store_of_format_1_verifies_identifies_and_takes_more_clips(kind, tmp_path):
    store = earwitness.Store(shutil.copy(FORMATS / f"version-1-{kind}.db", tmp_path))
    assert_as_recorded(answers(store.verify), f"version-1-{kind}")
    assert store.identify(clip("cori-3")).speaker == "cori"
    store.enrol("john", clip("john-3"), add=True)
    for test in map(clip, ("john-2", "john-2 8000")):
        expected = store.model.compare([clip(*ENROLLED["john"]), clip("john-3")], test).score
        assert store.verify("john", test).score == pytest.approx(expected, abs=TOLERANCE)


def test_the_bundled_default_model_gives_its_recorded_answers():
    assert_as_recorded(answers_of_model(earwitness.load()), "bundled-default")


@pytest.mark.neural
def test_the_bundled_neural_model_gives_its_recorded_answers(shared):
    model = earwitness.load("neural", network=shared / "models/campplus.onnx")
    assert_as_recorded(answers_of_model(model), "bundled-neural")


def types_in(path):
    objects = []
    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("model.json"), object_hook=objects.append)
    return {fields["type"] for fields in objects if "type" in fields}


@pytest.mark.parametrize("name", ["default", "neural"])
def test_every_type_in_a_bundled_model_is_in_a_frozen_one(name):
    frozen = set().union(*map(types_in, FORMATS.glob("*.model")))
    assert {"Network", "CosineScorer"} <= types_in(model_path(name)) <= frozen
