"""Sums of products of pair scores: 1 if a positive is rated above a negative, 0.5 for a tie, otherwise 0.

Gallas, Acad Radiol 2006;13:353. The matrix of positives by negatives is never built.
"""

from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.readers.study import Reading, Study

# Up to this size, a contingency table of two readings' levels is faster than sorting.
_MAX_TABLE_ENTRIES_PER_CASE = 30


@dataclass(frozen=True, eq=False)
class PairProducts:
    """`sums[p, q, k]` is the sum of `counts[p, q, k]` products of a score in reading p and a score in reading q.

    For k = 0 to 3, the two pairs share both cases, only the positive, only the negative, or neither.
    `score_sums` is each reading's sum of scores, and `pair_counts` its number of pairs.
    """

    sums: Floats
    counts: Floats
    score_sums: Floats
    pair_counts: Floats


class _PairScores:
    """Per read: `levels` (0 is the highest rating), and `read_sums`, the sum of scores of the pairs that contain it."""

    def __init__(self, reading: Reading) -> None:
        curve = reading.curve
        self.n_positive = curve.n_positive
        self.n_negative = curve.n_negative
        # Merging a run of cells of one class changes no pair's score.
        cell_levels = np.repeat(np.arange(len(curve.corners) - 1.0), np.diff(curve.corners))
        self.levels = reading.expand_to_reads(cell_levels, cell_levels).astype(np.intp)
        self.read_sums = reading.expand_to_reads(
            self.n_negative - (curve.fp[1:] + curve.fp[:-1]) / 2, (curve.tp[1:] + curve.tp[:-1]) / 2
        )
        self.score_sum = float(self.read_sums[: self.n_positive].sum())


def compute_pair_products(study: Study) -> PairProducts:
    reading_scores = [_PairScores(reading) for reading in study.readings]
    n_readings = len(reading_scores)
    sums, counts = np.empty((2, n_readings, n_readings, 4))
    for p, first in enumerate(reading_scores):
        index_by_case = np.full(len(study.truth), -1)
        index_by_case[study.readings[p].cases] = np.arange(first.n_positive + first.n_negative)
        for q, second in enumerate(reading_scores[: p + 1]):
            checkpoint((p * (p + 1) + 2 * q) / (n_readings * (n_readings + 1)))
            matched_indices = index_by_case.take(study.readings[q].cases)
            second_indices = np.flatnonzero(matched_indices >= 0)
            first_indices = matched_indices.take(second_indices)
            # The two readings share m positives and n negatives.
            m = int(second_indices.searchsorted(second.n_positive))
            n = len(second_indices) - m
            both_shared = 0.0
            if m and n:
                both_shared = _sum_score_products(
                    first.levels.take(first_indices), second.levels.take(second_indices), m
                )
            read_products = first.read_sums.take(first_indices) * second.read_sums.take(second_indices)
            positive_shared = read_products[:m].sum() - both_shared
            negative_shared = read_products[m:].sum() - both_shared
            neither_shared = first.score_sum * second.score_sum - positive_shared - negative_shared - both_shared
            sums[p, q] = (both_shared, positive_shared, negative_shared, neither_shared)
            sums[q, p] = sums[p, q]
            m_distinct = first.n_positive * second.n_positive - m
            n_distinct = first.n_negative * second.n_negative - n
            counts[p, q] = (m * n, m * n_distinct, m_distinct * n, float(m_distinct * n_distinct))
            counts[q, p] = counts[p, q]
    score_sums, pair_counts = np.array(
        [(scores.score_sum, scores.n_positive * scores.n_negative) for scores in reading_scores]
    ).T
    return PairProducts(sums, counts, score_sums, pair_counts)


def _sum_score_products(first_levels: Ints, second_levels: Ints, n_positive: int) -> float:
    """Sum, over pairs, the score by `first_levels` times the score by `second_levels`. The positives come first."""
    positives = slice(n_positive)
    negatives = slice(n_positive, None)
    height = int(first_levels.max()) + 1
    width = int(second_levels.max()) + 1
    if height * width <= _MAX_TABLE_ENTRIES_PER_CASE * len(first_levels):
        keys = first_levels * width + second_levels
        table = np.bincount(keys[positives], minlength=height * width).reshape(height, width)
        for axis in (0, 1):
            table = 2 * table.cumsum(axis) - table
        return int(table.take(keys[negatives]).sum()) / 4
    # A pair is either tied in `second_levels`, or ordered by the highest bit in which its two levels differ.
    keys = second_levels * height + first_levels
    total = _sum_scores_within_groups(keys[positives], keys[negatives], height) / 2
    for bit in range((width - 1).bit_length()):
        keys = (second_levels >> (bit + 1)) * height + first_levels
        is_lower = (second_levels >> bit) & 1 == 1
        total += _sum_scores_within_groups(
            keys[positives].compress(~is_lower[positives]), keys[negatives].compress(is_lower[negatives]), height
        )
    return total


def _sum_scores_within_groups(positive_keys: Ints, negative_keys: Ints, n_levels: int) -> float:
    """Sum the scores of the pairs whose cases are in the same group. A key is `group * n_levels + level`."""
    positive_keys = np.sort(positive_keys)
    negative_keys = np.sort(negative_keys)
    group_ends = negative_keys.searchsorted((positive_keys // n_levels + 1) * n_levels)
    tie_starts = negative_keys.searchsorted(positive_keys)
    tie_ends = negative_keys.searchsorted(positive_keys, "right")
    return int((2 * group_ends - tie_starts - tie_ends).sum()) / 2
