"""Score bounds for a ratio that is 0 because of an empty cell (Miettinen and Nurminen, Stat Med 1985;4:213).

The upper bound is the ratio at which Pearson's chi-square, against the maximum likelihood table with that ratio,
reaches `critical_value`.
"""

import math

from rocdesk.stats.inference import compute_critical_z


def compute_chi_square_bound(sample_size: float, level: float, design_effect: float) -> float:
    """Return the `critical_value` for the other functions."""
    return design_effect * compute_critical_z(level) ** 2 * sample_size / (sample_size - 1)


def compute_ratio_upper_bound(first_size: float, count: float, second_size: float, critical_value: float) -> float:
    """Return the bound for the ratio of the proportions 0 / `first_size` and `count` / `second_size`."""
    # The first group's term of the chi-square is the smaller root of a quadratic.
    discriminant = (count - critical_value) ** 2 + 4 * critical_value * count * (1 - count / second_size)
    first_term = 2 * critical_value * count / (count + critical_value + math.sqrt(discriminant))
    second_term = max(critical_value - first_term, 0)
    return first_term / (first_size + first_term) * (1 + second_size * second_term / first_term**2)


def find_odds_ratio_upper_bound(
    diagonal_count: float, first_count: float, second_count: float, critical_value: float
) -> float:
    """Return the bound for a table with `diagonal_count` on the empty cell's diagonal and the other two counts off it.

    The margins are fixed, so one shift determines the whole expected table.
    """
    low = 0.0
    high = min(first_count, second_count)
    shift = high / 2
    while low < shift < high:
        reciprocal_sum = 1 / (diagonal_count + shift) + 1 / (first_count - shift) + 1 / (second_count - shift)
        if shift + shift**2 * reciprocal_sum < critical_value:
            low = shift
        else:
            high = shift
        shift = (low + high) / 2
    return low * (diagonal_count + low) / ((first_count - low) * (second_count - low))
