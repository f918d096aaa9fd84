"""The order in which the data grid shows the rows of a sorted column."""

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.table.column import CellKind, Column


def sort_rows(column: Column, rows: Ints, *, descending: bool) -> Ints:
    """Return `rows` with numbers first, then words in alphabetical order, then empty cells. "<5" precedes 5."""
    sign = -1 if descending else 1
    column = column.take_rows(rows)
    if column.codes is None or column.texts is None:
        return rows[np.argsort(sign * column.numbers, kind="stable")]
    alphabetical_ranks = np.argsort(np.argsort([text.casefold() for text in column.texts.strings], kind="stable"))
    is_text = np.isnan(column.numbers) | column.get_kind_mask(CellKind.MISSING)
    sort_values = np.where(is_text, alphabetical_ranks[column.codes], column.numbers)
    limit_sides = column.get_kind_mask(CellKind.ABOVE).astype(int) - column.get_kind_mask(CellKind.BELOW)
    return rows[np.lexsort((sign * limit_sides, sign * sort_values, is_text, column.get_empty_mask()))]
