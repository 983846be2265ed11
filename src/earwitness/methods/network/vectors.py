"""Our network as a representation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.methods.gmm.aligner import Features
from earwitness.methods.network.inference import Network
from earwitness.methods.utterance import Utterance


@dataclass(frozen=True, eq=False)
class NetworkVectors:
    features: Features
    network: Network

    def vectors(self, utterances: Sequence[Utterance]) -> Floats:
        return np.stack([u.once(self, partial(self._embedded, u)) for u in utterances])

    def _embedded(self, utterance: Utterance) -> Floats:
        return self.network.embed(self.features.of(utterance))
