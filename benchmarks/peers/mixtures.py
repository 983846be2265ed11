"""EM and MAP beside scikit-learn, and trial scoring beside Kaldi."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.peers.bench import Bench, Row, agreement, product_seconds
from benchmarks.peers.kaldi import Kaldi
from benchmarks.peers.speech import FRAMES, parameters, utterances
from benchmarks.timing import timed
from earwitness.core.arrays import Floats
from earwitness.methods.gmm.adaptation import RelevanceMap
from earwitness.methods.gmm.em import expectation, maximisation
from earwitness.methods.gmm.mixture import Gmm
from earwitness.methods.scorers.contract import score_all
from earwitness.methods.scorers.likelihood import TopN


def alignment_operations(ubm: Gmm) -> int:
    """The multiply-adds in one piece's likelihoods and first-order statistics."""
    return FRAMES * ubm.components * (3 * ubm.dims + 2)


def _em_step(ubm: Gmm, frames: Floats) -> Floats:
    gmm = maximisation(ubm, expectation(ubm, frames))
    return gmm.weights[:, None] * gmm.means


def em(bench: Bench) -> Iterator[Row]:
    for components, pieces in ((512, 50), (2048, 20)):
        ubm, frames = bench.speech.ubm(components), np.concatenate(bench.speech.frames[:pieces])
        theirs = bench.peers.call("em", frames=frames, **parameters(ubm))
        ours, result = timed(partial(_em_step, ubm, frames), 7)
        yield Row(
            f"EM, {components:,} components, {len(frames):,} frames",
            *(ours, "scikit-learn", theirs["seconds"], 3),
            product_seconds(2 * len(frames) * components * (1 + 2 * ubm.dims)),
            agreement(result, theirs["result"], 1e-3),
        )


def adaptation(bench: Bench) -> Iterator[Row]:
    modeller, pieces = bench.speech.modeller(), bench.speech.frames[:100]
    ubm, relevance = modeller.ubm, RelevanceMap().relevance
    theirs = bench.peers.call("adaptation", pieces=pieces, relevance=relevance, **parameters(ubm))
    ours, result = timed(partial(modeller.offsets, [[u] for u in utterances(pieces)]), 7)
    yield Row(
        f"Statistics and MAP, {len(pieces)} utterances",
        *(ours, "scikit-learn", theirs["seconds"], 2),
        product_seconds(len(pieces) * alignment_operations(ubm)),
        agreement(result, theirs["result"], 1e-3),
    )


def scoring(bench: Bench) -> Iterator[Row]:
    """Kaldi selects components once, then scores all the tests in one process per model."""
    modeller, models, tests = bench.speech.modeller(), 200, 100
    ubm, top, scorer = modeller.ubm, modeller.aligner.top, TopN().fit(modeller)
    voiceprints = scorer.enrol([[u] for u in utterances(bench.speech.frames[-models:])])
    pieces = bench.speech.frames[:tests]

    def score() -> Floats:
        represented = scorer.represent(utterances(pieces))
        return score_all(scorer, scorer.prepare(voiceprints), models, represented, tests)

    with bench.peers.scratch() as folder:
        kaldi = Kaldi(bench.peers.kaldi(), folder)
        kaldi.write_frames("tests.ark", pieces)
        for number, offsets in enumerate([0, *voiceprints.reshape(models, *ubm.means.shape)]):
            kaldi.write_gmm(f"{number}.gmm", ubm, ubm.means + offsets)
        script = f"""
            gmm-gselect --n={top} 0.gmm ark:tests.ark ark:selection
            for model in {{0..{models}}}.gmm; do
                gmm-global-get-frame-likes --average --gselect=ark:selection $model \
                    ark:tests.ark ark,t:-
            done"""
        theirs, output = timed(partial(kaldi, script), 1)
    likelihoods = np.array(output.split()[1::2], float).reshape(-1, tests)
    ours, result = timed(score, 5)
    per_frame = ubm.components * (1 + 2 * ubm.dims) + models * top * ubm.dims
    yield Row(
        f"Top-{top} scoring, {models} × {tests}",
        *(ours, "Kaldi", theirs, 30),
        product_seconds(tests * FRAMES * per_frame),
        agreement(result, likelihoods[1:] - likelihoods[0], 0.2),  # Kaldi drops the other terms
    )
