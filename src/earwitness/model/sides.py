"""What calibration and the choice of a branch know about each side of a trial."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from earwitness.core.arrays import Floats
from earwitness.core.trials import Pairs
from earwitness.methods.frontend.quality import Quality
from earwitness.methods.scores.calibration import Evidence


class Side(NamedTuple):
    speech_seconds: float
    snr_db: float
    wideband: bool

    @classmethod
    def of(cls, clips: Sequence[Quality]) -> Self:
        return cls(
            sum(clip.speech_seconds for clip in clips),
            sum(clip.snr_db for clip in clips) / len(clips),
            all(clip.wideband for clip in clips),
        )


def evidence_of(
    scores: Floats, models: Sequence[Side] | Floats, tests: Sequence[Side], pairs: Pairs
) -> Evidence:
    """``models`` may be an array with a side in each row."""
    enrolled, enrolled_snr, enrolled_wide = np.transpose(models)
    tested, tested_snr, tested_wide = np.transpose(tests)
    snr_db = np.minimum(enrolled_snr[pairs.models], tested_snr[pairs.tests])
    mixed = enrolled_wide[pairs.models] != tested_wide[pairs.tests]
    return Evidence(scores, enrolled[pairs.models], tested[pairs.tests], snr_db, mixed)
