"""Vectors that another toolkit made. Like a pretrained network's, each is a front end's frame."""

from functools import partial

import msgspec

from earwitness.core.arrays import Floats
from earwitness.core.audio import Audio
from earwitness.core.errors import UnsuitableDataError
from earwitness.core.structure import Settings, array_digest
from earwitness.methods.frontend.frontend import FrontEnd
from earwitness.methods.frontend.quality import Quality
from earwitness.methods.utterance import Utterance

# A vector does not say how much speech it came from. With all alike, no method can depend on it.
QUALITY = Quality(seconds=10.0, speech_seconds=10.0, wideband=True)


class ExternalFrontEnd(FrontEnd):
    dims: int = 0

    def frames(self, audio: Audio) -> Floats:
        raise UnsuitableDataError(
            f"{audio.name}: this model takes another toolkit's vectors, not audio. "
            "Score an .scp, .ark or .npz file of them."
        )


class External(Settings, tag_field="kind", tag="external"):
    def frontend(self, base: FrontEnd, dims: int) -> ExternalFrontEnd:
        return ExternalFrontEnd(**msgspec.structs.asdict(base), dims=dims)


def vector_utterance(name: str, vector: Floats) -> Utterance:
    return Utterance(name, QUALITY, partial(_as_frames, name, vector), array_digest(vector))


def _as_frames(name: str, vector: Floats, frontend: FrontEnd) -> Floats:
    if not isinstance(frontend, ExternalFrontEnd):
        raise UnsuitableDataError(
            f"{name}: this is a vector, where audio is needed. "
            "Train the 'external' recipe to score vectors."
        )
    if len(vector) != frontend.dims:
        raise UnsuitableDataError(
            f"{name}: it has {len(vector)} values, and the model was trained on {frontend.dims}."
        )
    return vector[None]
