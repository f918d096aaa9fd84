"""Reading of CSV and other delimited text, from a file or the clipboard."""

import csv
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import TextIO

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.core.errors import DataError
from rocdesk.core.text import format_list
from rocdesk.importers.delimited.blocks import GridReader, read_line
from rocdesk.importers.delimited.dialect import Dialect, detect_dialect, parse_separator_directive
from rocdesk.importers.detection.layout_questions import resolve_layout
from rocdesk.importers.detection.table_finder import ParsedTable, TableLayout, detect_layout, extract_table
from rocdesk.importers.fixes import build_read_option_fix
from rocdesk.importers.formats import ENCODINGS, SEPARATORS
from rocdesk.importers.grid import Grid
from rocdesk.table.source import SHORT_ROW_REASON, ReadOptions

_MAX_HEAD_LINES = 300
_MAX_HEAD_CHARACTERS = 2**18
_MIN_HEAD_LINES = 20


def read_table(file: TextIO, options: ReadOptions, get_progress_fraction: Callable[[], float]) -> ParsedTable:
    """Read the table in `file`, which was opened with `options.encoding`.

    `get_progress_fraction` returns the proportion of `file` that has been read.
    """
    head_lines, dialect = _read_head(file, options)
    reader = GridReader(dialect, dialect.read_rows(chain(head_lines, file), len(head_lines), 1))
    reader.read_remaining_rows(file, options.decimal, get_progress_fraction)
    grid = reader.build_grid()
    layout = resolve_layout(grid, options)
    notes = [SEPARATORS.get(dialect.separator, f"Separated by “{dialect.separator}”")]
    if options.encoding:
        notes.append(ENCODINGS.get(options.encoding, options.encoding).partition(" (")[0])
    if _has_row_names(grid, layout, dialect, head_lines):
        layout = replace(layout, header=replace(layout.header, names=["", *layout.header.names[:-1]]))
        notes.append("row names in the first column")
    else:
        _check_row_widths(grid, layout, dialect)
        layout = _resolve_short_rows(grid, layout, dialect, options)
    used_options = options.replace(separator=dialect.separator, hidden_rows=None, weights=None)
    return extract_table(grid, layout, used_options, tuple(notes))


def preview_table(file: TextIO, options: ReadOptions, max_rows: int) -> tuple[list[list[str]], ReadOptions]:
    """Return the first `max_rows` rows, and the options that are detected from the start of `file`."""
    head_lines, dialect = _read_head(file, options, min_lines=max_rows + (options.header_row or 0))
    used_options = options.replace(separator=dialect.separator)
    try:
        rows = list(dialect.split_lines(iter(head_lines)))
    except csv.Error:
        rows = [line.rstrip("\n").split(dialect.separator) for line in head_lines]
    grid = GridReader(dialect, rows).build_grid()
    try:
        table = extract_table(grid, detect_layout(grid, options.header_row), used_options, ())
    except DataError:
        return rows[:max_rows], used_options
    # The table may end below the rows of the preview, so its bounds are reported without being applied.
    return rows[:max_rows], table.used_options.replace(last_row=options.last_row, column_range=options.column_range)


def _read_head(file: TextIO, options: ReadOptions, min_lines: int = 0) -> tuple[list[str], Dialect]:
    lines: list[str] = []
    character_count = 0
    while line := read_line(file):
        lines.append(line if lines else line.lstrip("\ufeff"))
        character_count += len(line)
        is_limit_reached = len(lines) >= _MAX_HEAD_LINES or character_count >= _MAX_HEAD_CHARACTERS
        if is_limit_reached and len(lines) >= max(min_lines, _MIN_HEAD_LINES):
            break
    if lines and lines[0].lstrip().lower().startswith(("<!doctype", "<html", "<?xml", "<table", "{\\rtf")):
        raise DataError(
            "The file is a web page or a document, not a table. Open it in a spreadsheet program and save "
            "it as xlsx or CSV."
        )
    declared_separator = parse_separator_directive(lines[0]) if lines else None
    dialect = detect_dialect(lines, options.separator or declared_separator)
    if declared_separator:
        # Quoted, the directive is one cell with any separator, so it is skipped as a title.
        lines[0] = f'"sep={declared_separator}"\n'
    return lines, dialect


