"""What remains of a trial list once bad recordings are left out."""

import warnings
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import compress

import numpy as np

from earwitness.compute.bad_recordings import LeftOutWarning
from earwitness.core.arrays import Indices
from earwitness.core.errors import UnsuitableDataError
from earwitness.core.segments import Segment
from earwitness.core.trials import Conditions, Levels, Pairs, Trials


def without(
    left_out: Set[Segment],
    trials: Trials,
    models: Sequence[Sequence[Segment]],
    tests: Sequence[Segment],
) -> tuple[Trials, list[list[Segment]], list[Segment]]:
    """Return the trials that can still be scored, with their models' segments and their tests.

    A model is enrolled from the segments that it has left.
    """
    groups = [[segment for segment in group if segment not in left_out] for group in models]
    has_model = np.array([bool(group) for group in groups])
    has_test = np.array([test not in left_out for test in tests])
    pairs = trials.pairs
    modelled, tested = has_model[pairs.models], has_test[pairs.tests]
    _warn(trials, np.flatnonzero(~modelled), pairs.models, "model", trials.model_ids)
    _warn(trials, np.flatnonzero(modelled & ~tested), pairs.tests, "test", trials.test_ids)
    if not (kept := modelled & tested).any():
        raise UnsuitableDataError(f"{trials.name}: every trial has a bad recording on one side.")
    levels = {title: trials.levels(title) for title in trials.conditions}
    remaining = replace(
        trials,
        model_ids=tuple(compress(trials.model_ids, has_model)),
        test_ids=tuple(compress(trials.test_ids, has_test)),
        pairs=Pairs(
            (has_model.cumsum() - 1)[pairs.models[kept]], (has_test.cumsum() - 1)[pairs.tests[kept]]
        ),
        is_target=None if trials.is_target is None else trials.is_target[kept],
        conditions=Conditions(
            {title: Levels(names, codes[kept]) for title, (names, codes) in levels.items()}
        ),
        lines=None if trials.lines is None else trials.lines[kept],
    )
    return remaining, list(compress(groups, has_model)), list(compress(tests, has_test))


def _warn(trials: Trials, dropped: Indices, side: Indices, role: str, ids: Sequence[str]) -> None:
    by_id: dict[str, list[int]] = {}
    for trial in dropped.tolist():
        by_id.setdefault(ids[side[trial]], []).append(trial)
    for name, own in by_id.items():
        items = [dict(zip(("enrol", "test"), trials.ids(trial), strict=True)) for trial in own]
        message = f"{trials.name}: left out {len(own):,} trial(s) of the {role} '{name}'."
        warnings.warn(LeftOutWarning(message, "trials", items), stacklevel=5)
