import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rocdesk.document.number_format import EXACT_DIGITS, PERCENT_DIGITS, format_interval, format_number, format_p_value


def parse_number(text):
    return float(text.replace("−", "-"))


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (0.0004, "<.001"),
        (0.001, ".001"),
        (0.0304, ".030"),
        (0.04996, ".04996"),
        (0.05, ".050"),
        (0.234, ".23"),
        (1, ">.99"),
    ],
)
def test_p_values_follow_journal_style(p, expected):
    assert format_p_value(p) == expected


def test_rounding_never_reaches_zero_or_one():
    assert [
        format_number(-0.0003),
        format_number(0.9996),
        format_number(-0.0),
        format_number(0.99996, PERCENT_DIGITS),
    ] == [
        "−0.0003",
        "0.9996",
        "0.000",
        "99.996%",
    ]


@given(st.floats(0.001, 0.99), st.sampled_from([0.01, 0.05, 0.1]))
def test_rounding_a_p_value_preserves_significance(p, level):
    assert (parse_number(format_p_value(p)) < level) == (p < level)


@given(st.floats(-1, 1), st.floats(1e-12, 1))
def test_formatted_interval_bounds_differ(low, width):
    assume(low + width > low)
    low_text, high_text = format_interval(low, low + width).split(" to ")
    assert parse_number(low_text) < parse_number(high_text)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_exact_format_round_trips(value):
    assert parse_number(format_number(value, EXACT_DIGITS)) == value
