"""Each metric as one call on two arrays of scores. For several, share a ``Roc``."""

from typing import Literal, get_args

from numpy.typing import ArrayLike

from earwitness.core.costs import NIST_2006, Costs
from earwitness.metrics.roc import Roc, checked_scores, eer_and_min_dcf, mean_log_loss

Metric = Literal["eer", "eer_hull", "min_dcf", "act_dcf", "cllr", "min_cllr"]
METRICS: tuple[Metric, ...] = get_args(Metric)


def eer(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> float:
    """The equal error rate as a fraction, interpolated between neighbouring ROC points."""
    return eer_and_min_dcf(target_scores, nontarget_scores)[0]


def eer_hull(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> float:
    """The equal error rate on the ROC's convex hull. It never exceeds ``eer``."""
    return Roc.of(target_scores, nontarget_scores).eer_hull()


def min_dcf(
    target_scores: ArrayLike, nontarget_scores: ArrayLike, costs: Costs = NIST_2006
) -> float:
    """The normalised detection cost at the best threshold: from 0 to 1."""
    return eer_and_min_dcf(target_scores, nontarget_scores, costs)[1]


def act_dcf(
    target_scores: ArrayLike, nontarget_scores: ArrayLike, costs: Costs = NIST_2006
) -> float:
    """The normalised cost of accepting LLRs from ``costs.threshold``. It can exceed 1."""
    return Roc.of(target_scores, nontarget_scores).act_dcf(costs)


def cllr(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> float:
    """The cost of natural-log likelihood ratios in bits: 0 is perfect, and all zeros give 1."""
    return mean_log_loss(
        checked_scores(target_scores, "target"), checked_scores(nontarget_scores, "non-target")
    )


def min_cllr(target_scores: ArrayLike, nontarget_scores: ArrayLike) -> float:
    """Cllr after the best calibration that keeps the order of the scores."""
    return Roc.of(target_scores, nontarget_scores).min_cllr()
