"""Back ends on vectors that another toolkit made."""

import re
from pathlib import Path

import numpy as np
import pytest

import earwitness
from earwitness import metrics
from earwitness.formats.archives import read_arrays, write_arrays

pytestmark = pytest.mark.filterwarnings("ignore:.*fewer than 30 errors")

DIMS = 12
# Sessions differ most where speakers do not, which only a trained back end can know.
BETWEEN, WITHIN = np.repeat([1.0, 0.1], DIMS // 2), np.repeat([0.4, 3.0], DIMS // 2)


def write_vectors(folder, speakers, name="xvector.ark", dims=DIMS):
    folder.mkdir(parents=True, exist_ok=True)
    vectors = {}
    for speaker in speakers:
        random = np.random.default_rng(speaker)
        voice = 5 + BETWEEN * random.normal(size=DIMS)
        for take in range(4):
            vectors[f"s{speaker}-{take}"] = (voice + WITHIN * random.normal(size=DIMS))[:dims]
    write_arrays(vectors.items(), folder / name)
    who = {name: name.split("-")[0] for name in vectors}
    (folder / "utt2spk").write_text("".join(f"{a} {b}\n" for a, b in who.items()))
    trials = (f"{a} {b} {who[a] == who[b]}\n" for a in who for b in who if a < b)
    (folder / "trials").write_text("".join(trials))
    return folder / name


@pytest.fixture(scope="module")
def exp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kaldi") / "exp"
    for name, first in {"train": 0, "dev": 100, "eval": 200}.items():
        write_vectors(folder / name, range(first, first + 60))
    return folder


def scored(exp, calibrate=None, **settings):
    model = earwitness.train(
        "external", exp / "train/xvector.scp", calibrate=calibrate, settings=settings
    )
    return model.score(exp / "eval/xvector.ark", exp / "eval/trials")


def eer(scores):
    return metrics.eer(*(scores.values[scores.trials.is_target == each] for each in (True, False)))


def test_the_manuals_commands_give_calibrated_llrs(exp, run, monkeypatch):
    monkeypatch.chdir(exp.parent)
    page = (Path(__file__).parents[2] / "docs" / "kaldi-alize.md").read_text(encoding="utf-8")
    for line in re.findall("^earwitness (.*xvector.*)", page, re.MULTILINE):
        assert run(*line.split()).status == 0
    found = earwitness.evaluate("plda.scores", "exp/eval/trials", data="exp/eval/xvector.scp")
    assert found.eer < 0.12
    assert found.cllr < found.min_cllr + 0.05
    in_python = scored(exp, exp / "dev/xvector.scp").values
    np.testing.assert_allclose(earwitness.read_scores("plda.scores").values, in_python, atol=1e-5)
    assert "external vectors of 12 values" in run("inspect", "plda.model").out


def test_cosine_scores_are_the_cosines_of_the_centred_vectors(exp):
    plain = {"transforms.lda": "none", "transforms.centre": True, "normalisation.kind": "none"}
    scores = scored(exp, **plain, **{"scorer.kind": "cosine"})
    mean = np.mean([vector for _, vector in read_arrays(exp / "train/xvector.ark")], axis=0)
    centred = {name: vector - mean for name, vector in read_arrays(exp / "eval/xvector.ark")}
    for trial in (0, 999):
        a, b = (centred[name] for name in scores.trials.ids(trial))
        assert scores.values[trial] == pytest.approx(a @ b / np.sqrt(a @ a * (b @ b)), abs=1e-5)
    assert eer(scores) > 0.3


@pytest.mark.parametrize(("scorer", "normalisation"), [("cosine", "zt"), ("svm", "t")])
def test_other_back_ends_learn_what_to_ignore(exp, scorer, normalisation):
    settings = {"scorer.kind": scorer, "normalisation.kind": normalisation}
    assert eer(scored(exp, **settings, **{"transforms.lda.rank": DIMS // 2})) < 0.2


@pytest.fixture(scope="module")
def model(exp):
    earwitness.train("external", exp / "train/xvector.scp").save(exp / "model")
    return exp / "model"


def test_scoring_needs_no_speakers_and_takes_enrolments(model, tmp_path):
    archive = write_vectors(tmp_path, speakers := range(300, 380), "vectors.npz")
    (tmp_path / "utt2spk").unlink()
    lines = (f"m{a} s{b}-3 {a == b}\n" for a in speakers for b in speakers)
    (trials := tmp_path / "trials").write_text("".join(lines))

    def error_rate(takes):
        enrolments = {f"m{a}": [f"s{a}-{take}" for take in range(takes)] for a in speakers}
        return eer(earwitness.load(model).score(archive, trials, enrolments=enrolments))

    assert error_rate(3) < error_rate(1) < 0.15
    with pytest.raises(earwitness.InputError, match="utt2spk beside it"):
        earwitness.train("external", archive)


def test_vectors_and_audio_are_never_taken_for_each_other(run, exp, model, unseen, tmp_path):
    vectors, out = exp / "eval/xvector.scp", ("--out", tmp_path / "out")
    short, clip = write_vectors(tmp_path, [300, 301], dims=5), unseen / "v200-0.wav"
    assert run("train", "gmm", vectors, *out).refused("audio is needed")
    assert run("train", "external", unseen, *out).refused(".scp, .ark or .npz")
    assert run("score", vectors, exp / "eval/trials", *out).refused("audio is needed")
    assert run("score", unseen, unseen / "trials", "--model", model, *out).refused("not audio")
    assert run("compare", clip, clip, "--model", model).refused("not audio")
    assert run("score", short, tmp_path / "trials", "--model", model, *out).refused("5 values", 12)
    assert run("trials", vectors, *out).refused("not from vectors")
    archive = "--out", exp / "eval/xvector.ark"
    assert run("score", vectors, exp / "eval/trials", "--model", model, *archive).refused("inputs")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 2)), "one vector for each id"),
        (np.array(["a", "b"]), "one vector for each id"),
        (np.ones(3), "3 values"),
        (np.zeros(2), "all zeros"),
        (np.array([1, np.nan]), "NaN"),
    ],
)
def test_an_unusable_vector_is_named(tmp_path, array, message):
    write_arrays([("good", np.ones((1, 2))), ("bad", array)], tmp_path / "v.npz")
    with pytest.raises(earwitness.InputError, match=f"entry 'bad': .*{message}"):
        earwitness.read_dataset(tmp_path / "v.npz")
