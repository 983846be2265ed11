"""Whatever happens to the compiled kernels on disk, the answer is the current source's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import earwitness

PROBE = """
from earwitness.kernels.compiling import kernel
from earwitness.kernels.lanes import exp, lane, splat

@kernel
def exponential(x):
    return lane(exp(splat(x)), 0)
"""
SCRIPT = """
from numba.core.event import install_recorder
from earwitness.kernels.probe import exponential

with install_recorder("numba:compile") as compiled:
    print(round(exponential(-1.0), 3), bool(compiled.buffer))
"""
COMPILED, LOADED = "0.368 True", "0.368 False"


class Installation:
    """A copy of the kernels, with a home and a temporary folder of its own."""

    def __init__(self, folder):
        self.folder, self.kernels = folder, folder / "earwitness" / "kernels"
        ignored = shutil.ignore_patterns("__pycache__", "bundled")
        shutil.copytree(Path(earwitness.__file__).parent, self.kernels.parent, ignore=ignored)
        (self.kernels / "probe.py").write_text(PROBE)
        (folder / "tmp").mkdir()

    def answer(self, before="", **variables):
        own = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(self.folder / "home"))
        own |= {"TMPDIR": str(self.folder / "tmp"), "NUMBA_CACHE_DIR": ""}
        done = subprocess.run(
            [sys.executable, "-B", "-c", before + SCRIPT],
            cwd=self.folder,
            env=os.environ | own | variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert not list((self.folder / "tmp").iterdir())
        return done.stdout.strip()

    @property
    def entry(self):
        [path] = self.folder.rglob("*.zip")
        return path


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_a_damaged_entry_is_made_again(installed):
    assert installed.answer() == COMPILED
    whole = installed.entry.read_bytes()
    code = whole.index(b"ELF") + 200
    for damaged in (b"", whole[:-99], whole[:code] + b"\xcc" * 64 + whole[code + 64 :]):
        installed.entry.write_bytes(damaged)
        assert installed.answer() == COMPILED
    assert installed.answer() == LOADED


def test_a_change_to_an_inlined_helper_replaces_the_entry(installed):
    assert installed.answer() == COMPILED
    lanes = installed.kernels / "lanes.py"
    lanes.write_text(lanes.read_text("utf-8").replace("splat(-60.0)", "splat(0.0)"), "utf-8")
    assert [installed.answer(), installed.answer()] == ["1.0 True", "1.0 False"]
    assert installed.entry.parent == installed.kernels / "__pycache__"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
@pytest.mark.parametrize("room", [0, 2000])
def test_a_full_disk_blocks_no_answer(installed, room):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert installed.answer(before=limit) == COMPILED
    assert [installed.answer(), installed.answer()] == [COMPILED, LOADED]


def test_a_read_only_installation_uses_the_home_folder_or_none(installed):
    for blocked in (installed.kernels / "__pycache__", installed.folder / "home"):
        blocked.touch()  # a file in a folder's place stops even root
    assert installed.answer() == COMPILED
    blocked.unlink()
    assert [installed.answer(), installed.answer()] == [COMPILED, LOADED]
    assert installed.entry.is_relative_to(blocked)


def test_numbas_variable_names_the_folder(installed):
    chosen = installed.folder / "chosen"
    assert [installed.answer(NUMBA_CACHE_DIR=str(chosen)) for _ in "12"] == [COMPILED, LOADED]
    assert installed.entry.is_relative_to(chosen)
