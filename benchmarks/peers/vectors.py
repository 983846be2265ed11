"""SVMs, i-vectors, PLDA and error rates, each beside its peer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.peers.bench import Bench, Row, agreement, product_seconds
from benchmarks.peers.kaldi import Kaldi
from benchmarks.peers.mixtures import alignment_operations
from benchmarks.peers.speech import RANK, utterances
from benchmarks.timing import cpu_seconds, peak_bytes, timed
from earwitness.core.arrays import Floats
from earwitness.core.costs import NIST_2006
from earwitness.core.trials import Pairs
from earwitness.core.work import serial_map, stacked
from earwitness.methods.gmm.loadings import Loadings
from earwitness.methods.scorers.contract import score_all
from earwitness.methods.scorers.hyperplanes import Negatives
from earwitness.methods.scorers.plda import Plda, PldaScorer
from earwitness.methods.vectors.supervectors import Supervectors
from earwitness.methods.vectors.transforms import UnitLength
from earwitness.metrics import eer_and_min_dcf


def svm(bench: Bench) -> Iterator[Row]:
    """From supervectors to hyperplanes, which earwitness finds a shard at a time."""
    maker = Supervectors().fit(bench.speech.modeller())
    vectors = stacked(maker.vectors, utterances(bench.speech.frames[:1192]), serial_map, "")
    negatives, positives = Negatives.of(vectors[:1000]), vectors[1000:]
    theirs = bench.peers.call(
        "svm", negatives=negatives.vectors, positives=positives, cost=1 / negatives.spread
    )
    speakers = list(positives[:, None])
    ours, planes = timed(partial(stacked, negatives.hyperplanes, speakers, serial_map, ""), 5)
    tests = np.c_[positives, np.ones(len(positives))].T
    yield Row(
        f"SVM enrolment, {len(positives)} against 1,000 × {vectors.shape[1]:,}",
        *(ours, "scikit-learn", theirs["seconds"], 2),
        product_seconds(2 * len(positives) * negatives.vectors.size),
        agreement(planes @ tests, theirs["result"] @ tests, 1e-2),
    )


def extraction(bench: Bench) -> Iterator[Row]:
    """From frames. Kaldi prunes its posteriors as its recipes do, and both set their model up."""
    extractor, pieces = bench.speech.extractor(), bench.speech.frames[:320]
    ubm, directions = extractor.aligner.ubm, extractor.loadings.directions

    def extract() -> Floats:
        fresh = replace(extractor, loadings=Loadings(directions))
        return stacked(fresh.vectors, utterances(pieces), serial_map, "")

    with bench.peers.scratch() as folder:
        kaldi = Kaldi(bench.peers.kaldi(), folder)
        kaldi.write_frames("frames.ark", pieces)
        kaldi.write_gmm("ubm", ubm, ubm.means)
        kaldi.write_extractor("extractor", ubm, directions)
        script = """
            gmm-global-get-post --n=20 --min-post=0.025 ubm ark:frames.ark ark:posteriors
            ivector-extract --compute-objf-change=false extractor ark:frames.ark \
                ark,s,cs:posteriors ark,t:-"""
        theirs, output = timed(partial(kaldi, script), 2)
    ours, result = timed(extract)
    solving = ubm.components * RANK**2 / 2 + directions.size + RANK**3 / 6
    yield Row(
        f"i-vector extraction, {len(pieces)} of {RANK} dimensions",
        *(ours, "Kaldi", theirs, 5),
        product_seconds(len(pieces) * (alignment_operations(ubm) + solving)),
        agreement(result, np.array([row.split()[3:-1] for row in output.splitlines()], float), 0.2),
    )


def plda(bench: Bench) -> Iterator[Row]:
    """From i-vectors to scores: as a matrix, and for a list that names one pair in a hundred."""
    vectors, speakers = bench.speech.ivectors
    model, count = Plda().estimate(vectors, speakers), 2000
    scorer = PldaScorer(bench.speech.extractor(), model, count_recordings=True)
    enrolled, tested = vectors[:count], vectors[-count:]
    back = np.linalg.inv(model.basis.rows.astype(float))
    theirs = bench.peers.call(
        "plda",
        models=enrolled,
        tests=tested,
        mean=model.basis.mean,
        voices=back * np.sqrt(model.psi),
        within=back @ back.T,
    )

    def score(pairs: Pairs | None) -> Floats:
        models = scorer.prepare(model.models(enrolled, np.ones(count, int)))
        if pairs is None:
            return score_all(scorer, models, count, model.tests(tested), count)
        return scorer.score(models, model.tests(tested), pairs)

    ours, result = timed(partial(score, None), 10)
    yield Row(
        f"PLDA matrix, {count:,} × {count:,}",
        *(ours, "SIDEKIT", theirs["seconds"], 2),
        product_seconds(count * RANK * (count + 2 * RANK)),
        agreement(result, theirs["result"], 1e-5),
    )
    sparse = Pairs.every(count, count).subset(np.random.default_rng(0).random(count**2) < 0.01)
    ours, result = timed(partial(score, sparse), 10)
    yield Row(
        "PLDA, 1 % of those pairs",
        *(ours, "SIDEKIT", theirs["seconds"], None),
        product_seconds(RANK * (len(sparse.models) + 2 * count * RANK)),
        agreement(result, theirs["result"][sparse], 1e-5),
    )


def error_rates(bench: Bench) -> Iterator[Row]:
    """On cosines of i-vectors. The limit here is one comparison of each score."""
    vectors, speakers = bench.speech.ivectors
    vectors, models, tests = UnitLength().apply(vectors.astype(float)), np.s_[:2500], np.s_[-4000:]
    scores, same = vectors[models] @ vectors[tests].T, speakers[models, None] == speakers[tests]
    targets, nontargets = scores[same], scores[~same]

    def rates() -> Floats:
        return np.array(eer_and_min_dcf(targets, nontargets))

    prior = NIST_2006.miss_weight / (NIST_2006.miss_weight + NIST_2006.false_accept_weight)
    call = partial(bench.peers.call, targets=targets, nontargets=nontargets, prior=prior)
    peers = {"bob.measure": call("bob", "bob"), "llreval": call("llreval")}
    name = min(peers, key=lambda name: peers[name]["seconds"])
    ours, result = timed(rates, 5)
    least = min(outputs["bytes"] for outputs in peers.values())
    yield Row(
        f"EER and minDCF, {scores.size / 1e6:.0f} M scores",
        *(ours, name, peers[name]["seconds"], 5),
        cpu_seconds(partial(np.greater, nontargets, 0), 5),
        agreement(result, peers[name]["result"], 1e-2)
        + f"; {peak_bytes(rates) / 1e6:.0f} MB against {least / 1e6:.0f}",
    )
