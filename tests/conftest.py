import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests load ONNX Runtime themselves


def pytest_runtest_setup(item):
    if item.get_closest_marker("neural") and not find_spec("onnxruntime"):
        pytest.skip("needs the neural extra, and so Python 3.14")


@pytest.fixture(scope="session")
def shared():
    """The corpus and public test files, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the corpus and test files in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests never read or fill the user's own cache or store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARWITNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("EARWITNESS_STORE", str(tmp_path_factory.mktemp("store") / "speakers.db"))
        yield
