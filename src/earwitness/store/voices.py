"""Checking that the clips of one enrolment are one voice."""

from collections.abc import Sequence

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.errors import DifferentVoiceError
from earwitness.methods.utterance import Utterance
from earwitness.model.enrolment import ClipSummary, Enrolment
from earwitness.model.model import Model
from earwitness.store.gallery import Block

_CLEARLY_DIFFERENT_LLR = -3.0  # twenty to one against
_MOST_WITNESSES = 15


def require_one_voice(
    model: Model, clips: Sequence[Utterance], summaries: Sequence[ClipSummary]
) -> None:
    """Refuse the clip that most of the others deny. Of two clips, either may be the odd one."""
    if len(clips) < 2:
        return
    llrs = _llrs(model, summaries, clips)
    np.fill_diagonal(llrs, np.nan)
    support = np.nanmedian(llrs, axis=0)
    if len(clips) > 2:
        _refuse_worst(support, clips, "the voice of the other clips")
    elif support.mean() < _CLEARLY_DIFFERENT_LLR:
        raise _refusal(clips, "these are clearly not the same voice")


def require_enrolled_voice(
    model: Model, clips: Sequence[Utterance], enrolled: Sequence[ClipSummary], name: str
) -> None:
    support = np.median(_llrs(model, enrolled, clips), axis=0)
    _refuse_worst(support, clips, f"the voice enrolled as '{name}'")


def _refuse_worst(support: Floats, clips: Sequence[Utterance], voice: str) -> None:
    if support.min() < _CLEARLY_DIFFERENT_LLR:
        raise _refusal([clips[int(support.argmin())]], f"this is clearly not {voice}")


def _refusal(clips: Sequence[Utterance], cause: str) -> DifferentVoiceError:
    names = tuple(clip.name for clip in clips)
    error = DifferentVoiceError(f"{' and '.join(names)}: {cause}. To enrol anyway, use --force.")
    error.clips = names
    return error


def _llrs(model: Model, witnesses: Sequence[ClipSummary], clips: Sequence[Utterance]) -> Floats:
    """(witnesses, clips), all in the widest branch that they share."""
    alone = [Enrolment.of(model.branches, [witness]) for witness in witnesses[:_MOST_WITNESSES]]
    sides = [enrolment.side for enrolment in alone]
    choice = model.choice(all(s.wideband for s in sides) and all(c.quality.wideband for c in clips))
    branch = model.branches[choice]
    block = Block.of(branch, sides, np.stack([e.voiceprints[choice] for e in alone]))
    found = (block.evidence(clip, branch.scorer.represent([clip])) for clip in clips)
    return np.stack([model.calibrator_of(branch).unbounded(e) for e in found], axis=1)
