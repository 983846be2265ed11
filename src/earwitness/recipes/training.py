"""From a recipe and background speech to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import msgspec
import numpy as np

from earwitness.compute.extraction import is_wideband
from earwitness.compute.runner import Runner, RunOptions, dataset_for, running
from earwitness.core.errors import RecipeError, UnsuitableDataError
from earwitness.core.extras import require_extra
from earwitness.core.segments import Segments
from earwitness.formats.datasets import DataSource
from earwitness.methods.augment.edits import Excerpts
from earwitness.methods.augment.plan import Augmentation
from earwitness.methods.background import speaker_code
from earwitness.methods.frontend.frontend import NARROWBAND_RATE, WIDEBAND_RATE
from earwitness.methods.network.pretrained import Pretrained
from earwitness.methods.network.settings import NetworkTraining
from earwitness.methods.vectors.external import External
from earwitness.model.branch import Branch
from earwitness.model.calibrating import calibration_speech
from earwitness.model.model import Model
from earwitness.model.onnx import NetworkSource, OnnxNetwork
from earwitness.recipes.backgrounds import Backgrounds, data_names
from earwitness.recipes.checking import at_rate
from earwitness.recipes.fitting import SystemFitter
from earwitness.recipes.reading import RecipeSource, read_recipe
from earwitness.recipes.schema import Recipe, System


def train(
    recipe: RecipeSource,
    background: DataSource,
    *,
    calibrate: DataSource | None = None,
    settings: Mapping[str, Any] | None = None,
    network: NetworkSource | None = None,
    **options: Unpack[RunOptions],
) -> Model:
    """Fit a built-in recipe or a TOML file, after checking it and every list.

    ``settings`` overrides dotted keys: ``{"ubm.components": 256}``. Without ``calibrate``, a data
    set of other speakers, the model gives scores but no likelihood ratios. ``network`` is the ONNX
    file for a recipe with pretrained vectors, in place of CAM++ from the hub.
    """
    plan, name = read_recipe(recipe, settings), Path(recipe).stem
    if plan.fusion.kind == "logistic" and len(plan.systems) > 1 and calibrate is None:
        raise RecipeError(f"{recipe}: logistic fusion learns its weights from --calibrate data.")
    names = {name for system in plan.systems.values() for name in data_names(system)}
    data = {name: dataset_for(background if name is None else name, options) for name in names}
    speakers = {
        speaker_code(speaker) for segments in data.values() for speaker in segments.speakers
    }
    model = Model(name, _record(plan), (), np.array(sorted(speakers), np.int64), plan.calibration)
    held_out = None if calibrate is None else dataset_for(calibrate, options)
    plan = _with_external_vectors(_with_network(plan, network, str(recipe)), data[None])
    with running(**options) as runner:
        speech = None
        if held_out:  # first, as its faults should not wait until the training is done
            speech = calibration_speech(held_out, runner)
            model.warn_of_training_speakers(speech.segments, held_out.name)
        wideband = is_wideband(data[None].items, runner)
        bands = _bands(plan, wideband, str(recipe))
        if speech and wideband and any(system.frontend.hears_highs for system in bands[0]):
            speech.require_wideband()
        backgrounds = Backgrounds.read([system for band in bands for system in band], data, runner)
        branches = tuple(_branch(plan, band, wideband, backgrounds, runner) for band in bands)
        model = replace(model, branches=branches)
        return model.recalibrated(speech, plan.calibration, runner) if speech else model


def _with_network(plan: Recipe, path: NetworkSource | None, name: str) -> Recipe:
    """Open the pretrained network, and make it the front end of the systems that ask for one."""
    systems, network = dict(plan.systems), None
    for key, system in plan.systems.items():
        if isinstance(system.vectors, NetworkTraining):
            require_extra("torch", f"{name}: training a network", "torch")
        if isinstance(system.vectors, Pretrained):
            network = network or OnnxNetwork(path)
            toolkit = network.toolkit(system.vectors.toolkit)
            frontend = system.vectors.frontend(system.frontend, network, toolkit)
            systems[key] = msgspec.structs.replace(system, frontend=frontend)
    if path is not None and network is None:
        raise RecipeError(f"{name}: this recipe uses no pretrained network. Try 'neural'.")
    return msgspec.structs.replace(plan, systems=systems)


def _with_external_vectors(plan: Recipe, background: Segments) -> Recipe:
    """Give those systems the background's length of vector, and no edits to audio."""
    systems = dict(plan.systems)
    for key, system in plan.systems.items():
        if isinstance(system.vectors, External):
            if not background.dims:
                raise UnsuitableDataError(
                    f"{background.name}: this recipe trains on another toolkit's vectors. "
                    "Name their .scp, .ark or .npz file."
                )
            systems[key] = msgspec.structs.replace(
                system,
                frontend=system.vectors.frontend(system.frontend, background.dims),
                excerpts=Excerpts(seconds=()),
                augmentation=Augmentation(),
            )
    return msgspec.structs.replace(plan, systems=systems)


def _bands(plan: Recipe, wideband: bool, name: str) -> list[list[System]]:
    """The recipe's systems at each rate to train, widest first."""
    rates = [WIDEBAND_RATE] * wideband + [NARROWBAND_RATE] * (plan.narrowband or not wideband)
    bands = []
    for rate in rates:
        band = "wideband" if rate == WIDEBAND_RATE else "narrowband"
        systems = [system for system in plan.systems.values() if system.branch in ("both", band)]
        if not systems:
            raise RecipeError(f"{name}: no system is for the {band} branch. Set one's branch key.")
        bands.append([at_rate(system, rate, name) for system in systems])
    return bands[:1] if bands[0] == bands[-1] else bands


def _branch(
    plan: Recipe,
    systems: Sequence[System],
    wideband: bool,
    backgrounds: Backgrounds,
    runner: Runner,
) -> Branch:
    frontends = tuple(dict.fromkeys(system.frontend for system in systems))
    wideband = wideband and any(frontend.hears_highs for frontend in frontends)
    members = [SystemFitter(system, backgrounds, runner).fit() for system in systems]
    weights = [system.weight for system in systems]
    scorer = plan.fusion.fit(members, weights) if len(members) > 1 else members[0]
    return Branch(scorer, frontends, wideband)


def _record(plan: Recipe) -> str:
    """The settings as JSON. A model may be passed on, so it keeps only the last part of a path."""

    def public(table: dict[str, Any]) -> dict[str, Any]:
        table = {k: public(v) if isinstance(v, dict) else v for k, v in table.items()}
        return table | {"data": Path(table["data"]).name} if table.get("data") else table

    return msgspec.json.encode(public(msgspec.to_builtins(plan))).decode()
