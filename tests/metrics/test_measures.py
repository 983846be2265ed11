import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from metrics import naive
from sklearn.metrics import roc_curve

from earwitness import metrics
from earwitness.core.costs import NIST_2006, Costs
from earwitness.core.errors import InputError
from earwitness.metrics import METRICS, Roc

tied_scores = st.lists(st.integers(-12, 12).map(lambda n: n / 2), min_size=1, max_size=40)
operating_points = st.sampled_from([NIST_2006, Costs(1, 1, 0.5), Costs(1, 1, 0.9)])


def test_the_worked_example():
    scores = [1, 3], [0, 2]
    assert metrics.eer(*scores) == 0.5
    assert metrics.eer_hull(*scores) == 0.25
    assert metrics.min_dcf(*scores) == pytest.approx(0.5)
    assert metrics.act_dcf(*scores) == pytest.approx(0.5)
    assert metrics.cllr(*scores) == pytest.approx(1.14764, abs=5e-6)
    assert metrics.min_cllr(*scores) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("linsep", {"eer_hull": 0, "cllr": 1.2097942129, "min_cllr": 0}, 1e-10),
        ("nonsep", {"eer_hull": 0.116363636, "min_cllr": 0.403062}, 5e-7),
        ("nonsep", {"cllr": 3.61833}, 5e-6),
        ("dev-1", {"eer_hull": 0.061579, "cllr": 0.735468}, 5e-7),
        ("test-1", {"eer_hull": 0.060082, "cllr": 0.729311}, 5e-7),
    ],
)
def test_bob_measure_files_give_their_known_values(shared, name, expected, tolerance):
    rows = np.loadtxt(shared / "formats" / "bob.measure" / f"{name}.txt")
    labels, scores = rows[~np.isnan(rows[:, 1])].T
    found = {m: getattr(metrics, m)(scores[labels > 0], scores[labels < 0]) for m in expected}
    assert found == pytest.approx(expected, abs=tolerance)


@given(tied_scores, tied_scores, operating_points)
def test_every_metric_equals_a_naive_loop(targets, nontargets, costs):
    labels = [True] * len(targets) + [False] * len(nontargets)
    for name, value in naive.measure(
        targets + nontargets, labels, [1] * len(labels), costs
    ).items():
        options = [costs] if name.endswith("dcf") else []
        assert getattr(metrics, name)(targets, nontargets, *options) == pytest.approx(value)


@pytest.mark.parametrize("sizes", [(3000, 20000), (20000, 3000), (257, 257), (1, 5000)])
@pytest.mark.parametrize("separation", [-1, 0, 2, 6, 20])
@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_long_lists_agree_with_scikit_learns_full_roc(sizes, separation, decimals):
    labels = np.repeat([True, False], sizes)
    scores = np.random.default_rng(0).normal(separation * labels).round(decimals)
    p_fa, hits, _ = roc_curve(labels, scores, drop_intermediate=False)
    p_miss = 1 - hits
    roc = Roc.of(scores[labels], scores[~labels])
    assert roc.eer() == pytest.approx(np.interp(0, p_fa - p_miss, p_fa))
    assert roc.min_dcf() == pytest.approx((p_miss + 9.9 * p_fa).min())
    assert roc.min_dcf(Costs(1, 1, 0.5)) == pytest.approx((p_miss + p_fa).min())


@given(tied_scores, tied_scores)
def test_a_minimum_never_exceeds_its_actual_value(targets, nontargets):
    roc = Roc.of(targets, nontargets)
    assert roc.eer_hull() <= min(roc.eer(), 0.5) + 1e-12
    assert roc.min_dcf() <= min(roc.act_dcf(), 1) + 1e-12
    assert roc.min_cllr() <= min(roc.cllr(), 1) + 1e-12


@given(tied_scores, tied_scores, st.sampled_from(["eer", "eer_hull", "min_dcf", "min_cllr"]))
def test_only_the_order_of_scores_matters_to_discrimination(targets, nontargets, name):
    metric = getattr(metrics, name)
    assert metric(np.exp(targets), np.exp(nontargets)) == metric(targets, nontargets)


@given(tied_scores, tied_scores)
def test_each_corners_threshold_gives_back_its_rates(targets, nontargets):
    roc = Roc.of(targets, nontargets)
    rates = roc.rates(roc.thresholds(roc.curve))
    np.testing.assert_array_equal(rates, (roc.curve.p_miss, roc.curve.p_fa))


def test_scores_that_are_all_zero_say_nothing():
    roc = Roc.of([0, 0], [0, 0, 0])
    assert [getattr(roc, name)() for name in METRICS] == pytest.approx([0.5, 0.5, 1, 1, 1, 1])


def test_a_score_on_the_threshold_is_accepted():
    assert metrics.act_dcf([NIST_2006.threshold], [0]) == 0
    assert metrics.act_dcf([5], [NIST_2006.threshold]) == pytest.approx(9.9)


@pytest.mark.parametrize("name", METRICS)
def test_correct_infinite_ratios_cost_nothing(name):
    assert getattr(metrics, name)([math.inf, math.inf], [-math.inf]) == 0


def test_a_huge_wrong_ratio_does_not_overflow():
    assert metrics.cllr([-1e4], [-math.inf]) == pytest.approx(1e4 / math.log(2) / 2)


def test_the_callers_arrays_keep_their_order():
    targets = np.array([3.0, 1.0])
    metrics.eer(targets, [0])
    assert targets.tolist() == [3, 1]


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize(
    ("targets", "nontargets", "message"),
    [
        ([], [1], "no target scores"),
        ([1], [], "no non-target scores"),
        ([1], [0, math.nan], "non-target scores: NaN at index 1"),
        ([[1, 2]], [0], r"shape \(1, 2\)"),
        (["high"], [0], "expected numbers"),
    ],
)
def test_unusable_scores_are_refused(name, targets, nontargets, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(targets, nontargets)


@pytest.mark.parametrize("gap", [-1, 0.3, 2, 4, 12])
@pytest.mark.parametrize("digits", [0, 9])
@pytest.mark.parametrize("sampled_shift", [0, 3, -3])
def test_leaving_low_nontargets_unsorted_changes_nothing(gap, digits, sampled_shift):
    rng = np.random.default_rng(0)
    targets, nontargets = rng.normal(gap, 1, 900), rng.normal(0, 1, 70_000)
    nontargets[::256] += sampled_shift  # misleads the first estimate
    scores = targets.round(digits), nontargets.round(digits)
    roc = metrics.Roc.of(*scores)
    for costs in (Costs(), Costs(1, 1, 0.5), Costs(1, 1, 0.9)):
        expected = roc.eer(), roc.min_dcf(costs)
        assert metrics.eer_and_min_dcf(*scores, costs) == pytest.approx(expected, abs=1e-12)
