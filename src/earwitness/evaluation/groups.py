"""Splitting trials by gender or by a column of the key."""

import numpy as np

from earwitness.core.errors import InputError, did_you_mean
from earwitness.core.segments import Segments
from earwitness.core.trials import Levels, Trials
from earwitness.evaluation.speakers import TrialSpeakers

_MAX_GROUPS = 100
_GENDER_GROUPS = ("female", "male", "cross-gender", "unknown")
_FEMALE, _MALE, _CROSS, _UNKNOWN = range(len(_GENDER_GROUPS))


def by_gender(speakers: TrialSpeakers, data: Segments) -> Levels | None:
    """Group the trials by the gender of both sides, if the data gives any."""
    given = {s.speaker: _FEMALE if s.gender == "f" else _MALE for s in data if s.gender}
    genders = np.array([given.get(name, _UNKNOWN) for name in speakers.names], dtype=np.int8)
    if (genders == _UNKNOWN).all():
        return None
    models, tests = genders[speakers.models], genders[speakers.tests]
    groups = np.where(models == tests, models, _CROSS)
    groups[(models == _UNKNOWN) | (tests == _UNKNOWN)] = _UNKNOWN
    return Levels(_GENDER_GROUPS, groups)


def by_column(trials: Trials, column: str) -> Levels:
    if column not in trials.conditions:
        hint = did_you_mean(column, trials.conditions)
        way_out = f"It has {', '.join(trials.conditions) or 'none'}."
        if column == "gender":
            way_out = "Give data that names the speakers' genders."
        raise InputError(f"{trials.name}: no condition column '{column}'{hint}. {way_out}")
    values, codes = trials.levels(column)
    if len(values) > _MAX_GROUPS:
        raise InputError(
            f"{trials.name}: column '{column}' has {len(values)} values, and a breakdown takes "
            f"at most {_MAX_GROUPS}. Merge them into ranges."
        )
    names, ranks = np.unique(values, return_inverse=True)
    return Levels(names.tolist(), ranks.astype(np.int8)[codes])
