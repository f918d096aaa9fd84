"""Removal of a unit that follows every number of a column, as in "12 mm"."""

import re
from dataclasses import replace

import numpy as np

from rocdesk.importers.detection.profile import CellType, classify_cell
from rocdesk.importers.grid import RawColumn, factorize_strings
from rocdesk.table.cell_parser import iter_batches

# A single letter directly after the number is more likely a grade: 4a.
_QUANTITY = re.compile(
    r"\s*(?P<number>\W*\d[\d.,]*+(?:[eE][+-]?\d+)?+)(?:\s+|(?=\w\w|°))"
    # A power of ten, as in "1.25 E6", "1.25D6" or "1.25x10^6", is part of the value.
    r"(?!(?:[eEdD][+-]?\d+|[xX]10[\W\d²³¹⁰-⁹eE]*)\s*$)(?P<unit>(?:[^\W\d_]|°)\S*)\s*"
)
_NUMERIC_PREFIX = re.compile(r"\W*\d")
# A column is skipped if none of this many leading texts is a quantity, which avoids scanning identifiers.
_SAMPLE_SIZE = 50


def strip_unit(column: RawColumn) -> tuple[RawColumn, str]:
    """Return `column` without its unit, and the unit; or (`column`, "") if any number has another unit or none."""
    if not np.isnan(column.numbers).all() or not any(map(_QUANTITY.fullmatch, column.strings[:_SAMPLE_SIZE])):
        return column, ""
    unit = ""
    stripped_strings = column.strings.copy()
    for start, batch in iter_batches(column.strings):
        for index, text in enumerate(batch, start):
            if match := _QUANTITY.fullmatch(text):
                if classify_cell(match["number"]) is not CellType.NUMBER or classify_cell(text) is CellType.DATE:
                    return column, ""
                if unit not in ("", match["unit"]):
                    return column, ""
                unit = match["unit"]
                stripped_strings[index] = match["number"]
            elif _NUMERIC_PREFIX.match(text):
                return column, ""
    codes, strings = factorize_strings(stripped_strings)
    return replace(column, text_codes=codes[column.text_codes], strings=strings), unit
