"""Detection of a second table in a grid, above, below or beside the first."""

from itertools import pairwise

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.core.text import normalize_text
from rocdesk.importers.detection.profile import CellType, Row, classify_cell
from rocdesk.importers.detection.table_finder import TableLayout
from rocdesk.importers.grid import Grid

_MAX_HEADER_CANDIDATES = 200
# Fewer rows above the header are a title block, such as "Patients, 120".
_MIN_UPPER_TABLE_ROWS = 5
# The proportion of a table's rows that are not empty. Optional columns behind an empty column have fewer.
_MIN_DENSITY = 0.9


def find_stacked_headers(grid: Grid, layout: TableLayout, first_row: int) -> list[int]:
    """Return the first row of each table in `grid` from `first_row` on, starting with the uppermost."""
    counts = grid.filled_counts
    # A header follows an empty row or a title. A header that is repeated at a page break does not.
    candidate_mask = counts > 1
    candidate_mask[1:] &= counts[:-1] <= 1
    rows = np.flatnonzero(candidate_mask[:-1])
    rows = rows[(rows >= first_row) & (rows < layout.data_rows[-1])]
    for column in grid.columns:
        rows = rows[np.isnan(column.numbers[rows])]
    rows = rows[:_MAX_HEADER_CANDIDATES]
    start_row = int(layout.data_rows[0]) if layout.header.row_index is None else layout.header.row_index
    header_rows = [start_row]
    for row, cells in zip(rows.tolist(), grid.get_row_texts(rows), strict=True):
        if row < start_row:
            is_header = row + _MIN_UPPER_TABLE_ROWS < start_row and _is_header(grid, row, cells, _MIN_UPPER_TABLE_ROWS)
        elif row > layout.data_rows[0]:
            votes = layout.profile.count_votes(cells)
            is_record = 0 < votes.match_count >= votes.mismatch_count - 1
            is_header = not is_record and _is_header(grid, row, cells, 1)
        else:
            is_header = False
        if is_header:
            header_rows.append(row)
    return sorted(header_rows)


def _is_header(grid: Grid, row: int, cells: Row, min_row_count: int) -> bool:
    """Return whether `cells` are distinct names, of which one is above numbers in the next `min_row_count` rows."""
    names = [text for text in cells if text]
    if len(set(names)) < len(names) or {CellType.NUMBER, CellType.DATE} & set(map(classify_cell, names)):
        return False
    later_rows = grid.get_row_texts(np.arange(row + 1, row + 1 + min_row_count))
    return any(
        name and all(classify_cell(later_row[index]) is CellType.NUMBER for later_row in later_rows)
        for index, name in enumerate(cells)
    )


def find_adjacent_tables(grid: Grid, layout: TableLayout) -> list[range]:
    """Return the column indices of each table, if there are several side by side; otherwise an empty list.

    An empty column alone is no evidence: it often separates the sections of one table.
    """
    names = list(map(normalize_text, layout.header.names))
    rows = layout.data_rows
    used_indices = [
        index for index, column in enumerate(grid.columns) if names[index] or column.get_filled_mask()[rows].any()
    ]
    if not used_indices:
        return []
    runs = np.split(used_indices, np.flatnonzero(np.diff(used_indices) > 1) + 1)
    blocks = [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]
    if len(runs) == 1 and blocks:
        return _split_repeated_names(names, blocks[0])
    if len(blocks) < 2:
        return []
    name_sets = [{names[index] for index in block} - {""} for block in blocks]
    has_shared_name = any(left & right for left, right in pairwise(name_sets))
    return blocks if has_shared_name or any(_is_shorter_table(grid, block, rows) for block in blocks) else []


def _split_repeated_names(names: list[str], block: range) -> list[range]:
    """Split `block` if its names are one sequence several times, as in "id, crp, id, crp"."""
    block_names = names[block.start : block.stop]
    period = len(set(block_names))
    repeat_count = len(block) // period
    if period < 2 or repeat_count < 2 or block_names != block_names[:period] * repeat_count:
        return []
    return [range(start, start + period) for start in block[::period]]


def _is_shorter_table(grid: Grid, block: range, rows: Ints) -> bool:
    filled_mask = np.logical_or.reduce([grid.columns[index].get_filled_mask()[rows] for index in block])
    indices = np.flatnonzero(filled_mask)
    if len(indices) < 2:
        return False
    extent = int(indices[-1] - indices[0]) + 1
    return extent < len(rows) - 1 and len(indices) >= _MIN_DENSITY * extent
