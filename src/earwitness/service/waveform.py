"""A clip's outline, for the page to draw. Browsers cannot decode all that the library can."""

from typing import Any

import numpy as np

from earwitness.describing import inspect
from earwitness.model.clips import Clip
from earwitness.model.model import Model

_STEPS = 600


def outlined(clip: Clip, model: Model) -> dict[str, Any]:
    audio = clip.read()
    facts = inspect(Clip(audio, name=clip.name), model=model)
    parts = np.array_split(np.abs(audio.samples), min(_STEPS, len(audio.samples)))
    return {
        **facts,
        "kept": [[round(edge + clip.start, 2) for edge in span] for span in facts["kept"]],
        "peaks": [round(float(part.max()), 4) for part in parts],
    }
