"""A model's frames or vectors, for other tools to use."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from earwitness.compute.extraction import is_wideband, utterances_of
from earwitness.compute.runner import RunOptions, running
from earwitness.core.arrays import Floats
from earwitness.core.errors import ModelError
from earwitness.core.segments import Segments
from earwitness.core.structure import parts_of
from earwitness.core.work import shards
from earwitness.methods.gmm.aligner import Features
from earwitness.methods.utterance import Utterance
from earwitness.methods.vectors.transforms import Transformed

if TYPE_CHECKING:
    from earwitness.model.model import Model


def extracted(
    model: Model, data: Segments, vectors: bool | None, options: RunOptions
) -> Iterator[tuple[str, Floats]]:
    """Use the model's first system that has them, in the branch for the data's bandwidth."""
    with running(**options) as runner:
        branch = model.branches[model.choice(is_wideband(data.items, runner))]
        scorer = branch.scorer
        vectoriser = None if vectors is False else next(parts_of(scorer, Transformed), None)
        if vectors and not vectoriser:
            raise ModelError(f"{model.name}: this model scores frames, and makes no vectors.")
        features = next(parts_of(vectoriser or scorer, Features))
        utterances = utterances_of(data.items, (features.frontend,), runner, "Reading speech")

        def arrays(shard: Sequence[Utterance]) -> list[Floats]:
            return list(vectoriser.vectors(shard) if vectoriser else map(features.of, shard))

        results = runner.map(arrays, shards(utterances), "Extracting")
        ids = [segment.id for segment in data if segment not in runner.left_out]
        yield from zip(ids, (array for shard in results for array in shard), strict=True)
