"""Statistics of a table's typical row, used to distinguish data rows from headers, titles and footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from statistics import median_low
from typing import NamedTuple

from rocdesk.core.text import normalize_text
from rocdesk.table.cell_parser import parse_cell
from rocdesk.table.column import CellKind

Row = Sequence[str]


class CellType(Enum):
    MISSING = auto()
    NUMBER = auto()
    DATE = auto()
    CODE = auto()  # one token that contains a digit: P001
    WORD = auto()


class RowVotes(NamedTuple):
    """The numbers of cells that are evidence for and against a data row."""

    match_count: int
    mismatch_count: int


_CODE_PATTERN = re.compile(r"\S*\d\S*|\w+ \d+")
_NONZERO_DIGITS_TO_ONE = str.maketrans("23456789", "1" * 8)


def classify_cell(text: str) -> CellType:
    # Non-zero digits are equivalent here, so a column needs few cache entries.
    return _classify_normalized_cell(text.translate(_NONZERO_DIGITS_TO_ONE))


@lru_cache(maxsize=4096)
def _classify_normalized_cell(text: str) -> CellType:
    kinds = {parse_cell(text, ".")[0], parse_cell(text, ",")[0]}
    if CellKind.MISSING in kinds:
        return CellType.MISSING
    if kinds & {CellKind.NUMBER, CellKind.BELOW, CellKind.ABOVE}:
        return CellType.NUMBER
    if CellKind.DATE in kinds:
        return CellType.DATE
    return CellType.CODE if _CODE_PATTERN.fullmatch(text.strip()) else CellType.WORD


def find_first_filled_index(row: Row) -> int:
    return next((index for index, text in enumerate(row) if text), 0)


def count_filled_cells(row: Row) -> int:
    return sum(map(bool, row))


class TableProfile:
    """Column types and label frequencies, estimated from a sample of `rows` of which most are data rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        # Titles come first, so the later rows are more representative.
        later_rows = rows[len(rows) // 3 :] if len(rows) > 2 else rows[-1:]
        self.median_filled_count = median_low(map(count_filled_cells, later_rows))
        self.column_types = [_infer_column_type(column) for column in zip(*later_rows, strict=True)]
        self.is_column_used = [any(column) for column in zip(*later_rows, strict=True)]
        self._rows = rows
        self._value_counts: list[Counter[str]] = []
        for column_type, column in zip(self.column_types, zip(*rows, strict=True), strict=True):
            texts: Iterable[str] = () if column_type is CellType.NUMBER else filter(None, column)
            self._value_counts.append(Counter(map(normalize_text, texts)))
        # True for a column of repeated labels, such as the truth, as opposed to one of names.
        self._is_categorical = [len(counts) * 2 <= counts.total() for counts in self._value_counts]

    @property
    def first_used_column(self) -> int:
        return self.is_column_used.index(True)

    @property
    def has_categorical_columns(self) -> bool:
        """Whether at least two columns repeat a few labels, as a truth and a verbal grade do."""
        columns = zip(self._value_counts, self._is_categorical, strict=True)
        return sum(bool(counts) and is_categorical for counts, is_categorical in columns) > 1

    def is_type_mismatch(self, column_index: int, text: str) -> bool:
        """Return whether `text` conflicts with its column's type, such as a word among numbers, dates or codes."""
        column_type = self.column_types[column_index]
        cell_type = classify_cell(text)
        if column_type is CellType.NUMBER:
            return cell_type in (CellType.WORD, CellType.CODE, CellType.DATE)
        if column_type is CellType.DATE:
            return cell_type in (CellType.WORD, CellType.CODE)
        return column_type is CellType.CODE and cell_type is CellType.WORD

    def count_votes(self, row: Row, column_indices: Iterable[int] | None = None) -> RowVotes:
        """Count the cells of `row`, or those at `column_indices`, that do and do not match a data row."""
        duplicate_count = sum(other_row == row for other_row in self._rows)
        match_count = 0
        mismatch_count = 0
        has_number = False
        for index in range(len(row)) if column_indices is None else column_indices:
            text = row[index]
            column_type = self.column_types[index]
            if CellType.MISSING in (column_type, classify_cell(text)):
                continue
            if self.is_type_mismatch(index, text):
                mismatch_count += 1
            elif column_type in (CellType.NUMBER, CellType.DATE):
                has_number = True
            elif self._is_categorical[index]:
                # A header may be repeated, but only as a whole row; so may the rows of a table with few labels.
                is_in_other_rows = self._value_counts[index][normalize_text(text)] > duplicate_count
                if is_in_other_rows or duplicate_count > max(2, len(self._rows) // 10):
                    match_count += 1
                else:
                    mismatch_count += 1
            elif column_type is CellType.CODE:
                match_count += 1
        # All numbers together are one vote, because a header can have hundreds: years, hours, wavelengths.
        if has_number:
            match_count += 1
        return RowVotes(match_count, mismatch_count)

    def is_data_row(self, row: Row) -> bool:
        if len(self._rows) == 1:
            return CellType.NUMBER in self.column_types
        match_count, mismatch_count = self.count_votes(row)
        if match_count != mismatch_count:
            return match_count > mismatch_count
        first_index = find_first_filled_index(row)
        return match_count > 0 and not self.is_type_mismatch(first_index, row[first_index])


def _infer_column_type(column: Sequence[str]) -> CellType:
    type_counts = Counter(map(classify_cell, column))
    del type_counts[CellType.MISSING]
    if type_counts[CellType.NUMBER] and type_counts[CellType.NUMBER] * 2 >= type_counts.total():
        return CellType.NUMBER
    return type_counts.most_common(1)[0][0] if type_counts else CellType.MISSING
