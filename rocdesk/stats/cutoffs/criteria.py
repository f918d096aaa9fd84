"""Cut-off selection: the point of the curve that is optimal under a criterion.

Each criterion is a penalty that increases with the false negatives and with the false positives. It is an integer,
so that ties are detected exactly.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from rocdesk.core.arrays import BoolArray, Ints
from rocdesk.stats.roc.curve import RocCurve
from rocdesk.stats.roc.partial_auc import RocAxis

# A float array for speed, or an object array of Python integers where floats lack the precision.
CountArray = Any


@dataclass(frozen=True)
class Youden:
    """Maximum sensitivity + specificity - 1 (Youden, Cancer 1950;3:32)."""

    def compute_penalty(self, curve: RocCurve, fn: CountArray, fp: CountArray) -> CountArray:
        return fn * curve.n_negative + fp * curve.n_positive


@dataclass(frozen=True)
class ClosestTopLeft:
    """Minimum (1 - sensitivity)² + (1 - specificity)²."""

    def compute_penalty(self, curve: RocCurve, fn: CountArray, fp: CountArray) -> CountArray:
        return (fn * curve.n_negative) ** 2 + (fp * curve.n_positive) ** 2


@dataclass(frozen=True)
class MinExpectedCost:
    """Minimum expected cost (Metz, Semin Nucl Med 1978;8:283).

    `cost_ratio` is the cost of a false negative divided by that of a false positive.
    """

    cost_ratio: float
    prevalence: float

    def __post_init__(self) -> None:
        if not 0 < self.cost_ratio < math.inf:
            raise ValueError("the cost ratio must be above 0")
        if not 0 < self.prevalence < 1:
            raise ValueError("the prevalence must lie between 0 and 1")

    @property
    def slope(self) -> float:
        """The slope of the iso-cost lines, one of which is tangent to the curve at the optimal point."""
        return float(self._exact_slope)

    @cached_property
    def _exact_slope(self) -> Fraction:
        prevalence = _convert_to_fraction(self.prevalence)
        return (1 - prevalence) / (_convert_to_fraction(self.cost_ratio) * prevalence)

    def compute_penalty(self, curve: RocCurve, fn: CountArray, fp: CountArray) -> CountArray:
        numerator, denominator = self._exact_slope.as_integer_ratio()
        return fn * (curve.n_negative * denominator) + fp * (curve.n_positive * numerator)


@dataclass(frozen=True)
class RequiredRate:
    """The maximum of the other rate, subject to `axis` being at least `value`. Ties go to the higher `axis` rate."""

    axis: RocAxis
    value: float

    def __post_init__(self) -> None:
        if not 0 <= self.value <= 1:
            raise ValueError(f"the required {self.axis} must lie within 0 to 1")

    def compute_penalty(self, curve: RocCurve, fn: CountArray, fp: CountArray) -> CountArray:
        if self.axis == "sensitivity":
            return self._compute_specificity_penalty(curve.mirrored, fn=fp, fp=fn)
        return self._compute_specificity_penalty(curve, fn, fp)

    def _compute_specificity_penalty(self, curve: RocCurve, fn: CountArray, fp: CountArray) -> CountArray:
        is_infeasible = fp > curve.compute_false_positives(self.value)
        return (is_infeasible * (curve.n_positive + 1) + fn) * (curve.n_negative + 1) + fp


Criterion = Youden | ClosestTopLeft | MinExpectedCost | RequiredRate


def find_optimal_points(curve: RocCurve, criterion: Criterion) -> tuple[int, ...]:
    """Return every tied optimum, by descending cut-off. `RequiredRate` has exactly one.

    Both end points are candidates. Point 0 classifies every row as negative and has no cut-off: it is returned if no
    observed cut-off is better, as with a low prevalence or an unattainable specificity. The last point classifies every
    row as positive. If no cut-off is better than chance, Youden's optima include both.
    """
    corners = curve.corners
    optimal_mask = compute_optimal_mask(curve, criterion, curve.tp[None, corners], curve.fp[None, corners])
    return tuple(corners[optimal_mask[0]].tolist())


def compute_optimal_mask(curve: RocCurve, criterion: Criterion, tp: Ints, fp: Ints) -> BoolArray:
    """Return a mask of the optima in each row of `tp` and `fp`. Every row has the class sizes of `curve`."""
    fn = np.subtract(curve.n_positive, tp, dtype=np.float64)
    penalties = criterion.compute_penalty(curve, fn, fp.astype(np.float64))
    min_penalties = penalties.min(axis=1, keepdims=True)
    is_inexact = min_penalties >= 2**53
    optimal_mask: BoolArray = penalties <= min_penalties * np.where(is_inexact, 1 + 1e-14, 1)
    for row in np.flatnonzero(is_inexact):
        candidates = np.flatnonzero(optimal_mask[row])
        if len(candidates) > 1:
            exact_fn = (curve.n_positive - tp[row, candidates]).astype(object)
            exact_penalties = criterion.compute_penalty(curve, exact_fn, fp[row, candidates].astype(object))
            optimal_mask[row, candidates] = exact_penalties == exact_penalties.min()
    return optimal_mask


def _convert_to_fraction(number: float) -> Fraction:
    """Return 1/10 for 0.1 and 41/113 for 41 / 113, rather than their binary approximations."""
    simple_fraction = Fraction(number).limit_denominator(10**9)
    return simple_fraction if float(simple_fraction) == number else Fraction(number)
