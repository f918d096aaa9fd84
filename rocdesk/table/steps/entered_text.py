"""Conversion of typed or pasted text to the scale and spelling of its column.

This runs before a step is recorded, never when one is replayed, so that a saved project keeps its results.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rocdesk.core.arrays import Floats
from rocdesk.core.errors import DataError
from rocdesk.core.text import format_exact_number
from rocdesk.table.cell_parser import parse_cell
from rocdesk.table.column import CellKind, Column
from rocdesk.table.labels import parse_typed_number

# A number is implausible if it is outside the range of the column's magnitudes by more than this factor.
_MAX_RANGE_RATIO = 100
_MARKS_TO_ASCII = str.maketrans("．，", ".,")


def resolve_entered_texts(column: Column, texts: Sequence[str]) -> list[str]:
    """Return the text to record for each of `texts`. Raise DataError for a number with two plausible values."""
    resolver = _TextResolver(column)
    resolved_texts = {text: resolver.resolve_text(text) for text in dict.fromkeys(texts)}
    return [resolved_texts[text] for text in texts]


def _has_percent_sign(text: str) -> bool:
    return text.rstrip().endswith(("%", "％"))


class _TextResolver:
    def __init__(self, column: Column) -> None:
        self._column = column

    def resolve_text(self, text: str) -> str:
        number = parse_typed_number(text, self._column.decimal)
        if number is None:
            number = parse_cell(text, self._column.decimal)[1]  # a detection limit
        if math.isnan(number) or text in self._non_numeric_texts:
            return text
        self._check_percent_scale(text, number)
        text = self._resolve_marks(text)
        number = parse_typed_number(text, self._column.decimal)
        if number is None:
            return text
        missing_text = self._missing_texts_by_code.get(number)
        if missing_text or any(lower <= number <= upper for lower, upper in self._column.missing_ranges):
            # `SetCells` reads any number with a point as a result.
            return missing_text if missing_text and "." not in missing_text else "NA"
        return self._padded_texts.get(text, text)

    def _check_percent_scale(self, text: str, number: float) -> None:
        """The text "5%" has the value 5, but a workbook stores a cell that it displays as 5% as 0.05."""
        if not number or not len(self._magnitudes):
            return
        name = self._column.name
        if _has_percent_sign(text) and not self._percent_count:
            raise DataError(
                f"“{text}” may mean {number / 100:.15g} or {number:.15g}, because the numbers in “{name}” have no "
                "percent sign. Enter it without the sign, on the scale that the table shows."
            )
        is_proportion = abs(number) < 1 and not _has_percent_sign(text)
        if is_proportion and self._percent_count >= len(self._magnitudes) and self._range[1] > 1:
            raise DataError(
                f"“{text}” may mean {number * 100:.15g}% or {number:.15g}%, because the numbers in “{name}” are "
                "percentages. Enter it with a percent sign."
            )

    def _resolve_marks(self, text: str) -> str:
        """Resolve a text such as "1.250", whose mark may be a decimal mark or a thousands separator."""
        column = self._column
        decimal_value, grouped_value = sorted(abs(parse_cell(text, mark)[1]) for mark in (".", ","))
        if not decimal_value < grouped_value:
            return text
        ascii_text = text.translate(_MARKS_TO_ASCII)
        mark = "." if "." in ascii_text else ","
        decimal_text = ascii_text.replace(mark, column.decimal)
        grouped_text = ascii_text.replace(mark, "")
        minimum, maximum = self._range
        is_decimal, is_grouped = (
            minimum / _MAX_RANGE_RATIO <= value <= maximum * _MAX_RANGE_RATIO
            for value in (decimal_value, grouped_value)
        )
        if not column.ambiguous_text:
            if mark == column.decimal and (is_decimal or not is_grouped):
                return text
            if mark != column.decimal and ((is_grouped and not is_decimal) or text in self._numeric_texts):
                return grouped_text
            # The grid shows, and copies, a plain number with a point whatever the column's decimal mark is.
            if mark == "." and is_decimal and not is_grouped:
                return decimal_text
        raise DataError(
            f"“{text}” in “{column.name}” may mean {decimal_value:g} or {grouped_value:g}. Enter it without a "
            "thousands separator, or with a fourth decimal."
        )

    def _get_texts(self, *kinds: CellKind) -> list[str]:
        texts = self._column.texts
        return [] if texts is None else list(texts.strings[np.isin(texts.kinds, kinds)])

    @cached_property
    def _numeric_texts(self) -> set[str]:
        return set(self._get_texts(CellKind.NUMBER))

    @cached_property
    def _non_numeric_texts(self) -> set[str]:
        return set(self._get_texts(CellKind.WORD, CellKind.LABEL))

    @cached_property
    def _magnitudes(self) -> Floats:
        """The absolute values of the finite, non-zero numbers."""
        numbers = self._column.numbers
        return np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])

    @cached_property
    def _range(self) -> tuple[float, float]:
        return (self._magnitudes.min(), self._magnitudes.max()) if len(self._magnitudes) else (0, math.inf)

    @cached_property
    def _percent_count(self) -> int:
        texts = self._column.texts
        if texts is None:
            return 0
        percent_mask = np.fromiter(map(_has_percent_sign, texts.strings), bool) & ~np.isnan(texts.numbers)
        return int(self._column.expand_text_mask(percent_mask).sum())

    @cached_property
    def _missing_texts_by_code(self) -> dict[float | None, str]:
        return {
            parse_typed_number(text.removesuffix(" (missing)"), self._column.decimal): text
            for text in self._get_texts(CellKind.MISSING)
        }

    @cached_property
    def _padded_texts(self) -> dict[str, str]:
        """Maps "7" to "007", unless the column also has a plain 7."""
        column = self._column
        texts = [text for text in sorted(self._numeric_texts) if text.isdecimal() and text.startswith("0")]
        if not texts or column.codes is None:
            return {}
        plain_texts = set(map(format_exact_number, np.unique(column.numbers[column.codes < 0])))
        return {key: text for text in texts if (key := text.lstrip("0") or "0") not in plain_texts}
