"""A trained system, ready to compare clips and score trial lists."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, Unpack

import msgspec
import numpy as np

from earwitness.compute.extraction import utterances_of
from earwitness.compute.runner import Runner, RunOptions, dataset_for, running, single_threaded_blas
from earwitness.compute.stages import keeping_vectors
from earwitness.core.arrays import Floats, Indices
from earwitness.core.costs import NIST_2006, Costs, check_rate
from earwitness.core.errors import BandwidthError, InputWarning, ModelError
from earwitness.core.segments import Segment
from earwitness.core.trials import Pairs, Scores
from earwitness.core.work import serial_map
from earwitness.formats.datasets import DataSource
from earwitness.formats.enrolments import EnrolmentSource, read_enrolments
from earwitness.formats.lookup import trial_segments
from earwitness.formats.output import replacing
from earwitness.formats.trials import TrialSource, read_trials
from earwitness.methods.background import speaker_code
from earwitness.methods.frontend.quality import DECISION_SECONDS
from earwitness.methods.scorers.contract import Speakers
from earwitness.methods.scores.calibration import Calibration, Calibrator, Evidence
from earwitness.methods.utterance import Utterance
from earwitness.model.branch import Branch
from earwitness.model.calibrating import (
    CalibrationSpeech,
    calibrated,
    calibration_speech,
    stale_branches,
)
from earwitness.model.clips import Clip, ClipSource, clip_list
from earwitness.model.comparison import Comparison
from earwitness.model.file import write_model
from earwitness.model.skipping import without

_SIMULATED_LINES = 16


@dataclass(frozen=True, eq=False)
class Model:
    """``branches`` run from wide to narrow, and a pair takes the first that both sides suit.

    ``recipe`` records the settings as JSON, for people to read; scoring does not need it.
    ``speakers`` holds a code for each training speaker.
    """

    name: str
    recipe: str
    branches: tuple[Branch, ...]
    speakers: Indices
    calibration: Calibration

    @property
    def calibrated(self) -> bool:
        return all(branch.calibrator for branch in self.branches)

    def compare(
        self,
        a: ClipSource | Sequence[ClipSource],
        b: ClipSource,
        *,
        costs: Costs = NIST_2006,
        false_accept_rate: float | None = None,
        **part: Any,
    ) -> Comparison:
        """Is ``b`` the speaker of ``a``, which may be a list of one speaker's clips?

        The threshold follows from ``costs``, or else lets ``false_accept_rate`` of impostors pass.
        ``channel``, ``start``, ``end`` and ``raw_format`` apply to every clip that is not a
        ``Clip`` with its own.
        """
        check_rate(false_accept_rate, costs)
        with single_threaded_blas():
            *enrolment, test = clips = self.heard([*clip_list(a, "compare"), b], **part)
            branch = self.branches[self.choice(all(clip.quality.wideband for clip in clips))]
            evidence = branch.evidence([enrolment], [test], Pairs.every(1, 1), serial_map)
        return self.verdict(branch, evidence, costs, false_accept_rate)

    def heard(self, clips: Sequence[ClipSource], **part: Any) -> list[Utterance]:
        """Read clips, and refuse any that this model cannot decide on."""
        utterances = [(c if isinstance(c, Clip) else Clip(c, **part)).utterance() for c in clips]
        if unsuited := self._unsuited(utterances):
            raise BandwidthError(
                f"{unsuited[0].name}: it has no sound above the telephone band, and the model "
                f"'{self.name}' needs wideband audio. Train with --set narrowband=true."
            )
        return utterances

    def choice(self, wideband: bool) -> int:
        """The branch for a pair that has sound above the telephone band on both sides, or not."""
        return 0 if wideband else len(self.branches) - 1

    def calibrator_of(self, branch: Branch) -> Calibrator:
        if branch.calibrator is None:
            raise ModelError(f"{self.name}: this model is not calibrated, so it cannot decide.")
        return branch.calibrator

    def verdict(
        self, branch: Branch, evidence: Evidence, costs: Costs, false_accept_rate: float | None
    ) -> Comparison:
        """Decide one trial."""
        score, enrolled, tested = (float(values[0]) for values in evidence[:3])
        if not self.calibrated:
            return Comparison(score, None, None, round(enrolled, 3), tested)
        calibrator = self.calibrator_of(branch)
        bound, threshold = calibrator.bounds[1], costs.threshold
        if false_accept_rate is not None:
            threshold = float(
                calibrator.bounded(np.array(calibrator.threshold_for(false_accept_rate)))
            )
            if false_accept_rate < np.exp(-bound):
                _warn(
                    f"{self.name}: its calibration data shows false-accept rates down to "
                    f"{np.exp(-bound):.1g}, so the threshold for {false_accept_rate:g} is an "
                    "extrapolation. Calibrate on more speakers."
                )
        elif threshold >= bound:
            _warn(
                f"{self.name}: its calibration data supports LLRs up to {bound:.2f}, so a "
                f"threshold of {threshold:.2f} accepts nobody. Calibrate on more speakers."
            )
        llr = float(calibrator.llrs(evidence)[0])
        return Comparison(score, llr, threshold, round(enrolled, 3), tested)

    def score(
        self,
        data: DataSource,
        trials: TrialSource,
        *,
        enrolments: EnrolmentSource | None = None,
        raw: bool = False,
        **options: Unpack[RunOptions],
    ) -> Scores:
        """Score every trial: as an LLR if the model is calibrated, unless ``raw``.

        ``enrolments`` maps a model id to several segment ids; other model ids are segment ids.
        """
        data, enrolments = dataset_for(data, options), read_enrolments(enrolments)
        trials = read_trials(trials, enrolments)
        models, tests = trial_segments(data, trials, enrolments)
        segments = list({s.id: s for group in (*models, tests) for s in group}.values())
        self.warn_of_training_speakers(segments, data.name)
        with running(**options) as runner:
            wide, narrow = self.branches[0].frontends, self.branches[-1].frontends
            utterances = utterances_of(segments, wide, runner, "Reading speech", if_narrow=narrow)
            self._warn_of_weak_audio(utterances, data.name)
            if runner.left_out:
                segments = [segment for segment in segments if segment not in runner.left_out]
                trials, models, tests = without(runner.left_out, trials, models, tests)
            by_id = {segment.id: u for segment, u in zip(segments, utterances, strict=True)}
            speakers = [[by_id[segment.id] for segment in group] for group in models]
            tested = [by_id[segment.id] for segment in tests]
            # A wideband segment needs the other branch's frames only if it meets a narrow one.
            choices, pairs = self._choices(speakers, tested, trials.pairs), trials.pairs
            met = [s for m in np.unique(pairs.models[choices > 0]) for s in models[m]]
            met += [tests[t] for t in np.unique(pairs.tests[choices > 0])]
            met = [s for s in dict.fromkeys(met) if by_id[s.id].quality.wideband]
            utterances_of(met, narrow, runner, "Reading for mixed pairs")
            values = np.empty(len(trials))
            for choice in np.unique(choices):
                branch = keeping_vectors(self.branches[choice], runner.cache)
                chosen = choices == choice
                own = pairs if chosen.all() else pairs.subset(chosen)
                compute = branch.llrs if self.calibrated and not raw else branch.scores
                values[chosen] = compute(speakers, tested, own, runner.map)
        return Scores(trials, values, self.name, self.calibrated and not raw)

    def calibrate(self, data: DataSource, **options: Unpack[RunOptions]) -> Self:
        """Return this model with its calibration fitted on your speakers, on their own channels."""
        data = dataset_for(data, options)
        with running(**options) as runner:
            speech = calibration_speech(data, runner)
            self.warn_of_training_speakers(speech.segments, data.name)
            settings = msgspec.structs.replace(self.calibration, copies=0)
            return self.recalibrated(speech, settings, runner)

    def recalibrated(
        self, speech: CalibrationSpeech, settings: Calibration, runner: Runner
    ) -> Self:
        """A branch for another bandwidth than the speech's keeps the calibration it has."""
        stale = stale_branches(self.branches, speech)

        def refitted(branch: Branch) -> Branch:
            # Clean speech cut down to 8 kHz is no stand-in for real lines.
            stands_in = branch is not stale[0] and not settings.copies
            own = (
                msgspec.structs.replace(settings, copies=_SIMULATED_LINES)
                if stands_in
                else settings
            )
            return calibrated(branch, speech.segments, own, runner)

        return replace(
            self, branches=tuple(refitted(b) if b in stale else b for b in self.branches)
        )

    def extract(
        self, data: DataSource, *, vectors: bool | None = None, **options: Unpack[RunOptions]
    ) -> Iterator[tuple[str, Floats]]:
        """Yield each segment's id with its vector or, if not ``vectors``, its speech frames.

        The default is vectors where the model has them.
        """
        from earwitness.model.extracting import extracted

        arrays = extracted(self, dataset_for(data, options), vectors, options)
        return ((name, np.asarray(array)) for name, array in arrays)

    def save(self, path: str | os.PathLike[str], *, compact: bool = False) -> None:
        """Write one file, atomically. ``compact`` rounds its large arrays to 16 or 8 bits."""
        with replacing(path) as draft, Path(draft).open("wb") as file:
            write_model(self, file, compact=compact)

    def warn_of_training_speakers(self, segments: Iterable[Segment], name: str) -> None:
        trained = set(self.speakers.tolist())
        seen = sorted(s for s in {s.speaker for s in segments} if speaker_code(s) in trained)
        if seen:
            _warn(
                f"{name}: {len(seen)} speaker id(s), such as '{seen[0]}', are also in the model's "
                "training data. If they are the same people, results will look too good."
            )

    def _unsuited(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        return [u for u in utterances if self.branches[-1].wideband and not u.quality.wideband]

    def _warn_of_weak_audio(self, utterances: Sequence[Utterance], name: str) -> None:
        if short := [u for u in utterances if u.quality.speech_seconds < DECISION_SECONDS]:
            _warn(
                f"{name}: {len(short)} segment(s) have under {DECISION_SECONDS} s of speech, too "
                f"little for a decision, such as {short[0].name}."
            )
        if narrow := self._unsuited(utterances):
            _warn(
                f"{name}: {len(narrow)} segment(s) have no sound above the telephone band, which "
                f"this wideband model is not made for, such as {narrow[0].name}."
            )

    def _choices(self, speakers: Speakers, tests: Sequence[Utterance], pairs: Pairs) -> Indices:
        """Each pair's branch."""
        wide_models = np.array([all(u.quality.wideband for u in group) for group in speakers])
        wide_tests = np.array([test.quality.wideband for test in tests])
        wide = wide_models[pairs.models] & wide_tests[pairs.tests]
        return np.where(wide, np.int8(self.choice(True)), np.int8(self.choice(False)))


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=4)
