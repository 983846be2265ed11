"""The store's own copy of its model, which keeps its answers the same in any later release."""

import hashlib
import io
import os
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earwitness.core.errors import StoreError
from earwitness.core.structure import fingerprint, parts_of
from earwitness.formats.files import read_errors
from earwitness.methods.network.pretrained import PretrainedFrontEnd
from earwitness.model.file import write_model
from earwitness.model.loading import load, model_path, opened_model
from earwitness.model.model import Model
from earwitness.model.onnx import HeldNetwork, NetworkSource, OnnxNetwork

type ModelSource = Model | str | os.PathLike[str]

# SQLite refuses a value of a gigabyte.
_PART_BYTES = 1 << 28


@dataclass(frozen=True, eq=False)
class Copy:
    """``digest`` names the stored bytes."""

    model: Model
    digest: str


@dataclass(frozen=True, eq=False)
class Wanted:
    """The model that the caller asked for, opened only when it is needed."""

    source: ModelSource
    network: NetworkSource | None

    @cached_property
    def model(self) -> Model:
        source = self.source
        return source if isinstance(source, Model) else load(source, network=self.network)

    def content(self) -> bytes:
        """A file goes in as it is: a compact one would grow if it were written again."""
        if isinstance(self.source, Model):
            return serialised(self.source)
        with read_errors(self.source):
            return model_path(self.source).read_bytes()


def serialised(model: Model) -> bytes:
    write_model(model, buffer := io.BytesIO())
    return buffer.getvalue()


def stored_digest(db: sqlite3.Connection) -> str:
    return str(db.execute("SELECT model FROM state").fetchone()[0])


def put_model(db: sqlite3.Connection, content: bytes) -> None:
    db.execute("UPDATE state SET model = ?, revision = revision + 1", (_digest(content),))
    _put(db, "model", content)


def put_first(db: sqlite3.Connection, wanted: Wanted) -> Copy:
    put_model(db, wanted.content())
    db.execute("UPDATE state SET origin = model")
    if frontend := next(parts_of(wanted.model, PretrainedFrontEnd), None):
        assert isinstance(frontend.embedder, OnnxNetwork)
        _put(db, "network", frontend.embedder.content())
    return Copy(wanted.model, stored_digest(db))


def read_copy(db: sqlite3.Connection, path: Path) -> Copy:
    content = _get(db, "network")
    network = HeldNetwork(f"{path} (its network)", content) if content else None
    model = opened_model(io.BytesIO(_get(db, "model")), f"{path} (its model)", network)
    return Copy(model, stored_digest(db))


def require_same(db: sqlite3.Connection, copy: Copy, wanted: Wanted, path: Path) -> None:
    """The model that a store was made with still names it after a new calibration."""
    if _digest(wanted.content()) in db.execute("SELECT origin, model FROM state").fetchone():
        return
    if fingerprint(copy.model) != fingerprint(wanted.model):
        asked = wanted.model.name if isinstance(wanted.source, Model) else wanted.source
        raise StoreError(
            f"{path}: this store keeps its own copy of the model it was made with "
            f"('{copy.model.name}'), and '{asked}' is another. Leave the model out, or enrol "
            "into a new store."
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _put(db: sqlite3.Connection, name: str, content: bytes) -> None:
    db.execute("DELETE FROM files WHERE name = ?", (name,))
    for part, start in enumerate(range(0, len(content), _PART_BYTES)):
        piece = memoryview(content)[start : start + _PART_BYTES]
        db.execute("INSERT INTO files VALUES (?, ?, ?)", (name, part, piece))


def _get(db: sqlite3.Connection, name: str) -> bytes:
    query = "SELECT CAST(content AS BLOB) FROM files WHERE name = ? ORDER BY part"
    return b"".join(piece for [piece] in db.execute(query, (name,)))
