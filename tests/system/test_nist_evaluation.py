"""An evaluation from a folder of two-channel SPHERE files and NIST's own lists."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from voices import speak

import earwitness

VOICES = range(300, 304)
# Each call has two of the voices, and the first two calls enrol them.
CALLS = {"ta": (300, 301), "tb": (302, 303), "xa": (301, 302), "xb": (303, 300)}
SIDES = [(call, "AB"[n], voice) for call, both in CALLS.items() for n, voice in enumerate(both)]
TRIALS = [(model, *side) for model in VOICES for side in SIDES[4:]]


@pytest.fixture(scope="module", params=["flat", "nested"])
def sre(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sre")
    for call, both in CALLS.items():
        path = folder / "data" / (call[0] if request.param == "nested" else "") / f"{call}.sph"
        path.parent.mkdir(parents=True, exist_ok=True)
        sides = np.stack([speak(voice, call[0] == "x", 4) for voice in both], axis=1)
        soundfile.write(path, sides, 16000, format="NIST")
    labels = ("nontarget", "target")
    lists = {
        "core.trn": [f"{voice} f {call}.sph:{side}" for call, side, voice in SIDES[:4]],
        "core-10sec.ndx": [f"{model} f {call}.sph:{side}" for model, call, side, _ in TRIALS],
        "key.csv": [f"{m},{call},{side.lower()},{labels[m == v]}" for m, call, side, v in TRIALS],
        "alize.lst": [f"{c}:{side} {' '.join(map(str, VOICES))}" for c, side, _ in SIDES[4:]],
    }
    for name, lines in lists.items():
        (folder / name).write_text("\r\n".join(lines))
    return folder


@pytest.fixture
def score(run, sre, model_file, tmp_path):
    def score(index, *more):
        lists = sre / index, "--enrolments", sre / "core.trn"
        return run(
            "score", sre / "data", *lists, "--model", model_file, "--out", tmp_path / "out", *more
        )

    return score


@pytest.mark.parametrize(
    ("index", "format", "start"),
    [("core-10sec.ndx", "nist06", "core n 10sec f 300 xb b "), ("alize.lst", "alize", "F 300 ")],
)
def test_each_side_is_scored_as_its_own_clip(
    score, run, sre, model_file, tmp_path, index, format, start
):
    assert score(index, "--format", format).status == 0
    [line] = [
        line
        for line in (tmp_path / "out").read_text().splitlines()
        if line.startswith(start) and "xb b" in line.lower().replace(":", " ")
    ]
    enrolment, test = (next(sre.rglob(f"{call}.sph")) for call in ("ta", "xb"))
    clips = earwitness.Clip(enrolment, channel="a"), earwitness.Clip(test, channel="b")
    compared = earwitness.load(model_file).compare(*clips)
    assert float(line.split()[-1]) == pytest.approx(compared.llr, abs=1e-5)
    assert bool({"t", "1"} & set(line.split())) == compared.same

    with_data = "--data", sre / "data", "--enrolments", sre / "core.trn"
    for more in ((), with_data):
        [result] = run(
            "evaluate", tmp_path / "out", "--trials", sre / "key.csv", *more, "--json"
        ).json
        assert (result["targets"], result["nontargets"]) == (4, 12)
        assert result["eer"] < 0.3
        assert result["intervals"]


def test_raw_scores_make_no_decisions(score, run, sre, tmp_path):
    assert score("core-10sec.ndx", "--raw", "--format", "nist06").refused("calibrated LLRs")
    assert score("core-10sec.ndx", "--raw").status == 0
    raw, fused = tmp_path / "out", tmp_path / "fused"
    fuse = "fuse", raw, "--out", fused, "--format", "nist10"
    fit = "--fit", raw, "--trials", sre / "key.csv"
    assert run(*fuse, "--gender", "f").refused("calibrated LLRs")
    assert run(*fuse, *fit).refused("--gender")
    assert run(*fuse, *fit, "--gender", "f", "--target-prior", 0.5, "--miss-cost", 1).status == 0
    rows = [line.split() for line in fused.read_text().splitlines()]
    assert {(row[6], float(row[7]) >= 0) for row in rows} == {("t", True), ("f", False)}


def test_python_reads_an_alize_list_and_writes_decisions(sre, model_file, tmp_path):
    model = earwitness.load(model_file)
    scores = model.score(sre / "data", sre / "alize.lst", enrolments=sre / "core.trn")
    earwitness.write_scores(scores, tmp_path / "out", "alize", genders="f")
    assert (tmp_path / "out").read_text().count("F 300 ") == 4


def test_a_training_list_trains_a_model(sre):
    settings = {"ubm.components": 4, "normalisation.kind": "none"}
    assert len(earwitness.train("gmm", sre / "core.trn", settings=settings).speakers) == 4


def test_a_folder_without_speakers_cannot_train_or_make_trials(run, tmp_path):
    (tmp_path / "x.sph").touch()
    assert run("train", "gmm", tmp_path, "--out", tmp_path / "m").refused("who speaks")
    assert run("trials", tmp_path, "--out", tmp_path / "t").refused("who speaks")
    assert run("enrol", "--from", tmp_path, "--store", tmp_path / "s").refused("who speaks")


@pytest.mark.parametrize("sre", ["nested"], indirect=True)
def test_the_manuals_commands_run(run, sre, background, dev, unseen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = {"data/train": background, "data/dev": dev, "data/eval": unseen, "sph": sre / "data"}
    for name, folder in folders.items():
        shutil.copytree(folder, name)
    for name, source in {
        "ndx/test.ndx": "alize.lst",
        "ndx/train.ndx": "core.trn",
        "train/core.trn": "core.trn",
        "trials/core-10sec.ndx": "core-10sec.ndx",
        "keys/core.csv": "key.csv",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(sre / source, name)
    page = (Path(__file__).parents[2] / "docs" / "kaldi-alize.md").read_text(encoding="utf-8")
    for line in re.findall("^earwitness (?!.*xvector)(.*)", page, re.MULTILINE):
        smaller = ["--set", "ubm.components=16"] * line.startswith("train")
        outcome = run(*line.split(), *smaller)
        assert outcome.status == 0, (line, outcome.err)
    assert len(earwitness.read_scores("core-10sec.txt")) == len(TRIALS)
