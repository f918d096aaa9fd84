"""All cells of a text file or a worksheet, including titles and footnotes, before table detection."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints
from rocdesk.core.text import format_exact_number
from rocdesk.table.cell_parser import (
    StringArray,
    find_non_letter_starts,
    iter_batches,
    parse_plain_numbers,
    to_string_array,
)
from rocdesk.table.column import DecimalMark

# (codes, strings): the text of cell i is `strings[codes[i]]`.
FactorizedStrings = tuple[Ints, StringArray]
# The `text_rows`, `text_codes` and `strings` of a part of a `RawColumn`.
_TextChunk = tuple[Ints, Ints, StringArray]

_DISTINCT_SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False)
class RawColumn:
    """One column of a grid. Row `text_rows[i]` holds `strings[text_codes[i]]`; other rows are in `numbers`."""

    numbers: Floats
    text_rows: Ints
    text_codes: Ints
    strings: StringArray
    # The decimal mark with which `numbers` were parsed from text, if one was needed.
    decimal: DecimalMark | None = None

    def get_filled_mask(self) -> BoolArray:
        filled_mask = ~np.isnan(self.numbers)
        filled_mask[self.text_rows] = True
        return filled_mask

    def get_texts(self, rows: Ints) -> list[str]:
        texts = to_string_array(map(format_exact_number, self.numbers[rows].tolist()))
        if len(self.text_rows):
            indices = self.text_rows[:-1].searchsorted(rows.astype(self.text_rows.dtype))
            text_mask = self.text_rows[indices] == rows
            texts[text_mask] = self.strings[self.text_codes[indices[text_mask]]]
        return list(texts)

    def take_rows(self, selection: slice | BoolArray, row_map: Ints) -> RawColumn:
        """Return the rows in `selection`. `row_map` has each row's new index, or -1 if it is not selected."""
        text_rows = row_map[self.text_rows]
        included_mask = text_rows >= 0
        codes = self.text_codes[included_mask]
        used_mask = np.zeros(len(self.strings), bool)
        used_mask[codes] = True
        codes = (np.cumsum(used_mask, dtype=np.int32) - 1)[codes]
        strings = self.strings[used_mask]
        return RawColumn(self.numbers[selection], text_rows[included_mask], codes, strings, self.decimal)


