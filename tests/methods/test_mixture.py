import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixtures import log_likelihood, log_terms, posteriors, random_gmm, sample
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from earwitness import InputError
from earwitness.methods.gmm.em import expectation, maximisation
from earwitness.methods.gmm.mixture import Gmm
from earwitness.methods.gmm.ratios import SpeakerTiles
from earwitness.methods.gmm.statistics import align, statistics
from earwitness.methods.gmm.ubm import Ubm


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("shift", [0, 300])
def test_one_em_step_equals_scikit_learns(shift):
    start = random_gmm(37, 9)
    frames = sample(random_gmm(30, 9, seed=1), 5000) + np.float32(shift)
    start = Gmm(start.weights, start.means + shift, start.variances * 3)
    theirs = GaussianMixture(
        37,
        covariance_type="diag",
        max_iter=1,
        reg_covar=0,
        init_params="random",
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames.astype(float))
    moments = expectation(start, frames)
    ours = maximisation(start, moments)
    assert_allclose(ours.weights, theirs.weights_, rtol=2e-5)
    assert_allclose(ours.means, theirs.means_, atol=2e-5)
    assert_allclose(ours.variances, theirs.covariances_, rtol=1e-4)
    assert moments.log_likelihood / 5000 == pytest.approx(theirs.lower_bound_, abs=1e-5)


def test_em_never_lowers_the_likelihood():
    gmm, frames, history = random_gmm(seed=2), sample(random_gmm(), 4000), []
    for _ in range(8):
        history.append(log_likelihood(gmm, frames))
        gmm = maximisation(gmm, expectation(gmm, frames), floor=0.01)
    assert (np.diff(history) > 0).all()


def test_the_ubm_recovers_a_planted_mixture():
    means = np.array([[-6.0, 0], [0, 7], [6, -1]])
    truth = Gmm(np.array([0.5, 0.2, 0.3]), means, np.array([[1, 2], [0.5, 1], [2, 0.7]]))
    found = Ubm(components=3, iterations=20).fit([sample(truth, 2000, seed) for seed in range(10)])
    order = found.means[:, 0].argsort()
    assert_allclose(found.weights[order], truth.weights, atol=0.01)
    assert_allclose(found.means[order], truth.means, atol=0.06)
    assert_allclose(found.variances[order], truth.variances, rtol=0.08)


def test_the_ubm_survives_repeated_frames_and_keeps_its_size():
    frames = np.repeat(sample(random_gmm(), 12), 100, axis=0)
    ubm = Ubm(components=32).fit([frames])
    assert ubm.components == 32
    assert (ubm.variances >= 0.0099 * frames.var(axis=0)).all()
    assert ubm.weights.sum() == pytest.approx(1)


def test_too_few_frames_for_the_ubm_name_the_remedy():
    with pytest.raises(InputError, match=r"found 100\. .*lower ubm.components"):
        Ubm(components=64).fit([sample(random_gmm(), 100)])


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 1500), st.integers(1, 7))
def test_statistics_and_selection_equal_their_formulas(components, dims, count, top):
    ubm = random_gmm(components, dims, seed=count)
    frames = sample(ubm, count)
    gamma, found = posteriors(ubm, frames), align(ubm, frames, top)
    assert_allclose(found.stats.counts[0], gamma.sum(axis=0), rtol=1e-4, atol=1e-20)
    centred = np.einsum("tc,tcd->cd", gamma, frames[:, None] - ubm.means)
    assert_allclose(found.stats.centred[0], centred, atol=2e-3)
    ranked = -np.sort(-gamma, axis=1)
    chosen = np.take_along_axis(gamma, found.selection.best, axis=1)
    assert_allclose(chosen, ranked[:, :top], atol=1e-5)
    shares = np.c_[ranked[:, :top], ranked[:, top:].sum(axis=1)]
    assert_allclose(np.exp(found.selection.log_shares), shares, rtol=2e-4, atol=1e-20)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_frames_that_are_not_finite_are_refused(bad):
    frames = sample(random_gmm(), 50)
    frames[7, 2] = bad
    with pytest.raises(InputError, match="NaN"), np.errstate(invalid="ignore"):
        statistics(random_gmm(), [frames])


def speakers_of(ubm, count, scale=0.4):
    return np.random.default_rng(5).normal(0, scale, (count, *ubm.means.shape))


@pytest.mark.parametrize("scale", [0.4, 2.0])
def test_top_n_with_every_component_equals_the_exact_ratio(scale):
    ubm = random_gmm()
    frames, offsets = sample(ubm, 700), speakers_of(ubm, 19, scale)
    exact = [
        log_likelihood(ubm, frames, ubm.means + o) - log_likelihood(ubm, frames) for o in offsets
    ]
    test = align(ubm, frames, top=ubm.components).selection
    assert_allclose(SpeakerTiles.pack(ubm, offsets).log_ratios(test), exact, atol=2e-5)


def test_top_n_completes_a_speakers_terms_with_the_ubms():
    ubm = random_gmm()
    frames, offsets = sample(ubm, 3000), speakers_of(ubm, 1)
    background, own = log_terms(ubm, frames), log_terms(ubm, frames, ubm.means + offsets[0])
    selected = background >= np.sort(background, axis=1)[:, -3:-2]
    mixed = logsumexp(np.where(selected, own, background), axis=1).mean()
    found = SpeakerTiles.pack(ubm, offsets).log_ratios(align(ubm, frames, top=3).selection)
    assert found[0] == pytest.approx(mixed - log_likelihood(ubm, frames), abs=1e-5)


def test_the_ubm_as_a_speaker_scores_zero():
    ubm = random_gmm()
    tiles = SpeakerTiles.pack(ubm, np.zeros((1, *ubm.means.shape)))
    assert tiles.log_ratios(align(ubm, sample(ubm, 500)).selection)[0] == pytest.approx(0, abs=1e-6)


def test_a_speaker_scores_the_same_bits_alone_or_among_others():
    ubm = random_gmm()
    test, offsets = align(ubm, sample(ubm, 300)).selection, speakers_of(ubm, 40)
    together = SpeakerTiles.pack(ubm, offsets).log_ratios(test, np.array([37, 2]))
    alone = [SpeakerTiles.pack(ubm, offsets[[i]]).log_ratios(test)[0] for i in (37, 2)]
    assert together.tolist() == alone


def test_frames_far_from_every_component_give_finite_ratios():
    ubm = random_gmm()
    test = align(ubm, 300 * sample(ubm, 50)).selection
    assert np.isfinite(SpeakerTiles.pack(ubm, speakers_of(ubm, 3, 3.0)).log_ratios(test)).all()


def test_selecting_components_changes_no_bit_of_the_statistics():
    ubm = random_gmm(70)
    plain, selecting = (align(ubm, sample(ubm, 900), top).stats for top in (0, 5))
    assert (plain.counts == selecting.counts).all()
    assert (plain.centred == selecting.centred).all()
