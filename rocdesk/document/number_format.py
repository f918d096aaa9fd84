"""Number formatting for all outputs. Digits are added wherever rounding would be misleading."""

import math
from dataclasses import dataclass

from rocdesk.core.text import format_exact_number

MINUS_SIGN = "−"
_MAX_EXTRA_DIGITS = 4
_SIGNIFICANCE_LEVELS = (0.001, 0.01, 0.05, 0.1)


@dataclass(frozen=True)
class Digits:
    """The precision of a formatted number.

    If `decimals` is None, all digits needed for a round trip are printed. If `significant` is true, `decimals` counts
    significant digits, for numbers of any magnitude.
    """

    decimals: int | None = 3
    percent: bool = False
    significant: bool = False


AREA_DIGITS = Digits()
PERCENT_DIGITS = Digits(1, percent=True)
RATIO_DIGITS = Digits(2)
EXACT_DIGITS = Digits(None)


def format_number(value: float, digits: Digits = AREA_DIGITS) -> str:
    """Format `value` so that only 0 prints as zero, and only 1 (or 100%) as one."""
    return _format_value(value, digits, 0)


def format_interval(low: float, high: float, digits: Digits = AREA_DIGITS) -> str:
    """Return "low to high", with enough digits for the bounds to differ."""
    for extra_digits in range(16):
        low_text = _format_value(low, digits, extra_digits)
        high_text = _format_value(high, digits, extra_digits)
        if low_text != high_text:
            break
    return f"{low_text} to {high_text}"


def format_p_value(p: float) -> str:
    """Format `p` in journal style, without rounding it onto a conventional significance level."""
    if p < 0.001:
        return "<.001"
    if p > 0.99:
        return ">.99"
    decimals = 2 if p >= 0.105 else 3
    while decimals < 8 and round(p, decimals) != p and round(p, decimals) in _SIGNIFICANCE_LEVELS[1:]:
        decimals += 1
    return f"{p:.{decimals}f}".removeprefix("0")


def format_p_clause(p: float) -> str:
    """Return text such as “P = .030” or “P < .001”."""
    text = format_p_value(p)
    return f"P {text[0]} {text[1:]}" if text[0] in "<>" else f"P = {text}"


def format_exact_percent(proportion: float) -> str:
    """Format a `proportion` that the user entered as a percentage with all its digits, such as “97.5%”."""
    return f"{100 * proportion:.10g}%"


def _format_value(value: float, digits: Digits, extra_digits: int) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else MINUS_SIGN + "∞"
    if digits.decimals is None:
        return format_exact_number(value).replace("-", MINUS_SIGN)
    min_decimals = digits.decimals + extra_digits
    if digits.significant:
        return f"{value + 0.0:#.{min_decimals}g}".removesuffix(".").replace("-", MINUS_SIGN)
    scale = 100 if digits.percent else 1
    unit = "%" if digits.percent else ""
    magnitude = abs(value) * scale
    sign = MINUS_SIGN if value < 0 else ""
    for decimals in range(min_decimals, min_decimals + _MAX_EXTRA_DIGITS + 1):
        rounded = round(magnitude, decimals)
        if rounded not in (0, scale) or abs(rounded - magnitude) < 1e-14 * rounded or magnitude == 0:
            return f"{sign}{magnitude:.{decimals}f}{unit}"
    if rounded == 0:
        return f"{sign}{magnitude:.1e}{unit}".replace("-", MINUS_SIGN)
    return f"{sign}{magnitude:.15g}{unit}"
