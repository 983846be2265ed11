"""A path through ROC space, and the metrics that depend only on the order of the scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earwitness.core.arrays import Floats, Indices, Mask
from earwitness.core.costs import NIST_2006, Costs


def normalised_dcf(p_miss: Floats | float, p_fa: Floats | float, costs: Costs) -> Floats:
    """The detection cost, where 1 is the better of accepting and of rejecting everything."""
    dcf = costs.miss_weight * p_miss + costs.false_accept_weight * p_fa
    return np.asarray(dcf / min(costs.miss_weight, costs.false_accept_weight))


@dataclass(frozen=True, eq=False)
class Curve:
    """How many trials of each class a rising threshold has rejected; shapes (points,).

    The first point accepts everything, so the counts start at 0, and the last rejects
    everything, so they end at the class totals. Counts may be sums of weights.
    """

    targets_below: Floats | Indices
    nontargets_below: Floats | Indices

    @cached_property
    def p_miss(self) -> Floats:
        return np.asarray(self.targets_below / self.targets_below[-1])

    @cached_property
    def p_fa(self) -> Floats:
        total = self.nontargets_below[-1]
        return np.asarray((total - self.nontargets_below) / total)

    def subset(self, chosen: Indices | Mask) -> Curve:
        return Curve(self.targets_below[chosen], self.nontargets_below[chosen])

    def corners(self) -> Curve:
        """The same path, without the points that lie inside a run of one class."""
        curve = self._distinct()
        targets, nontargets = curve.targets_below, curve.nontargets_below
        turns = (targets[2:] > targets[:-2]) & (nontargets[2:] > nontargets[:-2])
        return curve.subset(np.concatenate([[True], turns, [True]]))

    @cached_property
    def hull(self) -> Curve:
        """The lower convex hull: its edges are the blocks of pool-adjacent-violators."""
        from scipy.optimize import isotonic_regression

        curve = self._distinct()
        targets = np.diff(curve.targets_below)
        trials = targets + np.diff(curve.nontargets_below)
        return curve.subset(isotonic_regression(targets / trials, weights=trials).blocks)

    def eer(self) -> float:
        """Where the lines between neighbouring points cross P_miss = P_fa."""
        return float(np.interp(0.0, self.p_miss - self.p_fa, self.p_miss))

    def dcf(self, costs: Costs = NIST_2006) -> Floats:
        """The normalised detection cost at each point."""
        return normalised_dcf(self.p_miss, self.p_fa, costs)

    def min_dcf(self, costs: Costs = NIST_2006) -> float:
        return float(self.dcf(costs).min())

    def min_cllr(self) -> float:
        """Cllr when the trials of each hull edge get the ratio of its two class shares."""
        targets, nontargets = np.diff(self.hull.p_miss), -np.diff(self.hull.p_fa)
        shares = np.concatenate([targets, nontargets])
        both = np.tile(targets + nontargets, 2)
        present = shares > 0
        return float(shares[present] @ np.log2(both[present] / shares[present]) / 2)

    def _distinct(self) -> Curve:
        rejected = self.targets_below + self.nontargets_below
        return self.subset(np.concatenate([[True], rejected[1:] > rejected[:-1]]))
