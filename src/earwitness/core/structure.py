"""Settings and fitted objects as plain trees, which can be fingerprinted and stored."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, dataclass_transform

import msgspec
import numpy as np

from earwitness.core.spooling import Spooled

Count = Annotated[int, msgspec.Meta(ge=1)]
Natural = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


@dataclass_transform(frozen_default=True)
class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a recipe. Settings never change: ``fit`` returns a separate object."""


class Unstored:
    """Part of an object only while it is in memory: no file or fingerprint includes it."""


def as_tree(value: object, describe_array: Callable[[np.ndarray], object]) -> object:
    """Return ``value`` as JSON types, with each array replaced by its description."""
    if isinstance(value, np.ndarray | Spooled):
        return {"array": describe_array(np.asarray(value))}
    if isinstance(value, Unstored):
        return None
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [as_tree(item, describe_array) for item in value]
    if (fields := _fields(value)) is None:
        return value
    trees = {name: as_tree(field, describe_array) for name, field in fields.items()}
    return {"type": type(value).__name__, "fields": trees}


def parts_of[Part](value: object, kind: type[Part]) -> Iterator[Part]:
    """Yield everything of that type inside ``value``, outermost first."""
    if isinstance(value, kind):
        yield value
    for child in value if isinstance(value, tuple | list) else (_fields(value) or {}).values():
        yield from parts_of(child, kind)


def _fields(value: object) -> dict[str, object] | None:
    if isinstance(value, Settings):
        return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def from_tree(
    tree: Any, types: Mapping[str, Callable[..., Any]], read_array: Callable[[Any], np.ndarray]
) -> Any:
    """Undo ``as_tree``. Only the given types are ever constructed."""
    if isinstance(tree, list):
        return tuple(from_tree(item, types, read_array) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return read_array(tree["array"])
    fields = {name: from_tree(item, types, read_array) for name, item in tree["fields"].items()}
    return types[tree["type"]](**fields)


def array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]


def fingerprint(*values: object) -> str:
    """A name that is the same exactly when the values are."""
    return hashlib.sha256(msgspec.json.encode(as_tree(values, array_digest))).hexdigest()[:32]
