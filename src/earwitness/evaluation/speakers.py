"""Who is on each side of every trial: what intervals and the gender breakdown need."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from earwitness.core.arrays import Indices, Mask
from earwitness.core.errors import InputWarning, ListError
from earwitness.core.segments import Segments
from earwitness.core.trials import Pairs, Trials
from earwitness.formats.enrolments import EnrolmentSource
from earwitness.formats.lookup import trial_segments
from earwitness.formats.pairs import pair_keys


@dataclass(frozen=True, eq=False)
class TrialSpeakers:
    """Each trial's two speakers, as indices of shape (trials,) into ``names``.

    The names are sorted, so any two lists on the same speakers get the same bootstrap draws.
    """

    names: tuple[str, ...]
    models: Indices
    tests: Indices

    @classmethod
    def of(cls, trials: Trials, of_models: Sequence[str], of_tests: Sequence[str]) -> Self:
        """Number the speakers, given one for each model id and each test id."""
        names, numbers = np.unique([*of_models, *of_tests], return_inverse=True)
        models, tests = np.split(numbers.astype(np.int32), [len(of_models)])
        return cls(tuple(names.tolist()), models[trials.pairs.models], tests[trials.pairs.tests])

    def subset(self, chosen: Mask) -> Self:
        return replace(self, models=self.models[chosen], tests=self.tests[chosen])


def trial_speakers(
    trials: Trials, is_target: Mask, data: Segments | None, enrolments: EnrolmentSource | None
) -> TrialSpeakers | None:
    """Take the speakers from the data where it names them, and else from the key."""
    if data is not None and data.names_speakers:
        speakers = named_speakers(trials, data, enrolments)
        if not (at_odds := is_target & (speakers.models != speakers.tests)).any():
            return speakers
        first = int(at_odds.argmax())
        a, b = speakers.names[speakers.models[first]], speakers.names[speakers.tests[first]]
        warnings.warn(
            f"{trials.place(first)}: this is a target trial, but {data.name} names two speakers, "
            f"{a!r} and {b!r}. Its speakers are not used.",
            InputWarning,
            stacklevel=3,
        )
    return linked_speakers(trials, is_target)


def named_speakers(
    trials: Trials, data: Segments, enrolments: EnrolmentSource | None = None
) -> TrialSpeakers:
    """Look the speakers up. A model id is a key of ``enrolments``, a segment or a speaker."""
    models, tests = trial_segments(data, trials, enrolments, data.speakers - data.by_id.keys())
    of_models = []
    for index, (model, segments) in enumerate(zip(trials.model_ids, models, strict=True)):
        found = sorted({segment.speaker for segment in segments} or {model})
        if len(found) > 1:
            raise ListError(
                f"{trials.first_place(trials.pairs.models, index)}: model '{model}' is enrolled "
                f"from {len(found)} speakers {found[:3]}, and it needs exactly one."
            )
        of_models += found
    return TrialSpeakers.of(trials, of_models, [segment.speaker for segment in tests])


def linked_speakers(trials: Trials, is_target: Mask) -> TrialSpeakers | None:
    """Infer speakers as the groups of ids that target trials join, if the key settles them.

    Taking one speaker for several would make intervals too narrow. So every id must have a
    target trial, and among groups that non-target trials connect (one gender's, say), each must
    meet every other, which proves them distinct.
    """
    ids = TrialSpeakers.of(trials, trials.model_ids, trials.test_ids)
    links = ids.subset(is_target)
    group = _components(links)
    _, first_id = np.unique(group, return_index=True)
    names = tuple(ids.names[index] for index in first_id)
    if len(np.unique(group[links.models])) < len(names):
        return None
    speakers = TrialSpeakers(names, group[ids.models], group[ids.tests])
    del ids  # as large as the list

    rivals = speakers.subset(~is_target)
    if (rivals.models == rivals.tests).any():
        return None
    sides = rivals.models, rivals.tests
    meetings = np.sort(pair_keys(Pairs(np.minimum(*sides), np.maximum(*sides)), len(names)))
    meetings = meetings[np.diff(meetings, prepend=-1) > 0]
    pools = np.bincount(_components(TrialSpeakers(names, *np.divmod(meetings, len(names)))))
    is_complete = pools.min() > 1 and len(meetings) == (pools * (pools - 1) // 2).sum()
    return speakers if is_complete else None


def _components(links: TrialSpeakers) -> Indices:
    """Label each name by the connected group that it belongs to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.ones(len(links.models), dtype=bool), (links.models, links.tests)
    graph = coo_array(edges, shape=(len(links.names),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int32)
