"""The main job on the example clips, through the installed command and with no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from frozen import FORMATS
from serving import example

OFFLINE = Path(__file__).parents[1] / "offline.py"
VOICES = ("cori", "john", "ljspeech")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def command(home, tmp_path):
    """Runs with almost no environment: libraries behave better where they see CI's variables."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    environment = kept | {"HOME": str(home), "EARWITNESS_STORE": str(tmp_path / "speakers.db")}
    environment |= {"PYTHONWARNINGS": "error::DeprecationWarning", "PYTHONUTF8": "1"}

    def command(*words, status=0):
        words = [sys.executable, OFFLINE, *words, "--json"]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (status, "")
        return json.loads(done.stdout)

    return command


def test_people_are_enrolled_verified_identified_and_forgotten(command):
    for voice in VOICES:
        assert command("enrol", voice, example(f"{voice}-1"))["clips"] == 1
    compared = command("compare", example("john-1"), example("john-2"))
    verified = command("verify", "john", example("john-2"))
    assert compared["same"] and verified["llr"] == pytest.approx(compared["llr"], abs=1e-4)
    assert not command("verify", "john", example("cori-2"), status=1)["same"]
    assert command("identify", example("cori-3"))["speaker"] == "cori"
    assert command("forget", "cori")["forgotten"]
    assert command("identify", example("cori-3"), status=1)["speaker"] is None


@pytest.mark.neural
def test_a_pretrained_network_leaves_no_device_identifier(command, home):
    model = ("--model", FORMATS / "version-1-neural.model", "--network", FORMATS / "version-1.onnx")
    assert command("compare", example("john-1"), example("john-2"), *model)["same"]
    assert not [path for path in home.rglob("*") if path.is_file() and path.suffix != ".zip"]
