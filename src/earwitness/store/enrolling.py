"""What an enrolment may change, and making the change."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from earwitness.core.errors import InputError, InputWarning, NameTakenError, TooLargeError
from earwitness.methods.utterance import Utterance
from earwitness.model.enrolment import ClipSummary, Enrolment
from earwitness.model.model import Model
from earwitness.store import records
from earwitness.store.access import Access
from earwitness.store.records import Row, Speaker
from earwitness.store.voices import require_enrolled_voice, require_one_voice

MOST_CLIPS = 1000


@dataclass(frozen=True, eq=False)
class Enroller:
    access: Access
    model: Model
    add: bool
    replace: bool
    force: bool

    def __post_init__(self) -> None:
        if self.add and self.replace:
            raise InputError("enrol: choose between adding clips and replacing them.")

    def check(self, name: str, clips: int) -> None:
        """Refuse what can be refused before any audio is read."""
        with self.access.reading() as db:
            self._check(name, records.find(db, name) if db else None, clips)

    def enrol(self, name: str, clips: Sequence[Utterance]) -> Speaker:
        """The slow work comes before the transaction, so that other writers hardly wait."""
        model = self.model
        clips, summaries = _distinct(model, clips)
        if checked := model.calibrated and not self.force:
            require_one_voice(model, clips, summaries)
        with self.access.writing(model) as db:
            self._check(name, old := records.find(db, name), len(clips))
            kept = records.summaries(db, old.id) if old and self.add else []
            if checked and kept:
                require_enrolled_voice(model, clips, kept, name)
            new = [s for s, clip in zip(summaries, clips, strict=True) if _is_new(s, clip, kept)]
            if old:
                records.erase(db, old.id)
            return records.insert(db, name, Enrolment.of(model.branches, kept + new)).speaker

    def _check(self, name: str, old: Row | None, clips: int) -> None:
        if old and not (self.add or self.replace):
            raise NameTakenError(
                f"'{name}': this name is already enrolled. Add to its clips (--add), "
                "or replace them (--replace)."
            )
        if clips + (old.clips if old and self.add else 0) > MOST_CLIPS:
            raise TooLargeError(f"'{name}': a speaker may have up to {MOST_CLIPS:,} clips.")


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
