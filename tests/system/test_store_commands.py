"""The store's commands: what they print, and their exit status."""

import json
import os
import subprocess
import sys

import pytest

import earwitness


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_STORE", str(tmp_path / "speakers.db"))
    return tmp_path / "speakers.db"


def test_a_person_is_enrolled_verified_identified_and_forgotten(run, store, model_file, unseen):
    own, other = unseen / "v200-2.wav", unseen / "v203-0.wav"
    assert (
        run("enrol", "a", unseen / "v200-0.wav", "--model", model_file, "--json").json["clips"] == 1
    )
    assert run("enrol", "a", unseen / "v200-1.wav").refused("'a'", "--add")
    assert run("enroll", "a", unseen / "v200-1.wav", "--add").out.startswith("Enrolled a: 2 clips")
    assert [entry["speaker"] for entry in run("speakers", "--json").json] == ["a"]
    assert run("inspect", store, "--json").json["speakers"] == 1

    accepted, rejected = run("verify", "a", own), run("verify", "a", other, "--json")
    assert accepted.status == 0 and "support for the same speaker" in accepted.out
    assert rejected.status == 1 and json.loads(rejected.out)["same"] is False
    assert run("identify", own, "--json").json["speaker"] == "a"
    assert run("identify", other)[:1] == (1,)
    assert run("verify", "a", own, "--end", 0.3).refused("speech")
    assert run("verify", "a", own, "--model", "default").refused(store, "another")

    assert run("forget", "a").status == 0
    assert run("verify", "a", own).refused("'a'", "nobody")


def test_a_data_set_with_something_left_out_ends_with_status_2(run, store, model_file, unseen):
    run("enrol", "v201", unseen / "v201-0.wav", "--model", model_file)
    outcome = run("enrol", "--from", unseen, "--force")
    assert outcome.status == 2 and "left out: 'v201'" in outcome.err
    assert len(run("speakers", "--json").json) == 6
    assert run("enrol", "--from", unseen, "--force", "--replace").status == 0
    assert run("enrol", "name").refused("--from")


def test_a_store_decides_only_once_it_is_calibrated(run, store, background, dev, unseen):
    model = earwitness.train("gmm", background, settings={"ubm.components": 16})
    enrolment, test = unseen / "v200-0.wav", unseen / "v200-1.wav"
    model.save(file := store.with_name("plain.model"))
    run("enrol", "a", enrolment, "--model", file)
    open_elsewhere = earwitness.Store(store)
    assert not open_elsewhere.model.calibrated
    assert run("verify", "a", test).refused("not calibrated", "--store")

    assert run("calibrate", dev, "--store", store).status == 0
    expected = pytest.approx(model.calibrate(dev).compare(enrolment, test).llr, abs=1e-4)
    assert run("verify", "a", test, "--model", file, "--json").json["llr"] == expected
    assert open_elsewhere.verify("a", test).llr == expected


def test_status_1_is_kept_for_a_rejection(run, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "earwitness", "recipes"]
    closed = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (141, b"")
    monkeypatch.setattr(earwitness.Store, "verify", None)
    crashed = run("verify", "a", "a.wav")
    assert crashed.status == 70 and "Traceback" in crashed.err
