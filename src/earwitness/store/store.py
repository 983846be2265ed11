"""Enrol people, then verify or identify a clip."""

import os
import sqlite3
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, Unpack

from earwitness.compute.runner import RunOptions, single_threaded_blas
from earwitness.core.costs import NIST_2006, Costs, check_rate
from earwitness.core.errors import (
    InputError,
    InputWarning,
    NameTakenError,
    StoreError,
    TooLargeError,
    UnknownSpeakerError,
)
from earwitness.core.structure import fingerprint
from earwitness.formats.datasets import DataSource
from earwitness.methods.utterance import Utterance
from earwitness.model.clips import ClipSource, clip_list
from earwitness.model.comparison import Comparison
from earwitness.model.enrolment import ClipSummary, Enrolment
from earwitness.model.model import Model
from earwitness.model.onnx import NetworkSource
from earwitness.store import copy, database, records
from earwitness.store.bulk import BulkEnrolment, enrol_dataset
from earwitness.store.copy import Copy, ModelSource, Wanted
from earwitness.store.gallery import Block, Gallery
from earwitness.store.identification import Identification, identified
from earwitness.store.names import checked_name
from earwitness.store.records import Row, Speaker
from earwitness.store.voices import require_enrolled_voice, require_one_voice

MOST_CLIPS = 1000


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
        self._wanted, self._insists = Wanted(model or "default", network), model is not None
        self._copy: Copy | None = None
        self._galleries: dict[bool, Gallery] = {}
        self._loading, self._arranging = threading.Lock(), threading.Lock()
        with self._reading() as db:
            if db and self._insists:
                self._model_in(db)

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
        with self._reading() as db:
            return self._model_in(db) if db else self._wanted.model

    def __contains__(self, name: str) -> bool:
        with self._reading() as db:
            return bool(db and records.find(db, checked_name(name)))

    def speakers(self) -> list[Speaker]:
        with self._reading() as db:
            rows = records.rows(db) if db else []
        return [row.speaker for row in sorted(rows, key=lambda row: row.name)]

    def create(self) -> None:
        """Make the file now, if there is none, without waiting for the first enrolment."""
        with self._writing(self.model):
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
        name, sources, model = checked_name(name), clip_list(clips, f"'{name}'"), self.model
        self.check_enrolment(name, len(sources), add, replace)
        with single_threaded_blas():
            return self.enrol_heard(model, name, model.heard(sources, **part), add, replace, force)

    def check_enrolment(self, name: str, clips: int, add: bool, replace: bool) -> None:
        """Refuse what can be refused before any audio is read."""
        with self._reading() as db:
            _check_change(records.find(db, name) if db else None, clips, add, replace)

    def enrol_heard(
        self,
        model: Model,
        name: str,
        clips: Sequence[Utterance],
        add: bool,
        replace: bool,
        force: bool,
    ) -> Speaker:
        """The slow work comes before the transaction, so that other writers hardly wait."""
        clips, summaries = _distinct(model, clips)
        if checked := model.calibrated and not force:
            require_one_voice(model, clips, summaries)
        with self._writing(model) as db:
            _check_change(old := records.find(db, name), len(clips), add, replace)
            kept = records.summaries(db, old.id) if old and add else []
            if checked and kept:
                require_enrolled_voice(model, clips, kept, name)
            new = [s for s, clip in zip(summaries, clips, strict=True) if _is_new(s, clip, kept)]
            if old:
                records.erase(db, old.id)
            return records.insert(db, name, Enrolment.of(model.branches, kept + new)).speaker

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
        _check_change(None, 0, add, replace)
        flags = {"add": add, "replace": replace, "force": force}
        return enrol_dataset(self, data, flags, jobs, progress)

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
        with self._reading() as db:
            self._enrolled(db, name)
        with single_threaded_blas():
            [test] = self._deciding_model().heard([clip], **part)
            with self._reading() as db:
                row = self._enrolled(db, name)
                assert db
                model = self._model_in(db)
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
            with self._arranging, self._existing() as db:
                model, stale = self._model_in(db), self._galleries.get(wideband, Gallery())
                gallery = self._galleries[wideband] = stale.refreshed(db, model, wideband=wideband)
            return identified(model, gallery, test, top, costs, false_accept_rate)

    def forget(self, name: str) -> None:
        """Erase a speaker, leaving no trace in the file."""
        with self._reading() as db:
            self._enrolled(db, name)
        with database.transaction(self.path, write=True) as db:
            records.erase(db, self._enrolled(db, name).id)

    def calibrate(self, data: DataSource, **options: Unpack[RunOptions]) -> None:
        """Refit the calibration on your own speakers, and keep the enrolments."""
        with self._existing() as db:
            model = self._model_in(db)
        content = copy.serialised(model.calibrate(data, **options))
        with self._writing(model) as db:
            copy.put_model(db, content)

    def _enrolled(self, db: sqlite3.Connection | None, name: str) -> Row:
        name = checked_name(name)
        if not db:
            raise UnknownSpeakerError(f"'{name}': nobody is enrolled yet in {self.path}.")
        if not (row := records.find(db, name)):
            raise UnknownSpeakerError(f"'{name}': nobody is enrolled under this name.")
        return row

    def _deciding_model(self) -> Model:
        with self._existing() as db:
            model = self._model_in(db)
        if not model.calibrated:
            raise StoreError(
                f"{self.path}: its model '{model.name}' is not calibrated, so it cannot decide. "
                "Run: earwitness calibrate DATA --store FILE"
            )
        return model

    def _model_in(self, db: sqlite3.Connection) -> Model:
        """Another process may have recalibrated the store, or made it anew."""
        with self._loading:
            if not self._copy or self._copy.digest != copy.stored_digest(db):
                found = copy.read_copy(db, self.path, self._wanted.network)
                if self._insists:
                    copy.require_same(db, found, self._wanted, self.path)
                self._copy, self._galleries = found, {}
            return self._copy.model

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """Yield None while there is no store."""
        if not self.path.exists():
            yield None
            return
        with database.transaction(self.path) as db:
            yield db if database.has_tables(db, self.path) else None

    @contextmanager
    def _existing(self) -> Iterator[sqlite3.Connection]:
        with self._reading() as db:
            if db is None:
                raise StoreError(f"{self.path}: there is no store here yet. Enrol someone first.")
            yield db

    @contextmanager
    def _writing(self, model: Model) -> Iterator[sqlite3.Connection]:
        """``model`` is the one that the work so far was done with."""
        database.make_file(self.path)
        with database.transaction(self.path, write=True) as db:
            if not database.has_tables(db, self.path):
                database.make_tables(db)
                self._copy = copy.put_first(db, self._wanted)
            stored = self._model_in(db)
            if stored is not model and fingerprint(stored) != fingerprint(model):
                raise StoreError(f"{self.path}: its model has just been changed. Try again.")
            yield db


