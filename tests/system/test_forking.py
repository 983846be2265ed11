"""A server may load a model and answer once, and then fork its workers."""

import io
import os
import subprocess
import sys

import psutil
import pytest
import soundfile
from frozen import FORMATS, clip
from serving import example

import earwitness

SCRIPT = """
import gc, os, signal, sys, earwitness
path, model, network, known, test = sys.argv[1:]
gc.disable()  # so that the child inherits all the garbage
store = earwitness.Store(path, model=model, network=network or None)
store.enrol("john", known)
try:
    earwitness.Store(path).verify("john", test, longest=1)
except earwitness.InputError as error:
    refusal = error
llrs = [store.verify("john", test).llr]
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(120)
del refusal
gc.collect()
llrs.append(earwitness.load(model, network=network or None).compare(known, test).llr)
llrs += [opened.verify("john", test).llr for opened in (store, earwitness.Store(path))]
print(*llrs)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("model", "network"),
    [
        ("default", ""),
        pytest.param(
            FORMATS / "version-1-neural.model", FORMATS / "version-1.onnx", marks=pytest.mark.neural
        ),
    ],
    ids=["default", "neural"],
)
def test_a_forked_child_answers_as_its_parent_did(model, network, tmp_path):
    clips = [example("john-1"), example("john-2")]
    command = [sys.executable, "-c", SCRIPT, tmp_path / "store", model, network, *clips]
    done = subprocess.run(command, capture_output=True, text=True)
    # Python warns on stderr if the parent has any other thread, native ones included.
    assert (done.returncode, done.stderr) == (0, "")
    parent, *child = map(float, done.stdout.split())
    assert child == pytest.approx([parent] * 3, abs=1e-4)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG"])
def test_decoding_starts_no_thread(kind):
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    class Watched(io.BytesIO):
        def read(self, size=-1):
            seen.update(threads())
            return super().read(size)

    soundfile.write(file := io.BytesIO(), *clip("cori-3 long"), format=kind)
    seen, before = set(), threads()
    earwitness.read_audio(Watched(file.getvalue()))
    assert seen and seen <= before
