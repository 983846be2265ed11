"""What every scorer does, be it a method, a normalisation around one, or a fusion of several."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.trials import Pairs
from earwitness.kernels.products import chosen_products, inner_products
from earwitness.methods.utterance import Utterance
from earwitness.methods.vectors.contract import Vectoriser

type Speakers = Sequence[Sequence[Utterance]]
type Summary = tuple[Floats, ...]


class Scorer(Protocol):
    """A pair's score depends on its two sides alone, never on the rest of the batch.

    An enrolled speaker is one row of floats, a voiceprint, so that any scorer's speakers can be
    stored, stacked and split alike. Prepared models and tests are the scorer's own business.
    """

    @property
    def width(self) -> int:
        """The length of a voiceprint."""

    def enrol(self, speakers: Speakers) -> Floats:
        """Return float32 voiceprints (speakers, width), each from one or more utterances."""

    def summarise(self, utterance: Utterance) -> Summary:
        """All that enrolment needs of a clip, and no frames: an array for each system."""

    def merge(self, clips: Sequence[Summary], seconds: Sequence[float]) -> Floats:
        """Return the voiceprint (width,) of those clips, given the seconds of speech in each."""

    def prepare(self, voiceprints: Floats) -> Any:
        """Lay voiceprints out as models, once for any number of tests."""

    def represent(self, utterances: Sequence[Utterance]) -> Any:
        """Reduce utterances to tests, once for any number of models."""

    def score(self, models: Any, tests: Any, pairs: Pairs) -> Floats:
        """Return a float64 score for each pair."""


def score_all(scorer: Scorer, models: Any, model_count: int, tests: Any, test_count: int) -> Floats:
    """Return the whole matrix of scores, (models, tests)."""
    if isinstance(scorer, ByInnerProduct):
        return scorer.matrix(models, tests)
    pairs = Pairs.every(model_count, test_count)
    return scorer.score(models, tests, pairs).reshape(model_count, test_count)


def vectors_by_speaker(vectoriser: Vectoriser, speakers: Speakers) -> list[Floats]:
    vectors = vectoriser.vectors([utterance for group in speakers for utterance in group])
    return np.split(vectors, np.cumsum(list(map(len, speakers)))[:-1])


class FromVectors:
    """Half of a scorer whose voiceprints need only the vector of each clip."""

    vectoriser: Vectoriser

    def voiceprints(self, speakers: Sequence[Floats]) -> Floats:
        """Map each speaker's vectors (clips, dim) to a row."""
        raise NotImplementedError

    def enrol(self, speakers: Speakers) -> Floats:
        return self.voiceprints(vectors_by_speaker(self.vectoriser, speakers))

    def summarise(self, utterance: Utterance) -> Summary:
        return (self.vectoriser.vectors([utterance]),)

    def merge(self, clips: Sequence[Summary], seconds: Sequence[float]) -> Floats:
        return np.asarray(self.voiceprints([np.vstack([vectors for [vectors] in clips])])[0])


class ByInnerProduct:
    """Half of a scorer whose tests are rows too, and whose score is their inner product."""

    def prepare(self, voiceprints: Floats) -> Any:
        return np.ascontiguousarray(voiceprints)

    def score(self, models: Any, tests: Floats, pairs: Pairs) -> Floats:
        return chosen_products(models, tests, *pairs)

    def matrix(self, models: Any, tests: Floats) -> Floats:
        """Every pair's score, (models, tests)."""
        return inner_products(models, tests)
