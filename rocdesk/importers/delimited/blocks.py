"""Block-wise reading of a text file into a `Grid`. The csv module defines the result; pandas is a fast path."""

import io
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, TextIO

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.core.errors import DataError
from rocdesk.core.progress import checkpoint
from rocdesk.importers.delimited.dialect import Dialect
from rocdesk.importers.detection.decimals import infer_decimal_marks
from rocdesk.importers.grid import Grid, RawColumnBuilder, factorize_strings
from rocdesk.table import limits
from rocdesk.table.column import DecimalMark

if TYPE_CHECKING:
    from rocdesk.importers.delimited.pandas_blocks import ColumnChunk, PandasBlockParser

BLOCK_CHARACTERS = 2**21
# The csv module parses a smaller block in less time than importing pandas takes.
MIN_PANDAS_CHARACTERS = 2**17
# Each block has a fixed cost per column, so a wide table needs larger blocks.
_CHARACTERS_PER_COLUMN = 2000
_CSV_BATCH_CHARACTERS = 2**19
# Safety factor on the row count that is extrapolated from the first block.
_OVERALLOCATION_FACTOR = 1.1


def check_not_binary(text: str) -> None:
    if "\0" in text:
        raise DataError("The file is binary or damaged, or has another encoding: it holds bytes that are not text.")


class GridReader:
    def __init__(self, dialect: Dialect, head_rows: Sequence[Sequence[str]]) -> None:
        self._dialect = dialect
        self._builders: list[RawColumnBuilder] = []
        self._row_width_chunks: list[Ints] = []
        self._row_count = 0
        # The columns whose decimal mark `head_rows` confirm. The others keep their text until the end of the file.
        self._decimal_by_column: dict[int, DecimalMark] = {}
        self._add_rows(head_rows)

    def read_remaining_rows(
        self, file: TextIO, requested_decimal: DecimalMark | None, get_progress_fraction: Callable[[], float]
    ) -> None:
        block_size = max(BLOCK_CHARACTERS, _CHARACTERS_PER_COLUMN * len(self._builders))
        parser = None
        while block := file.read(block_size) + read_line(file):
            checkpoint(get_progress_fraction())
            check_not_binary(block)
            if parser is None and len(block) >= MIN_PANDAS_CHARACTERS:
                estimated_row_count = (self._row_count + block.count("\n")) / get_progress_fraction()
                self._reserve_rows(int(estimated_row_count * _OVERALLOCATION_FACTOR))
                parser = self._create_pandas_parser(requested_decimal)
            chunks = parser.parse_block(block) if parser else None
            if chunks:
                for columns in chunks:
                    self._add_column_chunks(columns)
            else:
                self._add_block_with_csv(block, file)

    def build_grid(self) -> Grid:
        columns = []
        for builder in self._builders:
            checkpoint()
            columns.append(builder.build_column(self._row_count))
        return Grid(columns, np.concatenate(self._row_width_chunks))

    def _reserve_rows(self, row_count: int) -> None:
        if row_count * len(self._builders) <= limits.MAX_CELLS:
            for builder in self._builders:
                builder.reserve_rows(row_count)

    def _create_pandas_parser(self, requested_decimal: DecimalMark | None) -> PandasBlockParser:
        from rocdesk.importers.delimited.pandas_blocks import PandasBlockParser

        columns = [builder.build_column(self._row_count) for builder in self._builders]
        decimal, decisions = infer_decimal_marks(columns, self._dialect.separator, requested_decimal)
        self._decimal_by_column = {
            index: decision.mark for index, decision in enumerate(decisions) if decision.is_confirmed
        }
        modal_width = int(np.bincount(self._row_width_chunks[0]).argmax())
        return PandasBlockParser(self._dialect, modal_width, decimal, self._decimal_by_column)

    def _allocate_rows(self, row_widths: Ints) -> int:
        """Extend the grid by rows with these `row_widths`, and return the index of the first."""
        start_row = self._row_count
        max_width = int(row_widths.max(initial=0))
        self._row_count += len(row_widths)
        limits.check_table_shape(self._row_count, max(max_width, len(self._builders)))
        self._builders += [RawColumnBuilder() for _ in range(max_width - len(self._builders))]
        self._row_width_chunks.append(row_widths.astype(np.int16))
        return start_row

    def _add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        start_row = self._allocate_rows(np.fromiter(map(len, rows), np.intp, len(rows)))
        for index, texts in enumerate(zip_longest(*rows, fillvalue="")):
            self._builders[index].add_texts(start_row, factorize_strings(texts), self._decimal_by_column.get(index))

    def _add_block_with_csv(self, block: str, file: TextIO) -> None:
        lines = io.StringIO(block)
        batch_size = max(_CSV_BATCH_CHARACTERS, _CHARACTERS_PER_COLUMN * len(self._builders) // 4)
        while batch := lines.readlines(batch_size):
            checkpoint()
            self._add_rows(self._dialect.read_rows(chain(batch, lines, file), len(batch), self._row_count + 1))

    def _add_column_chunks(self, columns: Sequence[ColumnChunk]) -> None:
        start_row = self._allocate_rows(np.full(len(columns[0]), len(columns)))
        for index, column in enumerate(columns):
            builder = self._builders[index]
            decimal = self._decimal_by_column.get(index)
            if column.numbers is None:
                builder.add_texts(start_row, column.texts, decimal)
            else:
                builder.add_numbers(start_row, column.numbers, decimal)
                text_codes, _ = column.texts
                if len(text_codes):
                    builder.add_verbatim_texts(start_row + np.flatnonzero(np.isnan(column.numbers)), column.texts)


def read_line(file: TextIO) -> str:
    line = file.readline(limits.MAX_LINE_CHARACTERS)
    check_not_binary(line)
    if len(line) == limits.MAX_LINE_CHARACTERS:
        raise DataError("The file has a line that is too long to be a row of a table.")
    return line
