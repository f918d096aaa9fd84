import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from rocdesk.stats.inference import adjust_p_values_holm, build_percentile_estimate


@given(st.lists(st.none() | st.sampled_from([0.01, 0.04]) | st.floats(0, 1), max_size=6))
def test_holm_equals_the_closed_bonferroni_test(p_values):
    defined_values = [p for p in p_values if p is not None]
    for p, adjusted in zip(p_values, adjust_p_values_holm(p_values), strict=True):
        if p is None:
            assert adjusted is None
        else:
            max_adjusted = max(q * sum(other >= q for other in defined_values) for q in defined_values if q <= p)
            assert adjusted == approx(min(1, max_adjusted))


def test_percentile_bounds_are_order_statistics():
    result = build_percentile_estimate(500, np.arange(999.0, 0, -1), 0.9)
    assert (result.ci_low, result.ci_high) == (50, 950)


def test_percentile_p_value_equals_alpha_at_the_interval_bound():
    values = np.arange(1.0, 1000)
    assert build_percentile_estimate(500, values, 0.9, null_value=49.5).p_value == approx(0.1)
    assert build_percentile_estimate(500, values, 0.9, null_value=50).p_value > 0.1
