"""Sample size planning. `ratio` is the number of negatives per positive throughout."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from rocdesk.stats.inference import compute_critical_z
from rocdesk.stats.proportions import compute_wilson_interval

# Maps the number of positives to a power or to the width of an interval.
PlanningFunction = Callable[[float], float]
MAX_POSITIVES = 10_000_000
_STANDARD_NORMAL = NormalDist()


def find_required_positives(function: PlanningFunction, target: float, *, is_increasing: bool) -> float | None:
    """Return the unrounded number of positives at which `function` reaches `target`; None if above MAX_POSITIVES.

    `is_increasing` is true for a power and false for a width.
    """
    if (function(MAX_POSITIVES) < target) == is_increasing:
        return None
    log_low = 0.0
    log_high = math.log(MAX_POSITIVES)
    for _ in range(60):
        midpoint = (log_low + log_high) / 2
        if (function(math.exp(midpoint)) < target) == is_increasing:
            log_low = midpoint
        else:
            log_high = midpoint
    return math.exp(log_high)


def build_auc_power_function(auc: float, ratio: float, alpha: float, sides: int) -> PlanningFunction:
    """Return the power function of the test of one AUC against 0.5.

    Obuchowski, Lieber and Wians (Clin Chem 2004;50:1118), with their rounded constants; valid for ordinal ratings too.
    """
    a = 1.414 * _STANDARD_NORMAL.inv_cdf(auc)
    null_sd = math.sqrt(0.0792 * (1 + 1 / ratio))
    alternative_sd = math.sqrt(0.0099 * math.exp(-a * a / 2) * (5 * a * a + 8 + (a * a + 8) / ratio))
    z = -_STANDARD_NORMAL.inv_cdf(alpha / sides)

    def compute_power(n_positive: float) -> float:
        return _STANDARD_NORMAL.cdf((abs(auc - 0.5) * math.sqrt(n_positive) - z * null_sd) / alternative_sd)

    return compute_power


def build_difference_power_function(
    difference: float, unit_variance: float, alpha: float, sides: int
) -> PlanningFunction:
    """Return the power function of DeLong's test. `unit_variance` is that of `difference` with one positive."""
    z = -_STANDARD_NORMAL.inv_cdf(alpha / sides)
    return lambda n_positive: _STANDARD_NORMAL.cdf(abs(difference) * math.sqrt(n_positive / unit_variance) - z)


def compute_difference_variance(first_auc: float, second_auc: float, correlation: float, ratio: float) -> float:
    """Return the variance with one positive, for equal-variance normal scores with this within-class `correlation`."""
    first_variance = _compute_auc_covariance(first_auc, first_auc, 1, ratio)
    second_variance = _compute_auc_covariance(second_auc, second_auc, 1, ratio)
    return first_variance + second_variance - 2 * _compute_auc_covariance(first_auc, second_auc, correlation, ratio)


def build_auc_width_function(auc: float, ratio: float, level: float) -> PlanningFunction:
    """Return the function for the full width of the AUC's interval, for equal-variance normal scores."""
    unit_variance = _compute_auc_covariance(auc, auc, 1, ratio)
    return lambda n_positive: 2 * compute_critical_z(level) * math.sqrt(unit_variance / n_positive)


def build_rate_width_function(sensitivity: float, specificity: float, ratio: float, level: float) -> PlanningFunction:
    """Return the function for the full width of the wider of the two Wilson intervals."""

    def compute_width(rate: float, class_size: float) -> float:
        low, high = compute_wilson_interval(rate, class_size, level)
        return float(high - low)

    return lambda n_positive: max(
        compute_width(sensitivity, n_positive), compute_width(specificity, n_positive * ratio)
    )


def _compute_auc_covariance(first_auc: float, second_auc: float, correlation: float, ratio: float) -> float:
    """Return the covariance of two AUCs with one positive.

    Two positive-negative pairs with a patient in common have half the `correlation` of that patient's two scores.
    Their covariance is the integral of the bivariate normal density over the correlation (Plackett).
    """
    nodes, weights = np.polynomial.legendre.leggauss(16)
    r = (nodes + 1) * correlation / 4
    a = _STANDARD_NORMAL.inv_cdf(first_auc)
    b = _STANDARD_NORMAL.inv_cdf(second_auc)
    density = np.exp((2 * r * a * b - a * a - b * b) / (2 * (1 - r * r))) / (2 * np.pi * np.sqrt(1 - r * r))
    return float(density @ weights) * correlation / 4 * (1 + 1 / ratio)
