"""Detection of summary rows that do not start with a label such as "Mean": labelled on the right, by class, or not."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints
from rocdesk.importers.detection.footer import MAX_SCAN_SIZE, STATISTIC_WORD, SUMMARY_LABEL, parse_number
from rocdesk.importers.detection.profile import CellType, Row, TableProfile, classify_cell, count_filled_cells
from rocdesk.importers.grid import Grid

_MAX_SUMMARY_ROWS = 12
_MAX_UNLABELED_ROWS = 5
_MAX_CLASS_COUNT = 6
_MIN_RECORD_COUNT = 4
_MIN_WORD_COLUMNS = 2
_MAX_LABEL_WORDS = 3
_MAX_LABEL_REPEATS = 4
_MAX_LABELED_ROWS = 200
# With more decimals than this, the data are not rounded, so a summary has no more decimals than a record.
_MAX_ROUNDED_DECIMALS = 6
_FRACTION = re.compile(r"[.,](\d+)")


def classify_summary_rows(grid: Grid, data_rows: Ints) -> tuple[list[int], list[int]]:
    """Return the rows among `data_rows` that are certainly summaries, and the last rows if they may be."""
    if len(data_rows) <= _MIN_RECORD_COUNT:
        return [], []
    labeled_rows = _find_labeled_rows(grid, data_rows)
    record_rows = np.setdiff1d(data_rows, labeled_rows, assume_unique=True) if labeled_rows else data_rows
    if len(record_rows) < _MIN_RECORD_COUNT:
        return [], []
    certain_rows = _select_verified_rows(_Records(grid, record_rows), labeled_rows) if labeled_rows else []
    if certain_rows:
        data_rows = np.setdiff1d(data_rows, certain_rows, assume_unique=True)
    return certain_rows, _find_suspected_tail(grid, data_rows)


class _Records:
    """The rows that a summary row would describe."""

    def __init__(self, grid: Grid, rows: Ints) -> None:
        self.grid = grid
        self.rows = rows
        self._sample = grid.get_row_texts(rows[-grid.sample_row_count :])
        self._values: dict[int, Floats] = {}

    @cached_property
    def _profile(self) -> TableProfile:
        return TableProfile(self._sample)

    def find_unexpected_words(self, cells: Row) -> list[str]:
        """Return the words in columns that have numbers, codes or nothing in the records."""
        return [
            text
            for index, text in enumerate(cells)
            if classify_cell(text) in (CellType.WORD, CellType.CODE)
            and (self._profile.is_type_mismatch(index, text) or self._is_unused_column(index))
        ]

    def _is_unused_column(self, index: int) -> bool:
        """Return whether the column is empty, except for the labels of a few subtotals."""
        texts = [row[index] for row in self._sample if row[index]]
        return len(texts) * 4 < len(self._sample) and all(map(STATISTIC_WORD.search, texts))

    def has_atypical_identifier(self, cells: Row) -> bool:
        index = self._profile.first_used_column
        if not cells[index]:
            # A first column of decimals is a measurement, which can be missing or end early.
            return all(row[index] and not _count_decimals(row[index]) for row in self._sample)
        # A frequent word is a regular value, such as the reader "AI" after "R1" and "R2".
        texts = self.grid.columns[index].get_texts(
            np.arange(self.rows[-1], len(self.grid.filled_counts))[:_MAX_LABELED_ROWS]
        )
        texts += [row[index] for row in self._sample]
        is_frequent = texts.count(cells[index]) > _MAX_LABEL_REPEATS
        return self._profile.is_type_mismatch(index, cells[index]) and not is_frequent

    def has_regular_identifier(self, row: int, cells: Row) -> bool:
        """Return whether the first cell is a code among many, such as "P15", or the next serial number."""
        index = self._profile.first_used_column
        text = cells[index]
        if len({record[index] for record in self._sample}) <= _MAX_CLASS_COUNT or _is_summary_label(text):
            return False
        if classify_cell(text) is CellType.CODE:
            return self._profile.column_types[index] is CellType.CODE
        previous_values = self._get_values(index)[self.rows < row][-2:]
        return text.isdecimal() and previous_values.tolist() == [float(text) - 2, float(text) - 1]

    def lacks_required_cell(self, cells: Row) -> bool:
        """Return whether `cells` has no value in a column where every record has one."""
        return any(
            (not text or _is_summary_label(text)) and all(record[index] for record in self._sample)
            for index, text in enumerate(cells)
        )

    def is_class_boundary(self, row: int, cells: Row) -> bool:
        """Return whether the records of the class in `cells` are exactly one block that ends above `row`."""
        end = int(np.searchsorted(self.rows, row))
        return end < len(self.rows) and any(
            index is not None and np.array_equal(np.flatnonzero(mask), np.arange(end - mask.sum(), end))
            for index, mask in self._iter_groups(row, cells)
        )

    def follows_separator(self, row: int) -> bool:
        """Return whether an empty row precedes `row`, unless one precedes most records."""
        return not self.grid.filled_counts[row - 1] and bool(np.median(np.diff(self.rows)) == 1)

    def has_numbers_for_words(self, cells: Row) -> bool:
        """Return whether `cells` has a number in every column of words, as a row of counts under each column has."""
        indices = [index for index, kind in enumerate(self._profile.column_types) if kind is CellType.WORD]
        return (
            len(indices) >= _MIN_WORD_COLUMNS
            and all(classify_cell(cells[index]) is CellType.NUMBER for index in indices)
            and not any(classify_cell(row[index]) is CellType.NUMBER for row in self._sample for index in indices)
        )

    def has_extra_decimals(self, cells: Row) -> bool:
        for index, text in enumerate(cells):
            if _count_decimals(text) and classify_cell(text) is CellType.NUMBER:
                counts = [_count_decimals(row[index]) for row in self._sample if row[index]]
                max_decimals = min(_count_decimals(text), _MAX_ROUNDED_DECIMALS)
                if len(counts) >= _MIN_RECORD_COUNT and max(counts) < max_decimals:
                    return True
        return False

    def is_summarized_by(self, row: int, cells: Row) -> bool:
        """Return whether each number in `cells` is a rounded statistic of one group of records, or its class."""
        indices = [index for index, text in enumerate(cells) if classify_cell(text) is CellType.NUMBER]
        for class_index, mask in self._iter_groups(row, cells):
            measured_indices = [index for index in indices if index != class_index]
            if measured_indices and all(
                _is_statistic(cells[index], self._get_values(index)[mask]) for index in measured_indices
            ):
                return True
        return False

    def _iter_groups(self, row: int, cells: Row) -> Iterator[tuple[int | None, BoolArray]]:
        yield None, self.rows < row
        if len(self.rows) > MAX_SCAN_SIZE:
            return
        for index, column in enumerate(self.grid.columns):
            if len({record[index] for record in self._sample}) <= _MAX_CLASS_COUNT:
                texts = np.array(column.get_texts(self.rows))
                for label in np.unique(texts)[:_MAX_CLASS_COUNT]:
                    # A word may name the class in other terms: "Cases" for 1.
                    if label == cells[index] or classify_cell(cells[index]) is not CellType.NUMBER:
                        yield index, texts == label

    def _get_values(self, index: int) -> Floats:
        if index not in self._values:
            column = self.grid.columns[index]
            values = column.numbers.copy()
            values[column.text_rows] = np.fromiter(map(parse_number, column.strings), float)[column.text_codes]
            self._values[index] = values[self.rows]
        return self._values[index]


def _count_decimals(text: str) -> int:
    match = _FRACTION.search(text)
    return len(match[1]) if match else 0


def _is_statistic(text: str, values: Floats) -> bool:
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return False
    with np.errstate(all="ignore"):
        statistics = [values.mean(), np.median(values), values.sum(), values.std(ddof=1)]
        tolerance = 0.5 * 10.0 ** -_count_decimals(text)
        return bool(np.isclose(parse_number(text), statistics, rtol=1e-9, atol=tolerance).any())


def _is_summary_label(text: str) -> bool:
    return len(text.split()) <= _MAX_LABEL_WORDS and bool(SUMMARY_LABEL.fullmatch(text) or STATISTIC_WORD.search(text))


def _find_labeled_rows(grid: Grid, data_rows: Ints) -> list[int]:
    """Return the rows with a summary label in a column that has few texts, unlike a column of grades or names."""
    rows: list[int] = []
    for column in grid.columns:
        if 0 < len(column.text_rows) <= min(_MAX_LABELED_ROWS, len(data_rows) // 2):
            label_mask = np.fromiter(map(_is_summary_label, column.strings), bool)
        elif len(column.text_rows) and len(data_rows) * len(grid.columns) <= MAX_SCAN_SIZE:
            label_mask = np.fromiter(map(STATISTIC_WORD.search, column.strings), bool)
        else:
            continue
        rows += column.text_rows[label_mask[column.text_codes]].tolist()
    if not rows or len(rows) > _MAX_LABELED_ROWS:
        return []
    return sorted(np.intersect1d(np.unique(rows), data_rows, assume_unique=True).tolist())


def _select_verified_rows(records: _Records, labeled_rows: list[int]) -> list[int]:
    """Return the labelled rows whose numbers prove them summaries, and the labelled rows that directly follow."""
    verified_rows: list[int] = []
    for row, cells in zip(labeled_rows, records.grid.get_row_texts(labeled_rows), strict=True):
        labels = list(filter(_is_summary_label, records.find_unexpected_words(cells)))
        if not labels or records.has_regular_identifier(row, cells):
            continue
        # A record can equal a statistic by chance, and have a comment such as "mean of 2".
        is_atypical = records.follows_separator(row) or records.has_extra_decimals(cells)
        if any(map(_count_decimals, cells)) and any(map(STATISTIC_WORD.search, labels)):
            is_atypical |= records.has_atypical_identifier(cells) or (
                any(map(STATISTIC_WORD.fullmatch, labels))
                and (records.lacks_required_cell(cells) or records.is_class_boundary(row, cells))
            )
        is_continuation = row - 1 in verified_rows
        if is_continuation or (is_atypical and records.is_summarized_by(row, cells)):
            verified_rows.append(row)
    return verified_rows


def _find_suspected_tail(grid: Grid, data_rows: Ints) -> list[int]:
    first_index = max(_MIN_RECORD_COUNT, len(data_rows) - _MAX_SUMMARY_ROWS)
    leading_records = _Records(grid, data_rows[:first_index])
    tail_rows: list[int] = data_rows[first_index:].tolist()
    for offset, (row, cells) in enumerate(zip(tail_rows, grid.get_row_texts(tail_rows), strict=True)):
        earlier_rows = data_rows[: first_index + offset]
        # In a file with an empty row after every record, an empty row is no evidence.
        is_detached = not grid.filled_counts[row - 1] and earlier_rows[-1] - earlier_rows[-3] == 2
        words = leading_records.find_unexpected_words(cells)
        has_number = CellType.NUMBER in map(classify_cell, cells)
        if not has_number:
            continue
        is_atypical = leading_records.has_atypical_identifier(cells)
        labels = [text for text in words if _is_summary_label(text)]
        if any(map(STATISTIC_WORD.search, labels)) or (labels and is_detached):
            return tail_rows[offset:]
        if leading_records.has_numbers_for_words(cells):
            return tail_rows[offset:]
        is_small = len(data_rows) * count_filled_cells(cells) <= MAX_SCAN_SIZE
        # An integer too often equals a rounded statistic by chance.
        has_evidence = labels or (is_atypical and any(map(_count_decimals, cells)))
        is_more_precise = leading_records.has_extra_decimals(cells) and (
            len(earlier_rows) > _MIN_RECORD_COUNT
            and classify_cell(cells[0]) is not CellType.CODE
            and len(tail_rows) - offset <= _MAX_UNLABELED_ROWS
            and _Records(grid, earlier_rows).has_extra_decimals(cells)
        )
        is_candidate = is_detached or (is_small and (has_evidence or is_more_precise))
        if is_candidate and _Records(grid, earlier_rows).is_summarized_by(row, cells):
            return tail_rows[offset:]
        if is_detached and is_atypical and len(tail_rows) - offset > 1:
            return tail_rows[offset:]
    return []
