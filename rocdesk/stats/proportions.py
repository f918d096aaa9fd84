"""Confidence intervals for a proportion."""

from typing import Literal

import numpy as np

from rocdesk.core.arrays import Floats
from rocdesk.stats.inference import ROUNDING_TOLERANCE, compute_critical_z

BootstrapIntervalMethod = Literal["wilson", "percentile"]


def compute_wilson_interval(
    proportion: Floats | float, sample_size: Floats | float, level: float
) -> tuple[Floats, Floats]:
    """Return Wilson's score interval (J Am Stat Assoc 1927;22:209), without continuity correction."""
    k = compute_critical_z(level) ** 2 / sample_size
    half_width = np.sqrt(k * proportion * (1 - proportion) + k * k / 4)
    low = (proportion + k / 2 - half_width) / (1 + k)
    high = (proportion + k / 2 + half_width) / (1 + k)
    return np.where(proportion == 0, 0.0, low), np.where(proportion == 1, 1.0, high)


def compute_modified_wilson_interval(
    sensitivity: Floats, se: Floats, n_positive: float, n_negative: float, specificity: Floats, level: float
) -> tuple[Floats, Floats]:
    """Return the interval of a curve's `sensitivity` at one specificity, or of its mean over a range.

    This is Wilson's interval for the effective sample size that `se` implies, reduced for few degrees of freedom as by
    Korn and Graubard (Survey Methodology 1998;24:193).

    The lower bound depends on the false positives at `specificity`, the midpoint of the range, and the upper bound on
    the true negatives. No resample contains a score outside the observed range, so `se` is too small if these are few.
    """
    from scipy.special import stdtrit

    has_variance = (se > ROUNDING_TOLERANCE) & (np.minimum(sensitivity, 1 - sensitivity) > ROUNDING_TOLERANCE)
    binomial_variance = np.where(has_variance, sensitivity * (1 - sensitivity), np.inf)
    implied_size = binomial_variance / np.where(has_variance, se, 1) ** 2

    def compute_interval(negative_proportion: Floats, boundary_distance: Floats) -> tuple[Floats, Floats]:
        # With a count under 0.05, the bound is 0 or 1 anyway.
        count: Floats = np.clip(2 * negative_proportion * n_negative, 0.05, n_negative)
        is_sparse = ~has_variance | (np.minimum(n_positive, count) * boundary_distance < 1)
        max_size: Floats = np.minimum(n_positive, 3 * count)
        capped_size: Floats = np.minimum(implied_size, max_size)
        satterthwaite_df: Floats = (1 / count + 1 / n_positive) ** 2 / (1 / count**3 + 1 / n_positive**3)
        df: Floats = np.where(is_sparse, count, satterthwaite_df)
        shrinkage: Floats = (compute_critical_z(level) / stdtrit(df, (1 + level) / 2)) ** 2
        effective_size: Floats = np.where(is_sparse, capped_size, implied_size)
        return compute_wilson_interval(sensitivity, np.maximum(effective_size * shrinkage, 1e-4), level)

    low, _ = compute_interval(1 - specificity, 1 - sensitivity)
    _, high = compute_interval(specificity, sensitivity)
    return np.clip(low, 0, 1), np.clip(high, 0, 1)


def compute_clopper_pearson_interval(count: float, total: float, level: float) -> tuple[float, float]:
    """Return the exact binomial interval (Clopper and Pearson, Biometrika 1934;26:404)."""
    from scipy.special import betaincinv

    def compute_lower_bound(successes: float) -> float:
        return float(betaincinv(successes, total - successes + 1, (1 - level) / 2)) if successes else 0.0

    return compute_lower_bound(count), 1 - compute_lower_bound(total - count)
