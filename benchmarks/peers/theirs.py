"""The Python peers' side of each stage. This runs in their environments, without earwitness.

Each function takes arrays, and returns its CPU ``seconds`` and its ``result``.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np

from benchmarks.timing import peak_bytes, timed

Array = np.ndarray
Outputs = dict[str, Any]


def _fastest(*ways: Callable[[], Any], repeats: int = 3) -> Outputs:
    seconds, result = min((timed(way, repeats) for way in ways), key=lambda timing: timing[0])
    return {"seconds": seconds, "result": result}


def cepstra(clips: Array, filters: int, count: int) -> Outputs:
    """The filter bank is built once, which ``librosa.feature.mfcc`` would do for each clip."""
    librosa = import_module("librosa")
    window = np.pad(np.hanning(400) ** 0.85, (0, 112)).astype(np.float32)
    bank = librosa.filters.mel(sr=16000, n_fft=512, n_mels=filters, fmin=20, htk=True, norm=None)

    def of(samples: Array) -> Any:
        emphasised = samples.copy()
        emphasised[1:] -= 0.97 * samples[:-1]
        spectra = librosa.stft(emphasised, n_fft=512, hop_length=160, window=window, center=False)
        bands = np.log(np.maximum(bank @ np.abs(spectra) ** 2, 1e-7))
        return librosa.feature.mfcc(S=bands, n_mfcc=count).T

    return _fastest(lambda: list(map(of, clips)), repeats=7)


def _mixture(weights: Array, means: Array, variances: Array, kind: Any) -> Any:
    gmm = import_module("sklearn.mixture").GaussianMixture(
        len(weights), covariance_type="diag", reg_covar=1e-6
    )
    gmm.weights_, gmm.means_ = weights.astype(kind), means.astype(kind)
    gmm.precisions_cholesky_ = (variances**-0.5).astype(kind)
    return gmm


def em(frames: Array, **ubm: Array) -> Outputs:
    """One iteration without ``fit``'s set-up and last E-step, in the faster of the two types."""

    def step(data: Array) -> Any:
        gmm = _mixture(**ubm, kind=data.dtype)
        gmm._m_step(data, gmm._e_step(data)[1])
        return gmm.weights_[:, None] * gmm.means_

    return _fastest(partial(step, frames), partial(step, frames.astype(float)))


def adaptation(pieces: Array, relevance: float, **ubm: Array) -> Outputs:
    def offsets(gmm: Any, frames: Array) -> Any:
        posteriors = gmm.predict_proba(frames)
        counts = posteriors.sum(axis=0)[:, None]
        return (posteriors.T @ frames - counts * gmm.means_) / (counts + float(relevance))

    def every(data: Array) -> Any:
        return list(map(partial(offsets, _mixture(**ubm, kind=data.dtype)), data))

    return _fastest(partial(every, pieces), partial(every, pieces.astype(float)))


def svm(negatives: Array, positives: Array, cost: float) -> Outputs:
    """The negatives' kernel is not timed. Each model changes one row and column of it in place."""
    sklearn, machines = import_module("sklearn"), import_module("sklearn.svm")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    count = len(negatives)
    kernel, labels = (
        np.pad(negatives @ negatives.T, (0, 1)).astype(float),
        np.arange(count + 1) == count,
    )
    machine = machines.SVC(kernel="precomputed", C=float(cost), class_weight={True: count})

    def planes() -> Any:
        duals, biases = np.zeros((len(positives), count + 1), np.float32), []
        for own, cross, dual in zip(positives, positives @ negatives.T, duals, strict=True):
            kernel[-1] = kernel[:, -1] = np.append(cross, own @ own)
            machine.fit(kernel, labels)
            dual[machine.support_] = machine.dual_coef_[0]
            biases.append(machine.intercept_)
        return duals[:, :-1] @ negatives + duals[:, -1:] * positives, biases

    outputs = _fastest(planes, repeats=5)
    return outputs | {"result": np.hstack(outputs["result"])}


def plda(models: Array, tests: Array, mean: Array, voices: Array, within: Array) -> Outputs:
    """Only SIDEKIT's scoring module is loaded, with stand-ins for imports that it never uses."""
    spec = find_spec("sidekit")
    assert spec
    package = sys.modules["sidekit"] = module_from_spec(spec)
    vars(package).update(STAT_TYPE=np.float64, PARALLEL_MODULE="multiprocessing")
    unused = ("mixture", "features_server", "frontend", "bosaris.detplot")
    for name in ("torch", "h5py", "tqdm", *(f"sidekit.{module}" for module in unused)):
        sys.modules[name] = MagicMock()
    scoring = import_module("sidekit.iv_scoring")

    def server(vectors: Array) -> Any:
        stats = scoring.StatServer()
        stats.modelset = stats.segset = np.arange(len(vectors)).astype(str)
        stats.stat0, stats.stat1 = np.ones((len(vectors), 1)), vectors.astype(float)
        return stats

    arguments = server(models), server(tests), scoring.Ndx(), mean, voices, within
    return _fastest(
        lambda: scoring.fast_PLDA_scoring(*arguments, check_missing=False).scoremat, repeats=10
    )


def bob(targets: Array, nontargets: Array, prior: float) -> Outputs:
    measure = import_module("bob.measure")

    def rates() -> Any:
        both = np.sort(nontargets), np.sort(targets)
        equal = measure.farfrr(*both, measure.eer_threshold(*both, is_sorted=True))
        threshold = measure.min_weighted_error_rate_threshold(*both, 1 - prior, is_sorted=True)
        return np.mean(equal), np.dot(measure.farfrr(*both, threshold), [(1 - prior) / prior, 1])

    return _fastest(rates) | {"bytes": peak_bytes(rates)}


def llreval(targets: Array, nontargets: Array, prior: float) -> Outputs:
    hulls, utilities = import_module("llreval.pav_rocch"), import_module("llreval.utils")

    def rates() -> Any:
        hull = hulls.ROCCH(hulls.PAV(*utilities.tarnon_2_scoreslabels(targets, nontargets)))
        return hull.EER(), hull.Bayes_error_rate(np.log(prior / (1 - prior))) / prior

    return _fastest(rates, repeats=2) | {"bytes": peak_bytes(rates)}


def network(clips: Array, path: str) -> Outputs:
    sherpa = import_module("sherpa_onnx")
    extractor = sherpa.SpeakerEmbeddingExtractor(
        sherpa.SpeakerEmbeddingExtractorConfig(model=str(path), num_threads=1)
    )

    def embedding(samples: Array) -> Any:
        stream = extractor.create_stream()
        stream.accept_waveform(16000, samples)
        stream.input_finished()
        return extractor.compute(stream)

    return _fastest(lambda: list(map(embedding, clips)), repeats=5)


if __name__ == "__main__":
    function, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    inputs = {name: array[()] for name, array in np.load(folder / "inputs.npz").items()}
    np.savez(folder / "outputs.npz", **function(**inputs))