@dataclass(frozen=True, eq=False)
class Grid:
    """Row 0 and column 0 are the file's first. `row_widths` has each row's cell count, for text files only."""

    columns: Sequence[RawColumn]
    row_widths: Ints | None = None

    @cached_property
    def filled_counts(self) -> Ints:
        """The number of non-empty cells in each row."""
        counts = np.zeros(len(self.columns[0].numbers) if self.columns else 0, np.int16)
        for column in self.columns:
            counts += column.get_filled_mask()
        return counts

    @property
    def sample_row_count(self) -> int:
        """The number of rows that layout detection inspects: fewer for a very wide table, to save time."""
        return max(20, min(200, 50_000 // len(self.columns)))

    def get_row_texts(self, rows: Sequence[int] | Ints) -> list[list[str]]:
        if not len(rows):
            return []
        indices = np.asarray(rows, np.intp)
        column_texts = [column.get_texts(indices) for column in self.columns]
        return [list(cells) for cells in zip(*column_texts, strict=True)]


class RawColumnBuilder:
    """Accumulates a column in batches, in row order. Rows that are never added are empty."""

    def __init__(self) -> None:
        # Filled in place, because concatenating batches would double the peak memory.
        self._numbers = np.empty(0)
        self._row_count = 0
        self._text_chunks: list[_TextChunk] = []
        self._decimal: DecimalMark | None = None

    def reserve_rows(self, row_count: int) -> None:
        """Preallocate `row_count` rows to avoid copies as the column grows. Untouched pages take no memory."""
        if row_count > len(self._numbers):
            numbers = np.empty(max(row_count, 2 * len(self._numbers)))
            numbers[: self._row_count] = self._numbers[: self._row_count]
            self._numbers = numbers

    def add_numbers(self, start_row: int, numbers: Floats, decimal: DecimalMark | None = None) -> None:
        self.reserve_rows(start_row + len(numbers))
        self._pad_rows(start_row)
        self._row_count += len(numbers)
        self._numbers[start_row : self._row_count] = numbers
        if decimal and not self._decimal and (numbers > np.floor(numbers)).any():
            self._decimal = decimal

    def add_texts(self, start_row: int, texts: FactorizedStrings, decimal: DecimalMark | None = None) -> None:
        """Add `texts`, parsing plain numbers immediately: as strings, they would take ten times the memory."""
        codes, strings = texts
        numbers = np.full(len(strings), np.nan)
        text_mask = np.ones(len(strings), bool)
        indices = find_non_letter_starts(strings)
        numbers[indices] = parse_plain_numbers(strings[indices], decimal)
        text_mask[indices] = np.isnan(numbers[indices]) & _get_non_blank_mask(strings[indices])
        if not np.isnan(numbers).all():
            self.add_numbers(start_row, numbers[codes], decimal)
        self._append_text_chunk(np.arange(start_row, start_row + len(codes)), texts, text_mask)

    def add_verbatim_texts(self, rows: Ints, texts: FactorizedStrings) -> None:
        """Add `texts` without parsing them. `rows` must hold no number and follow the rows of all earlier texts."""
        _, strings = texts
        self._append_text_chunk(rows, texts, _get_non_blank_mask(strings))

    def _append_text_chunk(self, rows: Ints, texts: FactorizedStrings, text_mask: BoolArray) -> None:
        if text_mask.any():
            codes, strings = texts
            row_mask = text_mask[codes]
            code_map = np.cumsum(text_mask, dtype=np.int32) - 1
            self._text_chunks.append((rows[row_mask].astype(np.int32), code_map[codes[row_mask]], strings[text_mask]))

    def _pad_rows(self, row_count: int) -> None:
        self.reserve_rows(row_count)
        self._numbers[self._row_count : row_count] = np.nan
        self._row_count = row_count

    def build_column(self, row_count: int) -> RawColumn:
        """Return the cells added so far, padded to `row_count`. The builder remains usable."""
        self._pad_rows(row_count)
        if self._text_chunks:
            self._text_chunks = [_merge_text_chunks(self._text_chunks)]
            text_rows, text_codes, strings = self._text_chunks[0]
        else:
            text_rows = np.empty(0, np.int32)
            text_codes = np.empty(0, np.int32)
            strings = to_string_array([])
        return RawColumn(self._numbers[:row_count], text_rows, text_codes, strings, self._decimal)


def _get_non_blank_mask(strings: StringArray) -> BoolArray:
    return np.fromiter(map(str.strip, strings), bool, len(strings))


def _merge_text_chunks(chunks: Sequence[_TextChunk]) -> _TextChunk:
    chunk_rows, chunk_codes, chunk_strings = zip(*chunks, strict=True)
    string_codes, distinct_strings = factorize_strings(np.concatenate(chunk_strings))
    code_maps = np.split(string_codes, np.cumsum([len(strings) for strings in chunk_strings[:-1]]))
    merged_codes = np.concatenate([code_map[codes] for code_map, codes in zip(code_maps, chunk_codes, strict=True)])
    return np.concatenate(chunk_rows), merged_codes, distinct_strings


def factorize_strings(texts: Sequence[str] | StringArray) -> FactorizedStrings:
    """Return the code of each text, and the distinct texts in order of first occurrence."""
    strings = to_string_array(texts)
    if is_likely_distinct(strings) and _has_distinct_hashes(strings):
        return np.arange(len(strings), dtype=np.int32), strings
    distinct_strings: dict[str, None] = {}
    for _, batch in iter_batches(strings):
        distinct_strings.update(dict.fromkeys(batch))
    code_by_text = {text: code for code, text in enumerate(distinct_strings)}
    codes = np.empty(len(strings), np.int32)
    for start, batch in iter_batches(strings):
        codes[start : start + len(batch)] = np.fromiter(map(code_by_text.__getitem__, batch), np.int32, len(batch))
    return codes, to_string_array(distinct_strings)


def is_likely_distinct(strings: StringArray) -> bool:
    return len(strings) > _DISTINCT_SAMPLE_SIZE and len(set(strings[:_DISTINCT_SAMPLE_SIZE])) == _DISTINCT_SAMPLE_SIZE


def _has_distinct_hashes(strings: StringArray) -> bool:
    """Return whether all hashes differ, which proves identifiers distinct in a fraction of a dict's time and memory."""
    hashes = np.concatenate([np.fromiter(map(hash, batch), np.int64, len(batch)) for _, batch in iter_batches(strings)])
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())


def format_column_letters(column_index: int) -> str:
    """Return the spreadsheet name of the column at the zero-based `column_index`: A, B, ... AA."""
    quotient, remainder = divmod(column_index, 26)
    prefix = format_column_letters(quotient - 1) if quotient else ""
    return prefix + chr(ord("A") + remainder)
