"""Parsing of large text blocks with pandas, which is ten times as fast as the csv module but infers types.

This requires pandas 3.1: in earlier versions the default parser could be wrong in the last digit of a long decimal.
A column whose inferred type might lose information is parsed again as text, and an irregular block is rejected.
"""

import io
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rocdesk.core.arrays import Floats
from rocdesk.importers.delimited.dialect import Dialect
from rocdesk.importers.grid import FactorizedStrings, factorize_strings, is_likely_distinct
from rocdesk.table.cell_parser import StringArray, parse_plain_numbers, to_string_array
from rocdesk.table.column import DecimalMark

# Replaces a leading zero during parsing; otherwise pandas would turn 007 into 7.
_ZERO_SENTINEL = "\x01"
_THREAD_COUNT = min(4, os.cpu_count() or 1)
_MAX_NA_TOKENS = 20
_MAX_NA_TOKEN_BYTES = 24


@dataclass(frozen=True, eq=False)
class ColumnChunk:
    """Consecutive rows of a column. `texts` has the cells where `numbers` is NaN, or all cells if it is None."""

    numbers: Floats | None
    texts: FactorizedStrings

    def __len__(self) -> int:
        return len(self.texts[0] if self.numbers is None else self.numbers)


class PandasBlockParser:
    """`decimal` is the file's decimal mark. `decimal_by_column` has the columns whose own mark is confirmed."""

    def __init__(
        self, dialect: Dialect, column_count: int, decimal: DecimalMark, decimal_by_column: Mapping[int, DecimalMark]
    ) -> None:
        self._dialect = dialect
        self._column_count = column_count
        self._decimal = decimal if decimal != dialect.separator else "."
        self._decimal_by_column = decimal_by_column
        # Inferred from earlier blocks: the text columns, and tokens such as "" and "NA" in the numeric columns.
        self._text_columns: set[int] = set()
        self._na_tokens: dict[int, list[str]] = {}

    def parse_block(self, block: str) -> list[list[ColumnChunk]] | None:
        """Return the columns of each chunk of `block`, or None if a cell spans lines or the row widths differ."""
        separator = self._dialect.separator
        if separator == " " or not separator.isascii() or _ZERO_SENTINEL in block or "\ufeff" in block:
            return None
        offsets = {block.find("\n", len(block) * index // _THREAD_COUNT) + 1 for index in range(1, _THREAD_COUNT)}
        chunks = [block[start:stop] for start, stop in pairwise(sorted({0, *offsets, len(block)}))]
        try:
            with ThreadPoolExecutor(_THREAD_COUNT) as pool:
                parsed_chunks = list(pool.map(self._parse_chunk, chunks))
        except ValueError, OverflowError:  # includes pandas' ParserError and EmptyDataError
            return None
        for columns in parsed_chunks:
            self._update_column_types(columns)
        return parsed_chunks

    def _parse_chunk(self, text: str) -> list[ColumnChunk]:
        data = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
        has_escaped_zeros = _escape_leading_zeros(data, self._dialect.separator)
        numeric_columns = set(range(self._column_count)) - self._text_columns
        na_tokens = {index: self._na_tokens.get(index, [""]) for index in numeric_columns}
        columns = self._read_csv(data, dtype=dict.fromkeys(self._text_columns, object) or None, na_values=na_tokens)
        line_count = np.count_nonzero(data == ord("\n")) + (not text.endswith("\n"))
        if len(columns) != self._column_count or len(columns[0]) != line_count:
            raise ValueError(f"expected a chunk of {line_count} rows and {self._column_count} columns")
        lossy_columns = {index for index in numeric_columns if not self._is_lossless(index, columns[index])}
        if lossy_columns:
            columns |= self._read_csv(data, dtype=object, usecols=sorted(lossy_columns))
        numeric_columns -= lossy_columns
        # If a column has several NA tokens, a bytes dtype is the cheapest way to recover each cell's token.
        multi_token_columns = sorted(index for index in numeric_columns if len(na_tokens[index]) > 1)
        byte_columns: dict[int, NDArray[Any]] = {}
        if multi_token_columns:
            byte_columns = self._read_csv(data, dtype=f"S{_MAX_NA_TOKEN_BYTES + 1}", usecols=multi_token_columns)
        chunks = []
        for index, values in columns.items():
            if index in byte_columns:
                tokens = [token.decode() for token in byte_columns[index][np.isnan(values)].tolist()]
                chunks.append(ColumnChunk(values.astype(float, copy=False), factorize_strings(tokens)))
            elif index in numeric_columns:
                codes = np.zeros(np.count_nonzero(np.isnan(values)), np.int32)
                chunks.append(ColumnChunk(values.astype(float, copy=False), (codes, to_string_array(na_tokens[index]))))
            else:
                chunks.append(ColumnChunk(None, _factorize_and_unescape(values, has_escaped_zeros)))
        return chunks

    def _read_csv(self, data: NDArray[np.uint8], **options: Any) -> dict[Any, NDArray[Any]]:
        frame = pd.read_csv(
            io.BytesIO(data.tobytes()),
            sep=self._dialect.separator,
            header=None,
            decimal=self._decimal,
            skipinitialspace=self._dialect.skip_initial_space,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **options,
        )
        return {index: np.asarray(column) for index, column in frame.items()}

    def _is_lossless(self, column_index: int, values: NDArray[Any]) -> bool:
        """Return whether `values` lose no information: no long identifier, no TRUE, no ambiguous "1.250"."""
        allowed_dtype_kinds = "if" if self._decimal_by_column.get(column_index) == self._decimal else "i"
        if values.dtype.kind not in allowed_dtype_kinds:
            return False
        return not (np.fmax.reduce(values) >= 1e15 or np.fmin.reduce(values) <= -1e15)

    def _update_column_types(self, columns: list[ColumnChunk]) -> None:
        for index, column in enumerate(columns):
            if column.numbers is not None or index in self._text_columns:
                continue
            _, strings = column.texts
            non_numbers = strings[np.isnan(parse_plain_numbers(strings, self._decimal))]
            tokens = list({*self._na_tokens.get(index, ()), *non_numbers[: _MAX_NA_TOKENS + 1]}) or [""]
            self._na_tokens[index] = tokens
            has_valid_tokens = all(map(_is_valid_na_token, tokens))
            has_few_tokens = len(tokens) <= _MAX_NA_TOKENS and len(non_numbers) * 2 < len(strings)
            if not (has_valid_tokens and has_few_tokens and self._decimal_by_column.get(index) == self._decimal):
                self._text_columns.add(index)


def _factorize_and_unescape(texts: StringArray, has_escaped_zeros: bool) -> FactorizedStrings:
    # Duplicates among identifiers are merged later, once for the whole column.
    codes, strings = (np.arange(len(texts)), texts) if is_likely_distinct(texts) else pd.factorize(texts)
    if has_escaped_zeros:
        strings = to_string_array("\n".join(strings).replace(_ZERO_SENTINEL, "0").split("\n"))
    return codes, strings


def _is_valid_na_token(token: str) -> bool:
    # pandas would match a numeric token by its value, and would never match one with an escaped zero.
    is_numeric = token.strip().lstrip("+-.,")[:1].isdigit()
    return len(token.encode()) <= _MAX_NA_TOKEN_BYTES and not is_numeric


def _escape_leading_zeros(data: NDArray[np.uint8], separator: str) -> bool:
    """Replace each leading zero in `data` with `_ZERO_SENTINEL`, in place. Return whether there was any."""
    previous_bytes = data[:-2]
    current_bytes = data[1:-1]
    next_bytes = data[2:]
    # The bytes up to '"' include line ends and spaces.
    cell_start_mask = (previous_bytes == ord(separator)) | (previous_bytes <= ord('"'))
    indices = np.flatnonzero(cell_start_mask & (current_bytes == ord("0")) & (next_bytes - np.uint8(ord("0")) < 10)) + 1
    if data[:2].tobytes().isdigit() and data[0] == ord("0"):
        indices = np.append(indices, 0)
    data[indices] = ord(_ZERO_SENTINEL)
    return bool(len(indices))
