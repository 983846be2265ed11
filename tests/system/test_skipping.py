"""A bad recording stops a batch by name or, with skip_bad, is left out and listed."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import earwitness
from earwitness.core.errors import AudioError, UnsuitableDataError

SMALL = ("--set", "ubm.components=8", "--set", "excerpts={seconds=[3], whole=false}")


def spoiled(folder, tmp_path, garbled, silent):
    copy = shutil.copytree(folder, tmp_path / f"spoiled-{folder.name}")
    (copy / f"{garbled}.wav").write_text("not audio")
    soundfile.write(copy / f"{silent}.wav", np.zeros(96000), 16000)
    return copy


def pruned(folder, tmp_path, *names):
    """A copy whose lists never had those recordings."""
    copy = shutil.copytree(folder, tmp_path / f"pruned-{folder.name}")
    for listing in (copy / "wav.scp", copy / "utt2spk", copy / "trials"):
        lines = listing.read_text().splitlines(keepends=True)
        listing.write_text("".join(line for line in lines if not set(line.split()) & set(names)))
    return copy


def test_training_counts_the_bad_and_names_the_first(run, background, tmp_path):
    data = spoiled(background, tmp_path, "v3-1", "v9-0")
    outcome = run("train", "gmm", data, *SMALL, "--out", tmp_path / "model")
    assert outcome.refused("v3-1.wav", "2 of 32", "--skip-bad")


def test_training_without_the_bad_equals_training_on_lists_that_lack_them(
    run, background, unseen, tmp_path
):
    bad, held_out = ("v3-1", "v9-0"), ("v200-0", "v204-2")
    data = spoiled(background, tmp_path, *bad), "--calibrate", spoiled(unseen, tmp_path, *held_out)
    outcome = run("train", "gmm", *data, *SMALL, "--out", tmp_path / "a", "--skip-bad", "--json")
    listed = {(*r["segments"], r["error"]) for r in outcome.json["left_out"]["recordings"]}
    causes = ("bad_audio", "too_little_speech") * 2
    assert listed == set(zip((*bad, *held_out), causes, strict=True))
    assert all(outcome.err.count(f"{name}.wav") == 1 for name in (*bad, *held_out))
    data = pruned(background, tmp_path, *bad), "--calibrate", pruned(unseen, tmp_path, *held_out)
    assert run("train", "gmm", *data, *SMALL, "--out", tmp_path / "b").status == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_calibration_is_refused_when_too_few_speakers_remain(run, model_file, dev, tmp_path):
    data = shutil.copytree(dev, tmp_path / "data")
    for voice in range(102, 110):
        (data / f"v{voice}-0.wav").write_text("not audio")
    outcome = run("calibrate", data, "--model", model_file, "--out", tmp_path / "m", "--skip-bad")
    assert outcome.status == 2
    assert "at least 3 speakers" in outcome.err.splitlines()[-1]


def test_scoring_drops_and_lists_exactly_the_trials_of_bad_recordings(model_file, unseen, tmp_path):
    model, bad = earwitness.load(model_file), ("v200-1", "v204-2")
    data, clean = spoiled(unseen, tmp_path, *bad), pruned(unseen, tmp_path, *bad)
    with pytest.raises(AudioError, match=r"v200-1\.wav.*2 of 18"):
        model.score(data, data / "trials")
    with pytest.warns(earwitness.InputWarning) as warned:
        scores = model.score(data, data / "trials", skip_bad=True)

    def table(scores):
        rows = zip(scores.values, scores.trials.is_target, strict=True)
        return {scores.trials.ids(trial): row for trial, row in enumerate(rows)}

    assert table(scores) == table(model.score(clean, clean / "trials"))
    items = [item for w in warned if w.message.kind == "trials" for item in w.message.items]
    every = {tuple(line.split()[:2]) for line in (data / "trials").read_text().splitlines()}
    assert sorted((i["enrol"], i["test"]) for i in items) == sorted(every - set(table(scores)))


def test_a_model_is_enrolled_from_its_good_segments(model_file, unseen, tmp_path):
    model, data = earwitness.load(model_file), spoiled(unseen, tmp_path, "v200-1", "v204-2")
    (tmp_path / "trials").write_text("m v200-2\n")
    with pytest.warns(earwitness.InputWarning, match="v200-1"):
        scores = model.score(
            data, tmp_path / "trials", enrolments={"m": ["v200-1", "v200-0"]}, skip_bad=True
        )
    assert scores.values[0] == model.compare(data / "v200-0.wav", data / "v200-2.wav").llr
    refusal = pytest.raises(UnsuitableDataError, match="every trial")
    with refusal, pytest.warns(earwitness.InputWarning):
        model.score(data, tmp_path / "trials", enrolments={"m": ["v200-1"]}, skip_bad=True)


def test_a_bad_segment_does_not_cost_its_recording(model_file, unseen, tmp_path):
    rows = [
        f"{name},{unseen}/v200-0.wav,x,{start},{start + 2}"
        for name, start in [("a", 0), ("late", 60), ("b", 3)]
    ]
    (tmp_path / "data.csv").write_text("\n".join(["id,path,speaker,start,end", *rows]))
    model = earwitness.load(model_file)
    with pytest.warns(earwitness.InputWarning, match="'late'.*nothing at 62 s"):
        found = dict(model.extract(tmp_path / "data.csv", skip_bad=True))
    assert list(found) == ["a", "b"]


def test_a_data_set_of_nothing_but_bad_recordings_is_refused(unseen, tmp_path):
    data = earwitness.read_dataset(unseen)
    data = replace(data, items=tuple(replace(s, path=tmp_path / s.id) for s in data))
    refusal = pytest.raises(UnsuitableDataError, match="none of them")
    with refusal, pytest.warns(earwitness.InputWarning, match="no such file"):
        earwitness.train("gmm", data, skip_bad=True)


@pytest.mark.parametrize("command", ["train", "calibrate", "score", "extract", "trials"])
def test_every_command_refuses_missing_files_or_lists_them(
    command, run, model_file, unseen, tmp_path
):
    data = shutil.copytree(unseen, tmp_path / "data")
    for name in ("v200-1", "v204-2"):
        (data / f"{name}.wav").unlink()
    arguments = {
        "train": ("gmm", data, *SMALL),
        "calibrate": (data, "--model", model_file),
        "score": (data, data / "trials", "--model", model_file),
        "extract": (data, "--model", model_file),
        "trials": (data, "--enrol", 3),
    }[command]
    arguments = (command, *arguments, "--out", tmp_path / "out.npz")
    assert run(*arguments).refused("line 2", "v200-1.wav", "recordings: 2", "--skip-bad")
    reply = run(*arguments, "--skip-bad", "--json").json
    left_out = (reply[0] if command == "trials" else reply)["left_out"]
    assert sorted(item["segments"] for item in left_out["recordings"]) == [["v200-1"], ["v204-2"]]
    if command == "score":
        assert (reply["trials"], len(left_out["trials"])) == (16 * 15, 18 * 17 - 16 * 15)
    if command == "extract":
        assert reply["segments"] == len(np.load(tmp_path / "out.npz")) == 16
    if command == "trials":
        assert len(earwitness.read_dataset(tmp_path / "out.npz").speakers) == 6
