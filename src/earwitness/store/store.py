"""Enrol people, then verify or identify a clip."""

import os
import sqlite3
import threading
from collections.abc import Sequence
from typing import Any, Self, Unpack

from earwitness.compute.runner import RunOptions, single_threaded_blas
from earwitness.core.costs import NIST_2006, Costs, check_rate
from earwitness.core.errors import (
    InputError,
    StoreError,
    UnknownSpeakerError,
)
from earwitness.formats.datasets import DataSource
from earwitness.model.clips import ClipSource, clip_list
from earwitness.model.comparison import Comparison
from earwitness.model.model import Model
from earwitness.model.onnx import NetworkSource
from earwitness.store import copy, database, records
from earwitness.store.access import Access
from earwitness.store.bulk import BulkEnrolment, enrol_dataset
from earwitness.store.copy import ModelSource, Wanted
from earwitness.store.enrolling import Enroller
from earwitness.store.gallery import Block, Gallery
from earwitness.store.identification import Identification, identified
from earwitness.store.names import checked_name
from earwitness.store.records import Row, Speaker


class Store:
    """Speakers in one file, which any number of threads and processes may share.

    ``path`` defaults to EARWITNESS_STORE, else to the user's data folder. The first enrolment
    makes the file, with a copy of ``model``; naming another model later is an error.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        model: ModelSource | None = None,
        network: NetworkSource | None = None,
    ) -> None:
        self.path = database.store_path(path)
        wanted = Wanted(model or "default", network)
        self._access = Access(self.path, wanted, insists=model is not None)
        self._galleries: dict[bool, Gallery] = {}
        self._arranging = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the memory that identification holds. The file is never left open."""
        self._galleries = {}

    @property
    def model(self) -> Model:
        """The store's own copy, or the model that it will take."""
        return self._access.model()

    def __contains__(self, name: str) -> bool:
        with self._access.reading() as db:
            return bool(db and records.find(db, checked_name(name)))

    def speakers(self) -> list[Speaker]:
        with self._access.reading() as db:
            rows = records.rows(db) if db else []
        return [row.speaker for row in sorted(rows, key=lambda row: row.name)]

    def create(self) -> None:
        """Make the file now, if there is none, without waiting for the first enrolment."""
        with self._access.writing(self.model):
            pass

    def enrol(
        self,
        name: str,
        clips: ClipSource | Sequence[ClipSource],
        *,
        add: bool = False,
        replace: bool = False,
        force: bool = False,
        **part: Any,
    ) -> Speaker:
        """Enrol a new name or, for one that exists, ``add`` to its clips or ``replace`` them.

        A clip that clearly is another voice is refused unless ``force``. Nothing changes unless
        every clip is accepted. ``part`` is as for ``Model.compare``.
        """
        name, sources = checked_name(name), clip_list(clips, f"'{name}'")
        enroller = Enroller(self._access, self.model, add, replace, force)
        enroller.check(name, len(sources))
        with single_threaded_blas():
            return enroller.enrol(name, enroller.model.heard(sources, **part))

    def enrol_from(
        self,
        data: DataSource,
        *,
        add: bool = False,
        replace: bool = False,
        force: bool = False,
        jobs: int | None = None,
        progress: bool = False,
    ) -> BulkEnrolment:
        """Enrol every speaker of a data set, going on past whatever has to be left out."""
        enroller = Enroller(self._access, self.model, add, replace, force)
        return enrol_dataset(enroller, data, jobs, progress)

    def verify(
        self,
        name: str,
        clip: ClipSource,
        *,
        costs: Costs = NIST_2006,
        false_accept_rate: float | None = None,
        **part: Any,
    ) -> Comparison:
        """Is this the person enrolled as ``name``? The answer is ``Model.compare``'s."""
        check_rate(false_accept_rate, costs)
        with self._access.reading() as db:
            self._enrolled(db, name)
        with single_threaded_blas():
            [test] = self._deciding_model().heard([clip], **part)
            with self._access.reading() as db:
                row = self._enrolled(db, name)
                assert db
                model = self._access.model_in(db)
                choice = model.choice(row.wideband and test.quality.wideband)
                block = Block.read(db, model, choice, [row])
            evidence = block.evidence(test, block.branch.scorer.represent([test]))
        return model.verdict(block.branch, evidence, costs, false_accept_rate)

    def identify(
        self,
        clip: ClipSource,
        *,
        top: int = 3,
        costs: Costs | None = None,
        false_accept_rate: float | None = None,
        **part: Any,
    ) -> Identification:
        """Rank the ``top`` candidates, and name the best unless it may well be a stranger.

        ``false_accept_rate`` is the share of strangers who may be named, however many are enrolled.
        The prior in ``costs`` is that the clip is any of the enrolled.
        """
        check_rate(false_accept_rate, costs or NIST_2006)
        if top < 1:
            raise InputError(f"top: {top} is not a number of candidates. Give 1 or more.")
        with single_threaded_blas():
            [test] = self._deciding_model().heard([clip], **part)
            wideband = test.quality.wideband
            with self._arranging, self._access.existing() as db:
                model, stale = self._access.model_in(db), self._galleries.get(wideband, Gallery())
                gallery = self._galleries[wideband] = stale.refreshed(db, model, wideband=wideband)
            enrolled, branches = len(gallery.names), {p.branch for p in gallery.parts.values()}
            tests = {branch: branch.scorer.represent([test]) for branch in branches}
            if enrolled and not gallery.blocks:
                with self._access.existing() as db:
                    gallery = gallery.shortlisted(db, model, tests, top, wideband=wideband)
            return identified(model, gallery, enrolled, test, tests, top, costs, false_accept_rate)

    def forget(self, name: str) -> None:
        """Erase a speaker, leaving no trace in the file."""
        with self._access.reading() as db:
            self._enrolled(db, name)
        with database.transaction(self.path, write=True) as db:
            records.erase(db, self._enrolled(db, name).id)

    def calibrate(self, data: DataSource, **options: Unpack[RunOptions]) -> None:
        """Refit the calibration on your own speakers, and keep the enrolments."""
        with self._access.existing() as db:
            model = self._access.model_in(db)
        content = copy.serialised(model.calibrate(data, **options))
        with self._access.writing(model) as db:
            copy.put_model(db, content)

    def _enrolled(self, db: sqlite3.Connection | None, name: str) -> Row:
        name = checked_name(name)
        if not db:
            raise UnknownSpeakerError(f"'{name}': nobody is enrolled yet in {self.path}.")
        if not (row := records.find(db, name)):
            raise UnknownSpeakerError(f"'{name}': nobody is enrolled under this name.")
        return row

    def _deciding_model(self) -> Model:
        with self._access.existing() as db:
            model = self._access.model_in(db)
        if not model.calibrated:
            raise StoreError(
                f"{self.path}: its model '{model.name}' is not calibrated, so it cannot decide. "
                "Run: earwitness calibrate DATA --store FILE"
            )
        return model
