"""Paired differences in sensitivity and in specificity between two tests at their cut-offs."""

import math
from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import BoolArray, Ints
from rocdesk.stats.clusters import compute_design_effect
from rocdesk.stats.inference import Estimate, compute_normal_p_value, find_lower_score_bound
from rocdesk.stats.roc.curve import Ranking


@dataclass(frozen=True)
class PairedProportions:
    """Of `total` rows, `first_only_count` are classified correctly by the first test only.

    `difference` is first minus second, with Tango's interval, and McNemar's z and P value without continuity
    correction. They come from one score test, so they always agree. `exact_p_value` is binomial, and may disagree.
    """

    first_only_count: int
    second_only_count: int
    total: int
    difference: Estimate
    exact_p_value: float | None


@dataclass(frozen=True)
class PairedCutoffComparison:
    sensitivity: PairedProportions
    specificity: PairedProportions


def compare_cutoffs(
    first: Ranking, first_point: int, second: Ranking, second_point: int, *, level: float = 0.95
) -> PairedCutoffComparison:
    """Compare two tests. If clustered, counts are divided by the design effect and there is no exact P value."""
    clusters = first.clusters
    sensitivity = _compare_class(
        first.positive_cells < first_point,
        second.positive_cells < second_point,
        clusters.positive_patients if clusters else None,
        level,
    )
    specificity = _compare_class(
        first.negative_cells >= first_point,
        second.negative_cells >= second_point,
        clusters.negative_patients if clusters else None,
        level,
    )
    return PairedCutoffComparison(sensitivity, specificity)


def compare_paired_proportions(first_count: int, second_count: int, total: int, level: float) -> PairedProportions:
    """Apply McNemar's test (Psychometrika 1947;12:153) to the two discordant counts. If both are 0, z = 0 and P = 1."""
    from scipy.special import bdtr

    exact_p_value = min(1.0, 2 * float(bdtr(min(first_count, second_count), first_count + second_count, 0.5)))
    difference = _build_score_estimate(first_count, second_count, total, level)
    return PairedProportions(first_count, second_count, total, difference, exact_p_value)


def _compare_class(
    is_first_correct: BoolArray, is_second_correct: BoolArray, patient_indices: Ints | None, level: float
) -> PairedProportions:
    first_only_mask = is_first_correct & ~is_second_correct
    second_only_mask = is_second_correct & ~is_first_correct
    first_count = int(np.count_nonzero(first_only_mask))
    second_count = int(np.count_nonzero(second_only_mask))
    total = len(is_first_correct)
    if patient_indices is None:
        return compare_paired_proportions(first_count, second_count, total, level)
    category_masks = (first_only_mask, second_only_mask, is_first_correct == is_second_correct)
    counts = np.column_stack([np.bincount(patient_indices, mask) for mask in category_masks])
    difference = (first_count - second_count) / total
    effect = compute_design_effect(counts.astype(np.float64), [1 - difference, -1 - difference, -difference])
    estimate = _build_score_estimate(first_count / effect, second_count / effect, total / effect, level)
    return PairedProportions(first_count, second_count, total, estimate, None)


def _build_score_estimate(b: float, c: float, n: float, level: float) -> Estimate:
    """Return the difference for the discordant counts b and c among n pairs, in Tango's notation."""
    z = (b - c) / math.sqrt(b + c) if b + c else 0.0
    low = _find_tango_lower_bound(b, c, n, level)
    high = -_find_tango_lower_bound(c, b, n, level)
    return Estimate((b - c) / n, None, low, high, z, compute_normal_p_value(z), "tango")


def _find_tango_lower_bound(b: float, c: float, n: float, level: float) -> float:
    """Return the lower bound of Tango's interval (Stat Med 1998;17:891).

    Given a difference d, the maximum likelihood probability q of cell c solves
    2n q² + [(2n - b + c) d - b - c] q - c d (1 - d) = 0, and the variance is [2q + d (1 - d)] / n.
    """

    def compute_variance(d: float) -> float:
        linear_term = (2 * n - b + c) * d - b - c
        q = (math.sqrt(max(0.0, linear_term**2 + 8 * n * c * d * (1 - d))) - linear_term) / (4 * n)
        return (2 * q + d * (1 - d)) / n

    return find_lower_score_bound((b - c) / n, compute_variance, level, -1.0)
