"""Transactions on a store's file, together with the model that it holds."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earwitness.core.errors import StoreError
from earwitness.core.structure import fingerprint
from earwitness.model.model import Model
from earwitness.store import copy, database
from earwitness.store.copy import Copy, Wanted


class Access:
    """``wanted`` is the model for a new store. If the caller ``insists``, it must be the file's."""

    def __init__(self, path: Path, wanted: Wanted, *, insists: bool) -> None:
        self.path, self._wanted, self._insists = path, wanted, insists
        self._copy: Copy | None = None
        self._loading = threading.Lock()
        with self.reading() as db:
            if db and insists:
                self.model_in(db)

    def model(self) -> Model:
        with self.reading() as db:
            return self.model_in(db) if db else self._wanted.model

    def model_in(self, db: sqlite3.Connection) -> Model:
        """Another process may have recalibrated the store, or made it anew."""
        with self._loading:
            if not self._copy or self._copy.digest != copy.stored_digest(db):
                found = copy.read_copy(db, self.path)
                if self._insists:
                    copy.require_same(db, found, self._wanted, self.path)
                self._copy = found
            return self._copy.model

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """Yield None while there is no store."""
        if not self.path.exists():
            yield None
            return
        with database.transaction(self.path) as db:
            yield db if database.has_tables(db, self.path) else None

    @contextmanager
    def existing(self) -> Iterator[sqlite3.Connection]:
        with self.reading() as db:
            if db is None:
                raise StoreError(f"{self.path}: there is no store here yet. Enrol someone first.")
            yield db

    @contextmanager
    def writing(self, model: Model) -> Iterator[sqlite3.Connection]:
        """Make the store if need be. ``model`` is the one that the work so far was done with."""
        database.make_file(self.path)
        with database.transaction(self.path, write=True) as db:
            if not database.has_tables(db, self.path):
                database.make_tables(db)
                self._copy = copy.put_first(db, self._wanted)
            stored = self.model_in(db)
            if stored is not model and fingerprint(stored) != fingerprint(model):
                raise StoreError(f"{self.path}: its model has just been changed. Try again.")
            yield db
