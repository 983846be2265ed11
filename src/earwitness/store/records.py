"""Speakers as rows of the store, written so that erasing one leaves nothing of them.

SQLite's secure_delete wipes a row where it lies, but not the copies left behind when a table's
pages were rearranged. So a page of padding pushes every voice onto overflow pages, which never
move, and the small table of names is written afresh after each deletion.
"""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np

from earwitness.core.arrays import Floats
from earwitness.methods.frontend.quality import Quality
from earwitness.model.enrolment import ClipSummary, Enrolment
from earwitness.model.sides import Side
from earwitness.store.database import PAGE_BYTES

_FLOAT = "<f4"
_BRANCHES = ("wide", "narrow")
_COLUMNS = "id, name, clips, speech_seconds, snr_db, wideband, updated"


@dataclass(frozen=True)
class Speaker:
    """``updated`` is the time of the last enrolment, in UTC and ISO 8601."""

    speaker: str
    clips: int
    speech_seconds: float
    bandwidth: str
    updated: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Row(NamedTuple):
    id: int
    name: str
    clips: int
    speech_seconds: float
    snr_db: float
    wideband: bool
    updated: str

    @property
    def side(self) -> Side:
        return Side(self.speech_seconds, self.snr_db, bool(self.wideband))

    @property
    def speaker(self) -> Speaker:
        bandwidth = "wideband" if self.wideband else "narrowband"
        seconds = round(self.speech_seconds, 3)
        return Speaker(self.name, self.clips, seconds, bandwidth, self.updated)


def find(db: sqlite3.Connection, name: str) -> Row | None:
    found = db.execute(f"SELECT {_COLUMNS} FROM speakers WHERE name = ?", (name,)).fetchone()
    return found and Row(*found)


def rows(db: sqlite3.Connection) -> list[Row]:
    """Everyone, in the order of their ids."""
    return list(map(Row._make, db.execute(f"SELECT {_COLUMNS} FROM speakers ORDER BY id")))


def revision(db: sqlite3.Connection) -> int:
    """A number that changes whenever any speaker does."""
    return int(db.execute("SELECT revision FROM state").fetchone()[0])


def voiceprints(db: sqlite3.Connection, ids: Sequence[int], branch: int, width: int) -> Floats:
    """Return (ids, width), for the model's first branch or its second."""
    query = f"SELECT {_BRANCHES[branch]} FROM voices WHERE id = ?"
    result = np.empty((len(ids), width), np.float32)
    for row, id_ in zip(result, ids, strict=True):
        content = _unsealed(db.execute(query, (id_,)).fetchone())
        if len(content) != row.nbytes:
            raise sqlite3.DatabaseError("a voiceprint of the wrong length")
        row[:] = np.frombuffer(content, _FLOAT)
    return result


def voiceprint_starts(
    db: sqlite3.Connection, ids: Sequence[int], branch: int, width: int
) -> Floats:
    """The first ``width`` values of each. They go unchecked, so they may rank but not decide."""
    parts = []
    for id_ in ids:
        with db.blobopen("voices", _BRANCHES[branch], id_, readonly=True) as blob:
            parts.append(blob.read(4 * width).ljust(4 * width, b"\0"))
    return np.frombuffer(b"".join(parts), _FLOAT).reshape(-1, width)


def summaries(db: sqlite3.Connection, id_: int) -> list[ClipSummary]:
    found = db.execute("SELECT clips FROM voices WHERE id = ?", (id_,)).fetchone()
    return [
        ClipSummary(Quality(*quality), tuple(tuple(_arrays(arrays)) for arrays in branches))
        for quality, branches in msgspec.msgpack.decode(_unsealed(found))
    ]


def insert(db: sqlite3.Connection, name: str, enrolment: Enrolment) -> Row:
    db.execute("UPDATE state SET last_id = last_id + 1, revision = revision + 1")
    [id_] = db.execute("SELECT last_id FROM state").fetchone()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    row = Row(id_, name, len(enrolment.clips), *enrolment.side, now)
    wide, narrow, *_ = *(_sealed(_bytes(v)) for v in enrolment.voiceprints), None
    clips = _sealed(msgspec.msgpack.encode([_packed(clip) for clip in enrolment.clips]))
    db.execute("INSERT INTO speakers VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    db.execute(
        "INSERT INTO voices VALUES (?, zeroblob(?), ?, ?, ?)",
        (id_, PAGE_BYTES, wide, narrow, clips),
    )
    return row


def erase(db: sqlite3.Connection, id_: int) -> None:
    db.execute("UPDATE state SET revision = revision + 1")
    db.execute("DELETE FROM voices WHERE id = ?", (id_,))
    others = [row for row in rows(db) if row.id != id_]
    db.execute("DELETE FROM speakers")
    db.executemany("INSERT INTO speakers VALUES (?, ?, ?, ?, ?, ?, ?)", others)


def _packed(clip: ClipSummary) -> object:
    quality = clip.quality
    return (
        (quality.seconds, quality.speech_seconds, quality.wideband, quality.snr_db),
        [[(array.shape, _bytes(array)) for array in arrays] for arrays in clip.branches],
    )


def _arrays(packed: Sequence[tuple[Sequence[int], bytes]]) -> Iterator[Floats]:
    return (np.frombuffer(content, _FLOAT).reshape(shape) for shape, content in packed)


def _bytes(array: Floats) -> bytes:
    return array.astype(_FLOAT).tobytes()


def _sealed(content: bytes) -> bytes:
    """SQLite has no checksums, and a rotten voiceprint would still give a score."""
    return content + zlib.crc32(content).to_bytes(4)


def _unsealed(found: tuple[object] | None) -> memoryview:
    stored = memoryview(found[0] if found and isinstance(found[0], bytes) else b"")
    if stored[-4:] != zlib.crc32(stored[:-4]).to_bytes(4):
        raise sqlite3.DatabaseError("a voice with the wrong checksum")
    return stored[:-4]
