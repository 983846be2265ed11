"""Training a system's network once, and picking up where an interrupted run stopped."""

from functools import partial

import numpy as np

from earwitness.compute.cache import MISSING
from earwitness.compute.runner import Runner
from earwitness.core.structure import fingerprint
from earwitness.methods.background import speaker_codes
from earwitness.methods.frontend.spectra import mel_centres
from earwitness.methods.network.inference import Network
from earwitness.methods.network.settings import NetworkTraining
from earwitness.recipes.backgrounds import Backgrounds, Supply
from earwitness.recipes.schema import System


def fit_network(
    system: System, settings: NetworkTraining, backgrounds: Backgrounds, runner: Runner
) -> Network:
    supply = Supply.for_network(system, settings)
    background, frontend = backgrounds.of(supply, system.seed), supply.frontend
    backgrounds.of(supply, system.seed, real_voices=True).require_speakers(3, "a network")
    speakers = speaker_codes(background.whole)
    inputs = (settings, frontend, system.seed, [u.key for u in background.whole], speakers)

    def train() -> Network:
        from earwitness.methods.network.learning.loop import train_network

        assert frontend.filters and frontend.high_hz
        progress_key = fingerprint("checkpoint", inputs)
        saved = runner.cache.get(progress_key)
        return train_network(
            settings,
            [partial(utterance.frames, frontend) for utterance in background.whole],
            speakers,
            mel_centres(frontend.filters, frontend.low_hz or 0, frontend.high_hz),
            system.seed,
            track=lambda steps: runner.track(iter(steps), len(steps), "Training the network"),
            checkpoint=None if saved is MISSING else saved.tobytes(),
            save=lambda state: runner.cache.put(progress_key, np.frombuffer(state, np.uint8)),
        )

    return runner.remember(inputs, train)
