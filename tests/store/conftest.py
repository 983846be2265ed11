from pathlib import Path

import pytest

import earwitness

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def clip():
    return lambda voice, n: TESTS.parent / "examples" / f"synthetic-{voice}-{n}.flac"


@pytest.fixture(scope="session")
def small_model():
    return TESTS / "system" / "formats" / "version-1.model"


@pytest.fixture
def store(tmp_path, clip):
    with earwitness.Store(tmp_path / "speakers.db") as store:
        store.enrol("john", clip("john", 1))
        store.enrol("cori", [clip("cori", 1), clip("cori", 2)])
        yield store
