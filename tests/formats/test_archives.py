import contextlib
import io
import shutil
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.core.errors import InputError
from earwitness.formats.archives import read_arrays, write_arrays

RANDOM = np.random.default_rng(0)
MATRICES = {
    "007": RANDOM.normal(size=(40, 5)).astype("f4"),
    "one-row": RANDOM.normal(size=(1, 3)).astype("f4"),
    "empty": np.empty((0, 0), "f4"),
}
VECTORS = {"é": RANDOM.normal(size=7).astype("f4"), "b": np.array([1e-9], "f4")}


@pytest.fixture
def kaldi(tmp_path, monkeypatch):
    """Run one of Kaldi's programs in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        if not shutil.which(command.split()[0]):
            pytest.skip("needs Kaldi's programs on PATH")
        subprocess.run(command.split(), check=True, capture_output=True)

    return run


def assert_holds(path, expected, tolerance=0.0):
    found = dict(read_arrays(path))
    assert list(found) == list(expected)
    for key, array in found.items():
        assert array.size == expected[key].size
        if array.size:
            assert array.shape == expected[key].shape
            np.testing.assert_allclose(array, expected[key], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("out", "back"), [("a.npz", "a.npz"), ("a.ark", "a.ark"), ("a.ark", "a.scp")]
)
def test_what_is_written_reads_back(tmp_path, out, back):
    write_arrays((MATRICES | VECTORS).items(), tmp_path / out)
    assert_holds(tmp_path / back, MATRICES | VECTORS)


@pytest.mark.parametrize(
    ("program", "arrays"), [("copy-matrix", MATRICES), ("copy-vector", VECTORS)]
)
@pytest.mark.parametrize("mode", ["b", "t"])
def test_kaldi_reads_ours_and_we_read_kaldis(kaldi, program, arrays, mode):
    write_arrays(arrays.items(), "ours.ark")
    kaldi(f"{program} scp:ours.scp ark,scp,{mode}:theirs.ark,theirs.scp")
    for name in ("theirs.ark", "theirs.scp"):
        assert_holds(name, arrays, 1e-5 if mode == "t" else 0)


@pytest.mark.parametrize(("method", "token"), [(2, b"CM "), (3, b"CM2 "), (5, b"CM3 ")])
def test_compressed_matrices_come_out_as_in_kaldi(kaldi, tmp_path, method, token):
    write_arrays(MATRICES.items(), "ours.ark")
    kaldi(f"copy-feats --compress=true --compression-method={method} ark:ours.ark ark:small.ark")
    kaldi("copy-feats ark:small.ark ark:plain.ark")
    assert token in (tmp_path / "small.ark").read_bytes()
    assert_holds("small.ark", dict(read_arrays("plain.ark")), 2e-6)
    assert_holds("small.ark", MATRICES, 0.05)


def test_doubles_and_ranges_come_out_as_in_kaldi(kaldi, tmp_path):
    write_arrays([("m", MATRICES["007"])], "ours.ark")
    kaldi("compute-cmvn-stats ark:ours.ark ark:sums.ark")
    [(_, sums)] = read_arrays("sums.ark")
    assert sums.dtype == np.float64
    np.testing.assert_allclose(sums[0], [*MATRICES["007"].sum(axis=0), 40], atol=1e-5)
    (tmp_path / "cut.scp").write_text("a ours.ark:2[3:9]\nb ours.ark:2[0:1,2:4]\n")
    kaldi("copy-feats scp:cut.scp ark:cut.ark")
    assert_holds("cut.scp", dict(read_arrays("cut.ark")))


def test_hand_made_entries_are_read(saved):
    double = b"d \0BDV \4\2\0\0\0" + struct.pack("<2d", 0.1, 2)
    steps = b"c \0BCM3 " + struct.pack("<ffii", -1, 2, 1, 2) + b"\0\xff"
    text = b"v  [ 1 -2.5e0 ]\r\nm [\n  1 2 \n  3 4 ]\n"
    expected = {"d": [0.1, 2], "c": [[-1, 1]], "v": [1, -2.5], "m": [[1, 2], [3, 4]]}
    found = read_arrays(saved(double + steps + text, "vectors.txt"))
    assert {key: array.tolist() for key, array in found} == expected


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.scp", "x copy-feats ark:a ark:- |\n", "line 1: commands are never run"),
        ("a.scp", "\nx gone.ark:2\n", "line 2: no file 'gone.ark'"),
        ("a.scp", "x a.scp:3\n", "line 1: in .*no vector"),
        ("a.ark", b"x \0BFV \4\2\0\0\0\0\0\0\0", "entry 'x': the file is cut short"),
        ("a.ark", b"x \0BFM \4\xff\xff\xff\x7f\4\xff\xff\xff\x7f", "cut short"),
        ("a.ark", b"x \0B\4\1\0\0\0\4\1\0\0\0", "no vector or matrix of floats"),
        ("a.ark", b"x PKL\x80\x04", "no vector"),
        ("a.ark", "x [ 1 ]\nx [ 2 ]\n", "'x' occurs twice"),
        ("a.ark", "x [\n1 2\n3 ]\n", "differ in length"),
        ("a.npz", npz(x=np.array([{}])), "entry 'x': .*Pickles are never loaded"),
        ("a.npz", npz(x=np.ones(9))[:-9], "damaged"),
    ],
    ids=range(11),
)
def test_a_bad_archive_is_refused_with_its_entry(saved, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list(read_arrays(saved(content, name)))


SOUND = {
    "a.ark": b"v \0BFV \4\1\0\0\0abcd"
    + (b"c \0BCM " + struct.pack("<ffii", 0, 1, 2, 1) + bytes(range(10)))
    + b"t [\n 1 2\n 3 4 ]\n",
    "a.scp": b"v a.ark:2\nc a.ark:18[0:1,0:0]\n",
    "a.npz": npz(x=np.ones(2)),
}


@pytest.mark.parametrize("name", SOUND)
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.binary(max_size=2)), max_size=3))
def test_damage_raises_only_input_errors(tmp_path_factory, name, edits):
    folder, content = tmp_path_factory.getbasetemp(), bytearray(SOUND[name])
    for place, new in edits:
        content[place % len(content) : place % len(content) + 1] = new
    (folder / "a.ark").write_bytes(SOUND["a.ark"])
    (folder / name).write_bytes(content)
    with contextlib.suppress(InputError) if edits else contextlib.nullcontext():
        list(read_arrays(folder / name))
