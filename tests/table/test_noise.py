import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocdesk.table.noise import remove_noise

DECIMALS = np.array([0.7, 0.1, -2.3, 0.5, 12.34, 3, 0.00123, 98765.4, np.nan, np.inf, 0])
# 17 digits give the exact value. Stata exports 8, C programs 9, and R and Excel 15.
DIGIT_COUNTS = [8, 9, 15, 17]


def export_single_precision(values, digit_count):
    """Return `values` as they are parsed after being stored in single precision and printed."""
    return np.array([float(f"{value:.{digit_count}g}") for value in np.float32(values).tolist()])


def assert_unchanged(values):
    result, noise_kind = remove_noise(values)
    assert result is values
    assert noise_kind is None


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 900)), min_size=5, max_size=40))
def test_subtraction_noise_is_removed(pairs):
    minuends, subtrahends = np.array([(3, 1), (9, 7), *pairs]).T
    result, noise_kind = remove_noise(minuends / 10 - subtrahends / 10)
    np.testing.assert_array_equal(result, (minuends - subtrahends) / 10)
    assert noise_kind == "arithmetic"


def test_subtraction_residue_becomes_zero():
    result, _ = remove_noise(np.array([0.1 + 0.2 - 0.3, 0.1 + 0.2, 0.3, 0]))
    assert result.tolist() == [0, 0.3, 0.3, 0]


@pytest.mark.parametrize("digit_count", DIGIT_COUNTS)
def test_single_precision_noise_is_removed(digit_count):
    values = export_single_precision(DECIMALS, digit_count)
    assert values[0] < 0.7
    result, noise_kind = remove_noise(values)
    np.testing.assert_array_equal(result, DECIMALS)
    assert noise_kind == "single_precision"
    assert values[0] < 0.7, "the input was modified"


@pytest.mark.parametrize("digit_count", DIGIT_COUNTS)
@given(st.lists(st.integers(-999_999, 999_999), max_size=20), st.integers(1, 8))
def test_every_six_digit_decimal_is_restored(digit_count, mantissas, decimal_count):
    decimals = np.array([0.7, *(float(f"{mantissa}e-{decimal_count}") for mantissa in mantissas)])
    np.testing.assert_array_equal(remove_noise(export_single_precision(decimals, digit_count))[0], decimals)


@pytest.mark.parametrize("digit_count", DIGIT_COUNTS)
@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-9_999_999, 9_999_999), st.integers(0, 9)), min_size=1, max_size=8),
    st.integers(0, 3),
)
def test_single_precision_values_keep_their_strict_order(digit_count, decimal_parts, neighbour_count):
    floats = [np.float32([float(f"{mantissa}e-{exponent}") for mantissa, exponent in decimal_parts])]
    for _ in range(neighbour_count):
        floats = [np.nextafter(floats[0], -np.inf), *floats, np.nextafter(floats[-1], np.inf)]
    values = np.unique(export_single_precision(np.concatenate(floats), digit_count))
    result, _ = remove_noise(values)
    assert (np.diff(result) > 0).all()
    np.testing.assert_allclose(result, values, rtol=2e-7)


def test_integer_code_is_kept_among_noisy_values():
    assert remove_noise(np.array([0.69999999, 0.30000001, 99_999_999]))[0].tolist() == [0.7, 0.3, 99_999_999]


def test_short_decimals_are_unchanged():
    assert_unchanged(DECIMALS)


def test_fifteen_digit_identifiers_are_unchanged():
    assert_unchanged(123_456_780_000_000.0 + np.arange(5))


def test_saturated_probabilities_are_unchanged():
    logits = np.arange(28.0, 37)
    assert_unchanged(1 / (1 + np.exp(-logits)))
    assert_unchanged(1 / (1 + np.exp(np.concatenate((-logits, logits)))))


def test_saturated_single_precision_probabilities_are_unchanged():
    assert_unchanged(1 - np.arange(4) * 2.0**-24)


def test_random_doubles_are_unchanged():
    assert_unchanged(np.random.default_rng(1).random(50))


def test_one_double_precision_value_disables_noise_removal():
    assert_unchanged(np.append(export_single_precision([0.7] * 600, 17), np.pi))
