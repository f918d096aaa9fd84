"""Conversion of a sheet's cells to a `Grid` of the values that the user sees."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import python_calamine as calamine

from rocdesk.core.arrays import Ints
from rocdesk.core.progress import checkpoint
from rocdesk.importers.excel.metadata import SheetMetadata
from rocdesk.importers.grid import Grid, RawColumn, RawColumnBuilder, factorize_strings
from rocdesk.table import limits

_BATCH_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """`copied_rows` has, for each column, the rows that repeat the value of a merged cell above them."""

    name: str
    grid: Grid
    metadata: SheetMetadata
    copied_rows: Mapping[int, Sequence[int]]


def build_sheet(cells: calamine.CalamineSheet, metadata: SheetMetadata) -> Sheet:
    if cells.end is None:
        return Sheet(cells.name, Grid([]), metadata, {})
    # calamine's range omits the formulas that have no result.
    row_count = 1 + max([cells.end[0], *(row for texts in metadata.error_texts.values() for row in texts)])
    column_count = cells.end[1] + 1
    limits.check_sheet_shape(cells.name, row_count, column_count)
    builders = [RawColumnBuilder() for _ in range(column_count)]
    copied_rows: defaultdict[int, list[int]] = defaultdict(list)
    rows = _iter_unmerged_rows(cells, metadata, copied_rows)
    start_row = 0
    while batch := list(islice(rows, max(100, _BATCH_CELLS // column_count))):
        checkpoint(start_row / row_count)
        for builder, values in zip(builders, zip(*batch, strict=True), strict=True):
            numbers = np.array([value if type(value) in (float, int) else math.nan for value in values], float)
            text_rows = np.flatnonzero(np.isnan(numbers))
            texts = [_format_cell(values[row]) for row in text_rows.tolist()]
            builder.add_numbers(start_row, numbers)
            builder.add_verbatim_texts(start_row + text_rows, factorize_strings(texts))
        start_row += len(batch)
    columns = [builder.build_column(row_count) for builder in builders]
    for index in range(column_count):
        if error_texts := metadata.error_texts.get(index):
            columns[index] = replace_texts(columns[index], np.array(list(error_texts)), list(error_texts.values()))
    for (index, number_format), formatted_rows in metadata.formatted_rows.items():
        if number_format.min_digit_count and index < column_count:
            columns[index] = _pad_integers(columns[index], np.array(formatted_rows), number_format.min_digit_count)
    return Sheet(cells.name, Grid(columns), metadata, copied_rows)


def replace_texts(column: RawColumn, rows: Ints, texts: Sequence[str]) -> RawColumn:
    """Return a copy of `column` with `texts` in `rows`."""
    numbers = column.numbers.copy()
    numbers[rows] = np.nan
    all_texts = np.full(len(numbers), "", object)
    all_texts[column.text_rows] = column.strings[column.text_codes]
    all_texts[rows] = texts
    text_rows = np.flatnonzero(all_texts != "").astype(np.int32)
    text_codes, strings = factorize_strings(all_texts[text_rows])
    return replace(column, numbers=numbers, text_rows=text_rows, text_codes=text_codes, strings=strings)


def _pad_integers(column: RawColumn, formatted_rows: Ints, digit_count: int) -> RawColumn:
    """Convert 7 to "007". An unformatted 7 in the same column is converted too, as it is the same identifier."""
    values = column.numbers[formatted_rows[formatted_rows < len(column.numbers)]]
    values = values[(values >= 0) & (values == np.floor(values))]
    rows = np.flatnonzero(np.isin(column.numbers, values))
    return replace_texts(column, rows, [f"{int(value):0{digit_count}}" for value in column.numbers[rows].tolist()])


def _iter_unmerged_rows(
    sheet: calamine.CalamineSheet, metadata: SheetMetadata, copied_rows: defaultdict[int, list[int]]
) -> Iterator[Sequence[object]]:
    """Yield every row from cell A1 on, with merged cells filled down. Record the filled cells in `copied_rows`."""
    assert sheet.end is not None
    last_column = sheet.end[1]
    # Top row -> (column, bottom row) of each vertical merge.
    merges_by_row: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in metadata.merged_ranges:
        if top < bottom and left <= last_column:
            merges_by_row.setdefault(top, []).append((left, bottom))
    # Column -> (bottom row, value).
    active_merges: dict[int, tuple[int, object]] = {}
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row_index, cells in enumerate(rows):
        row: list[object] = [*[""] * (last_column + 1 - len(cells)), *cells]
        if active_merges:
            active_merges = {column: merge for column, merge in active_merges.items() if merge[0] >= row_index}
            # A merged range can cover old values, which the user does not see.
            for column in active_merges:
                row[column] = ""
            # A row with no cell of its own is no record: it is the lower part of a tall record, title or footnote.
            if any(value != "" for value in row):
                for column, (_, value) in active_merges.items():
                    row[column] = value
                    copied_rows[column].append(row_index)
        for column, bottom in merges_by_row.get(row_index, ()):
            active_merges[column] = (bottom, row[column])
        yield row


def _format_cell(value: object) -> str:
    """Return `value` as text, with dates and times in formats that `parse_cell` classifies as `CellKind.DATE`."""
    match value:
        case str():
            return value
        case bool():
            return "TRUE" if value else "FALSE"
        case dt.timedelta():
            sign = "-" if value.days < 0 else ""
            seconds = round(abs(value.total_seconds()))
            return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        case calamine.CellError():
            return value.value
    return str(value)
