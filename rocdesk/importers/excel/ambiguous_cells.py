"""Numbers whose meaning depends on the rest of their column: merged cells, and percentages beside plain numbers.

A number whose meaning remains unclear is replaced by a text, so that the user is asked if the column is used.
"""

from dataclasses import replace

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.importers.detection.table_finder import TableLayout
from rocdesk.importers.excel.cells import Sheet, replace_texts
from rocdesk.importers.excel.metadata import PERCENT_FORMAT
from rocdesk.importers.grid import Grid, RawColumn, format_column_letters
from rocdesk.table.cell_parser import parse_texts
from rocdesk.table.vocabulary import MERGED_SUFFIX, is_identifier_header, is_outcome_header

# Two classes, and a code for an unknown one.
_MAX_OUTCOME_VALUE_COUNT = 3
_MIN_DISTINCT_PROPORTION = 0.9
# The two readings of a percentage differ by a factor of 100. One is selected if its median is within this factor of
# the median of the plain numbers.
_MAX_MEDIAN_RATIO = 3


def resolve_cells(sheet: Sheet, layout: TableLayout) -> tuple[Grid, tuple[str, ...]]:
    """Return the sheet's grid with the cells of the data rows resolved, and notes on the decisions."""
    columns = list(sheet.grid.columns)
    notes = []
    for index, header in enumerate(layout.header.names):
        if layout.column_indices is not None and index not in layout.column_indices:
            continue
        name = header or f"Column {format_column_letters(index)}"
        if percent_rows := sheet.metadata.formatted_rows.get((index, PERCENT_FORMAT)):
            columns[index], reading = _resolve_percentages(columns[index], np.array(percent_rows), layout.data_rows)
            if reading:
                notes.append(f"{reading} in “{name}”")
        if index not in sheet.copied_rows:
            continue
        copied_rows = np.intersect1d(sheet.copied_rows[index], layout.data_rows)
        if not len(copied_rows):
            continue
        numbers = _parse_numbers(columns[index])
        copied_rows = copied_rows[~np.isnan(numbers[copied_rows])]
        values = numbers[np.setdiff1d(layout.data_rows, copied_rows)]
        values = values[~np.isnan(values)]
        is_key_position = index == layout.profile.first_used_column
        if len(copied_rows) and not _is_label_column(header, values, is_key_position=is_key_position):
            # Filling down would count one measurement several times.
            texts = [text + MERGED_SUFFIX for text in columns[index].get_texts(copied_rows)]
            columns[index] = replace_texts(columns[index], copied_rows, texts)
    return Grid(columns), tuple(notes)


def _parse_numbers(column: RawColumn) -> Floats:
    """Return each cell's number, including those of texts such as "007", "5,2" and "<0.01"."""
    numbers = column.numbers.copy()
    text_numbers = np.fmax(parse_texts(column.strings, ".").numbers, parse_texts(column.strings, ",").numbers)
    numbers[column.text_rows] = text_numbers[column.text_codes]
    return numbers


def _is_label_column(header: str, values: Floats, *, is_key_position: bool) -> bool:
    """Return whether `values`, with one for each merged range, are identifiers or outcome codes."""
    if is_identifier_header(header):
        return True
    if (values != np.floor(values)).any():
        return False
    distinct_count = len(np.unique(values))
    if distinct_count <= _MAX_OUTCOME_VALUE_COUNT or is_outcome_header(header):
        return True
    return is_key_position and distinct_count >= _MIN_DISTINCT_PROPORTION * len(values)


def _resolve_percentages(column: RawColumn, formatted_rows: Ints, data_rows: Ints) -> tuple[RawColumn, str]:
    """Put percent-formatted cells on the scale of the plain numbers. Also return the reading, if one was selected."""
    # Zero is the same on both scales.
    rows = data_rows[np.abs(column.numbers[data_rows]) > 0]
    percent_mask = np.isin(rows, formatted_rows)
    if percent_mask.all() or not percent_mask.any():
        return column, ""
    percent_rows = rows[percent_mask]
    magnitudes = np.abs(column.numbers[rows])
    ratio = np.median(magnitudes[percent_mask]) / np.median(magnitudes[~percent_mask])
    if 1 / _MAX_MEDIAN_RATIO < ratio < _MAX_MEDIAN_RATIO:
        return column, "45% read as 0.45"
    # Rounded to a spreadsheet's precision, so that 7% ties with a plain 7.
    texts = [f"{100 * value:.15g}" for value in column.numbers[percent_rows].tolist()]
    if 1 / _MAX_MEDIAN_RATIO < 100 * ratio < _MAX_MEDIAN_RATIO:
        numbers = column.numbers.copy()
        numbers[percent_rows] = list(map(float, texts))
        return replace(column, numbers=numbers), "45% read as 45"
    return replace_texts(column, percent_rows, [f"{text}%" for text in texts]), ""
