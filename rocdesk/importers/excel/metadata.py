"""The properties of a sheet that affect what the user sees, and that calamine does not report."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

# (row, column), zero-based.
CellIndex = tuple[int, int]
# The top left and the bottom right cell.
CellRange = tuple[CellIndex, CellIndex]

# Worded like a spreadsheet's error value, so that a column that has it raises the same question.
UNCALCULATED_TEXT = "#UNCALCULATED!"

# Quoted text, escaped characters, padding, and colours or conditions in brackets.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass(frozen=True)
class NumberFormat:
    """`min_digit_count` is the width to which an integer is padded with zeros, or 0."""

    is_percent: bool = False
    min_digit_count: int = 0


PERCENT_FORMAT = NumberFormat(is_percent=True)


@dataclass
class SheetMetadata:
    """All indices are zero-based."""

    merged_ranges: list[CellRange] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    # (column, format) -> the rows of the cells that have the format.
    formatted_rows: defaultdict[tuple[int, NumberFormat], list[int]] = field(default_factory=lambda: defaultdict(list))
    # Column -> row -> the text of a formula that has an error or no result.
    error_texts: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    # Isolated cells far from all others, which are not loaded.
    stray_cells: list[CellIndex] = field(default_factory=list)


def parse_number_format(format_code: str) -> NumberFormat | None:
    """Return what Excel's `format_code` does to a positive number, or None if it neither scales nor pads it."""
    pattern = _FORMAT_LITERAL.sub("", format_code).partition(";")[0].strip()
    if "%" in pattern:
        return PERCENT_FORMAT
    if re.fullmatch("00+", pattern):
        return NumberFormat(min_digit_count=len(pattern))
    return None