def _check_change(old: Row | None, clips: int, add: bool, replace: bool) -> None:
    if add and replace:
        raise InputError("enrol: choose between adding clips and replacing them.")
    if old and not (add or replace):
        raise NameTakenError(
            f"'{old.name}': this name is already enrolled. Add to its clips (--add), "
            "or replace them (--replace)."
        )
    if clips + (old.clips if old and add else 0) > MOST_CLIPS:
        raise TooLargeError(f"enrol: a speaker may have up to {MOST_CLIPS:,} clips.")


def _distinct(
    model: Model, clips: Sequence[Utterance]
) -> tuple[list[Utterance], list[ClipSummary]]:
    distinct: list[Utterance] = []
    summaries: list[ClipSummary] = []
    for clip in clips:
        if _is_new(summary := ClipSummary.of(model.branches, clip), clip, summaries):
            distinct.append(clip)
            summaries.append(summary)
    return distinct, summaries


def _is_new(summary: ClipSummary, clip: Utterance, known: Sequence[ClipSummary]) -> bool:
    """The same audio twice would claim twice the speech, and overstate every LLR."""
    if repeated := any(map(summary.repeats, known)):
        message = f"{clip.name}: the same audio is enrolled already, and counts once."
        warnings.warn(message, InputWarning, stacklevel=2)
    return not repeated
