"""Detection of isolated cells far from a table. calamine would allocate the whole range up to them."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise

from rocdesk.importers.excel.metadata import CellIndex, SheetMetadata
from rocdesk.table import limits

# Cells are stray if they are this few, and this many empty rows or columns separate them from the others.
_MAX_STRAY_CELL_COUNT = 5
_MIN_ROW_DISTANCE = 10_000
_MIN_COLUMN_DISTANCE = 200
# A smaller range loads quickly, whatever it contains.
_MIN_SPARSE_CELL_COUNT = 200_000


def record_stray_cells(
    metadata: SheetMetadata,
    sheet_name: str,
    shape: tuple[int, int],
    filled_count: int,
    iter_filled_cells: Callable[[], Iterable[CellIndex]],
) -> None:
    """Set `metadata.stray_cells`. Raise `DataError` if the range without them is too large.

    A failed allocation in calamine would abort the process. `iter_filled_cells` is called for a sparse sheet only.
    """
    row_count, column_count = shape
    if row_count * column_count > max(_MIN_SPARSE_CELL_COUNT, 4 * filled_count):
        row_count = _find_main_length(Counter(row for row, _ in iter_filled_cells()), _MIN_ROW_DISTANCE)
        column_count = _find_main_length(Counter(column for _, column in iter_filled_cells()), _MIN_COLUMN_DISTANCE)
        metadata.stray_cells = [
            (row, column) for row, column in iter_filled_cells() if row >= row_count or column >= column_count
        ]
        for row, column in metadata.stray_cells:
            metadata.error_texts[column].pop(row, None)
    limits.check_sheet_shape(sheet_name, row_count, column_count)


def _find_main_length(count_by_index: Counter[int], min_distance: int) -> int:
    """Return the number of rows or columns up to the last cell that is not stray."""
    indices = sorted(count_by_index)
    remaining_count = count_by_index.total()
    for index, next_index in pairwise(indices):
        remaining_count -= count_by_index[index]
        if next_index - index > min_distance and remaining_count <= _MAX_STRAY_CELL_COUNT:
            return index + 1
    return indices[-1] + 1
