"""The CPU time of the methods that have no peer, on real speech at 512 components of 39."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers.bench import duration
from benchmarks.peers.speech import Speech, utterances
from benchmarks.timing import cpu_seconds, timed
from earwitness.compute.runner import single_threaded_blas
from earwitness.core.work import serial_map, shards, stacked
from earwitness.methods.frontend.hlda import Hlda
from earwitness.methods.frontend.mapping import FeatureMapping
from earwitness.methods.gmm.eigenchannels import Eigenchannels
from earwitness.methods.gmm.eigenvoices import Eigenvoices
from earwitness.methods.scorers.likelihood import TopN
from earwitness.methods.vectors.anchors import Anchors
from earwitness.methods.vectors.rsw import Rsw

TRAINING, USED = 360, 32


def report(method: str, fitting: float | None, use: Callable[[], object]) -> None:
    each = duration(cpu_seconds(use) / USED)
    print(f"| {method} | {duration(fitting) if fitting else ''} | {each} |", flush=True)


def measure(speech: Speech) -> None:
    frames, new = list(speech.frames[:TRAINING]), speech.frames[-USED:]
    plain, tests = speech.modeller(), utterances(new)
    speakers, known = [[test] for test in tests], utterances(frames)
    seconds, projection = timed(partial(Hlda().fit, frames), 1)
    report("HLDA", seconds, lambda: list(map(projection.apply, new)))
    seconds, mapping = timed(partial(FeatureMapping().fit, frames), 1)
    report("Feature mapping", seconds, lambda: list(map(mapping.apply, new)))
    report("MAP", None, partial(plain.offsets, speakers))
    report("with model warping", None, partial(replace(plain, warping_passes=5).offsets, speakers))

    offsets = stacked(plain.offsets, [[utterance] for utterance in known], serial_map, "")
    seconds, voices = timed(partial(Eigenvoices().fit, plain.ubm, offsets), 1)
    report("with eigenvoices", seconds, partial(replace(plain, voices=voices).offsets, speakers))
    by_speaker = [known[index] for index in np.argsort(speech.pieces[1][:TRAINING])]
    sessions = list(map(plain.aligner.statistics, shards(by_speaker, 4)))
    seconds, channels = timed(partial(Eigenchannels().fit, plain.ubm, sessions), 1)
    compensated = replace(plain, channels=channels)
    report("with eigenchannels", seconds, partial(compensated.offsets, speakers))
    report("A test with eigenchannels", None, partial(TopN().fit(compensated).represent, tests))
    for name, location in (("Anchor vector", Anchors()), ("RSW, 3 iterations", Rsw())):
        space = location.fit(plain, offsets)
        report(f"{name}, {TRAINING} references", None, partial(space.vectors, tests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("telephone", type=Path, help="a folder with background, at 8 kHz")
    parser.add_argument("--work", type=Path, required=True, help="as for benchmarks.peers")
    arguments = parser.parse_args()
    track = arguments.telephone.resolve()
    print("| Method | Fitting on an hour | Each utterance of 10 s |\n|---|---|---|")
    with single_threaded_blas():
        measure(Speech(track, track, arguments.work / "speech"))


if __name__ == "__main__":
    main()
