"""Text normalisation, and the formatting of numbers, lists and counts in messages."""

import math
import unicodedata
from collections.abc import Sequence

import numpy as np


def normalize_text(text: str) -> str:
    """Return a key that is equal for texts that differ only in letter case, spacing or character width."""
    if text.isascii() and text.isalnum():
        # The usual identifier, of which a table may hold millions.
        return text.lower()
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def format_exact_number(number: float) -> str:
    """Return the shortest text that parses to exactly `number`, or an empty text for NaN."""
    if math.isnan(number):
        return ""
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    return repr(float(number) + 0.0).removesuffix(".0")


def format_list(items: Sequence[str], total: int | None = None) -> str:
    """Return "a, b and c", or "a, b and 5 more" if `total` exceeds the number of items."""
    omitted_count = (total or len(items)) - len(items)
    if omitted_count:
        items = [*items, f"{omitted_count:,} more"]
    if len(items) < 3:
        return " and ".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def format_quoted_list(texts: Sequence[str], max_count: int = 8) -> str:
    return format_list([f"“{text}”" for text in texts[:max_count]], len(texts))


def pluralize(noun: str, count: int | np.integer) -> str:
    return noun if count == 1 else f"{noun}s"


def format_count(count: int | np.integer, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {pluralize(noun, count)}"
