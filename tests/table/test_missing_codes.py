import numpy as np
import pytest

from rocdesk.table.missing_codes import find_suspected_codes


@pytest.mark.parametrize(
    ("values", "expected_codes"),
    [
        ([40, 55, 70, 999], [999]),
        ([40, 55, 70, -99, -99, 999], [-99, 999]),
        ([1, 2, 3, 9, 9], [9]),
        ([1, 2, 3, 9], []),
        ([1, 5, 8, 9, 9], []),
        ([90, 95, 97, 99, 99], []),
        ([10, 999, 2000], []),
        ([np.nan], []),
        ([0.4, 1.2, 3, 250, -100, -100], [-100]),
        ([0, 1, 2, 3, -7, -7, -8, -8], [-8, -7]),
        ([0.2, 0.3, 0.5, 0.6, 40, -1, -1, -1, -1], [-1]),
        ([165, 400, 760, 1000, 1400, 90_000, -100, -100, -100, -100], [-100]),
        ([3, 4, 5, 40, -6, -6], []),
        ([0, 1, 2, 3, -2, -2], []),
        ([0, 100, 200, -100, -100], []),
        ([5, 6, 7, -3.5, -100, -100], []),
    ],
)
def test_only_codes_far_outside_the_data_are_suspected(values, expected_codes):
    assert find_suspected_codes(np.array(values, float)) == expected_codes


def test_false_positive_rate_on_clean_data_is_under_one_percent():
    rng = np.random.default_rng(1)
    generators = (
        lambda size: rng.lognormal(3, 1.2, size).round(),
        lambda size: rng.normal(90, 6, size).clip(0, 99).round(),
        lambda size: rng.integers(0, 10, size).astype(float),
        lambda size: rng.normal(1, 1, size).round(),
        lambda size: rng.normal(30, 20, size).round(),
        lambda size: rng.normal(2, 1, size).round(1),
        lambda size: (rng.normal(40, 30, size) / 10).round() * 10,
        lambda size: rng.poisson(3, size).astype(float),
    )
    is_suspected = []
    for generate_values in generators:
        for size in (20, 60, 300):
            is_suspected += [bool(find_suspected_codes(generate_values(size))) for _ in range(100)]
    assert np.mean(is_suspected) < 0.01
