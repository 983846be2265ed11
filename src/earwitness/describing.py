"""Plain facts about a model, a store, or the speech in a clip."""

import os
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from earwitness.formats.files import is_database, read_errors
from earwitness.methods.frontend.quality import DECISION_SECONDS
from earwitness.methods.frontend.spectra import FRAMES_PER_SECOND
from earwitness.methods.utterance import Utterance
from earwitness.methods.vectors.external import ExternalFrontEnd
from earwitness.model.branch import Branch
from earwitness.model.clips import Clip, ClipSource
from earwitness.model.loading import bundled_models, load
from earwitness.model.model import Model
from earwitness.model.onnx import NetworkSource
from earwitness.store import Store


def inspect(
    target: Model | Store | ClipSource,
    *,
    model: Model | str = "default",
    network: NetworkSource | None = None,
) -> dict[str, Any]:
    """Describe a model, by object, name or path, a store, or a clip as ``model`` hears it."""
    path = target.source if isinstance(target, Clip) else target
    if isinstance(path, str | os.PathLike):
        with read_errors(path):
            is_store = is_database(path)
        if is_store:
            target = Store(path, network=network)
        elif path in bundled_models() or Path(path).suffix == ".model" or zipfile.is_zipfile(path):
            target = load(path, network=network)
    if isinstance(target, Store):
        return _store_facts(target)
    if isinstance(target, Model):
        return _model_facts(target)
    clip = target if isinstance(target, Clip) else Clip(target)
    return _clip_facts(clip, model if isinstance(model, Model) else load(model, network=network))


def _store_facts(store: Store) -> dict[str, Any]:
    speakers = store.speakers()
    return {
        "type": "store",
        "path": str(store.path),
        "speakers": len(speakers),
        "clips": sum(speaker.clips for speaker in speakers),
        "model": {key: fact for key, fact in _model_facts(store.model).items() if key != "recipe"},
    }


def _model_facts(model: Model) -> dict[str, Any]:
    recipe = msgspec.json.decode(model.recipe)
    return {
        "type": "model",
        "name": model.name,
        "description": recipe["description"],
        "calibrated": model.calibrated,
        "training_speakers": len(model.speakers),
        "systems": list(recipe["systems"]),
        "branches": [_branch_facts(branch) for branch in model.branches],
        "recipe": recipe,
    }


def _branch_facts(branch: Branch) -> dict[str, Any]:
    calibrator = branch.calibrator
    return {
        "needs_wideband": branch.wideband,
        "front_ends": [
            f"external vectors of {f.dims} values"
            if isinstance(f, ExternalFrontEnd)
            else f"{f.features} at {f.sample_rate} Hz, {f.low_hz:g} to {f.high_hz:g} Hz"
            for f in branch.frontends
        ],
        "voiceprint_values": branch.scorer.width,
        "llr_bounds": calibrator and [round(bound, 2) for bound in calibrator.bounds],
        "calibrated_speech_seconds": calibrator and calibrator.seconds,
    }


def _clip_facts(clip: Clip, model: Model) -> dict[str, Any]:
    audio = clip.read()
    quality = Utterance.of(audio).quality
    kept = model.branches[model.choice(quality.wideband)].frontends[0].speech(audio)
    edges = np.flatnonzero(np.diff(kept, prepend=False, append=False)) / FRAMES_PER_SECOND
    return {
        "type": "clip",
        "name": audio.name,
        "sample_rate": audio.rate,
        "bandwidth": "wideband" if quality.wideband else "narrowband",
        "seconds": round(audio.seconds, 3),
        "speech_seconds": quality.speech_seconds,
        "enough_for_a_decision": quality.speech_seconds >= DECISION_SECONDS,
        "kept_seconds": int(kept.sum()) / FRAMES_PER_SECOND,
        "kept": (edges + clip.start).round(2).reshape(-1, 2).tolist(),
    }
