"""Opening a model by name or path."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from earwitness.core.errors import FileAccessError, ModelError, did_you_mean
from earwitness.core.structure import parts_of
from earwitness.formats.files import read_errors
from earwitness.methods.catalogue import storable_types
from earwitness.methods.network.pretrained import PretrainedFrontEnd
from earwitness.model.branch import Branch
from earwitness.model.file import read_model
from earwitness.model.model import Model
from earwitness.model.onnx import HeldNetwork, NetworkSource, OnnxNetwork

_BUNDLED = Path(__file__).parent / "bundled"


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in _BUNDLED.glob("*.model")}


def model_path(model: str | os.PathLike[str]) -> Path:
    """A bundled model's name wins over a file of that name, which "./name" reaches."""
    bundled = bundled_models()
    if isinstance(model, str) and model in bundled:
        return bundled[model]
    if not Path(model).exists():
        raise FileAccessError(
            f"{model}: no such model file{did_you_mean(str(model), bundled)}. "
            f"The bundled models are: {', '.join(sorted(bundled))}."
        )
    return Path(model)


def load(
    model: str | os.PathLike[str] = "default", *, network: NetworkSource | None = None
) -> Model:
    """Open a bundled model by name, or a model file.

    A model built on a pretrained network takes it from the ONNX file ``network`` or, for CAM++,
    from the hub.
    """
    with read_errors(model), model_path(model).open("rb") as file:
        return opened_model(file, os.fspath(model), network)


def opened_model(file: BinaryIO, name: str, network: NetworkSource | HeldNetwork | None) -> Model:
    opened = cache(lambda: OnnxNetwork(network))

    def with_network(**fields: Any) -> PretrainedFrontEnd:
        opened().require(fields["signature"], name)
        fields["embedder"] = opened()
        return PretrainedFrontEnd(**fields)

    types: dict[str, Callable[..., Any]] = {
        "Model": Model,
        "Branch": Branch,
        "PretrainedFrontEnd": with_network,
    }
    loaded = read_model(file, name, {**storable_types(), **types})
    if not isinstance(loaded, Model):
        raise ModelError(f"{name}: not an earwitness model.")
    if network is not None and not any(parts_of(loaded, PretrainedFrontEnd)):
        raise ModelError(f"{name}: this model uses no pretrained network. Try --model neural.")
    return loaded