def _has_row_names(grid: Grid, layout: TableLayout, dialect: Dialect, head_lines: list[str]) -> bool:
    """Return whether each row starts with a name that has no header cell, as written by R's write.table."""
    assert grid.row_widths is not None
    header = layout.header
    data_rows = layout.data_rows
    if header.row_index is None or grid.row_widths[header.row_index] + 1 != len(grid.columns) or header.names[0] == "":
        return False
    if (grid.row_widths[data_rows] != len(grid.columns)).any():
        return False
    if not grid.columns[-1].get_filled_mask()[data_rows].all():
        return False
    # Unquoted decimal commas in a comma-separated file give the same widths, but R quotes its row names.
    if dialect.separator == "," and not head_lines[-1].startswith('"'):
        return False
    row_names = grid.columns[0].get_texts(data_rows[:1000])
    return len(set(row_names)) == len(row_names)


def _check_row_widths(grid: Grid, layout: TableLayout, dialect: Dialect) -> None:
    """Raise `DataError` for rows whose cells may be shifted into the wrong columns."""
    assert grid.row_widths is not None
    data_rows = layout.data_rows
    widths = grid.row_widths[data_rows]
    modal_width = int(np.bincount(widths).argmax())
    if layout.header.row_index is None:
        expected_width = modal_width
        reference = "the other rows"
    else:
        expected_width = int(grid.row_widths[layout.header.row_index])
        reference = f"the header in row {layout.header_row_number}"
    too_long_mask = np.zeros(len(data_rows), bool)
    for column in grid.columns[expected_width:]:
        too_long_mask |= column.get_filled_mask()[data_rows]
    # A trailing separator is harmless, unless it may be an empty last cell that was shifted to the right.
    extra_separator_mask = widths > max(expected_width, modal_width)
    if extra_separator_mask.any() and not grid.columns[expected_width - 1].get_filled_mask()[data_rows].all():
        too_long_mask |= extra_separator_mask
    if too_long_mask.any():
        cause = "A cell may hold the separator without quotation marks around it, or a heading may be missing."
        description = f"more cells than {reference}, which has {expected_width}. {cause}"
        raise _build_row_width_error(data_rows[too_long_mask], description, layout, dialect)


def _resolve_short_rows(grid: Grid, layout: TableLayout, dialect: Dialect, options: ReadOptions) -> TableLayout:
    """Apply `options.short_rows`, or ask for it: the cells after an omitted cell are in the wrong columns."""
    assert grid.row_widths is not None
    widths = grid.row_widths[layout.data_rows]
    if dialect.separator == " " and layout.header.row_index is not None:
        expected_width = int(grid.row_widths[layout.header.row_index])
    else:
        # Not the header's width, because some programs omit the empty cells at the end of every row.
        expected_width = int(np.bincount(widths).cumsum().searchsorted(len(widths) // 2, side="right"))
    short_mask = widths < expected_width
    if dialect.separator != " ":
        # A row of one cell has nothing to shift into a later column.
        short_mask &= widths > 1
    if short_mask.any() and layout.header.row_index is not None:
        # A row with a value under the last name lacks only the trailing separators of the other rows.
        last_column = grid.columns[grid.row_widths[layout.header.row_index] - 1]
        short_mask &= ~last_column.get_filled_mask()[layout.data_rows]
    rows = layout.data_rows[short_mask]
    if not len(rows) or options.short_rows == "pad":
        return layout
    if options.short_rows == "skip":
        if short_mask.all():
            raise DataError("Every row has fewer cells than the header, so skipping the short rows leaves none.")
        return layout.skip_rows(rows.tolist(), SHORT_ROW_REASON)
    row_list = format_list([str(row + 1) for row in rows[:5]], len(rows))
    subject = f"Rows {row_list} have" if len(rows) > 1 else f"Row {row_list} has"
    raise DataError(
        f"{subject} fewer cells than the {expected_width} of a complete row. If a cell is missing before the end of "
        "a row, the later cells are in the wrong columns. Correct the file, or choose how to read a short row.",
        [
            build_read_option_fix("Skip short rows", "short_rows", "skip"),
            build_read_option_fix("The last cells are empty", "short_rows", "pad"),
        ],
    )


def _build_row_width_error(rows: Ints, description: str, layout: TableLayout, dialect: Dialect) -> DataError:
    row_list = format_list([str(row + 1) for row in rows[:5]], len(rows))
    return DataError(
        f"Rows {row_list} have {description}" if len(rows) > 1 else f"Row {row_list} has {description}",
        [
            build_read_option_fix("Choose the separator…", "separator", dialect.separator, opens_dialog=True),
            build_read_option_fix("Choose the header row…", "header_row", layout.header_row_number, opens_dialog=True),
        ],
    )
