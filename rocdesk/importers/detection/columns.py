"""Conversion of a `RawColumn` to a `Column`."""

import re
from collections.abc import Sequence

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats
from rocdesk.importers.detection.decimals import DecimalDecision
from rocdesk.importers.grid import RawColumn
from rocdesk.table.cell_parser import iter_batches, parse_plain_numbers, parse_texts
from rocdesk.table.column import CellKind, Column, TextPool

_PERCENT_SIGN = re.compile("[%％]")


def build_column(name: str, raw_column: RawColumn, decision: DecimalDecision, *, has_typed_cells: bool) -> Column:
    """Parse the text cells of `raw_column`, writing their values into `raw_column.numbers`.

    `has_typed_cells` is True for a format with a numeric cell type, such as a workbook.
    """
    numbers = raw_column.numbers
    plain_numbers = parse_plain_numbers(raw_column.strings, decision.mark)
    text_mask = np.isnan(plain_numbers)
    if not text_mask.any():
        numbers[raw_column.text_rows] = plain_numbers[raw_column.text_codes]
        return Column(name, name, numbers, decimal=decision.mark, ambiguous_text=decision.ambiguous_text)
    texts = parse_texts(raw_column.strings, decision.mark)
    _invalidate_ambiguous_percentages(texts, numbers, text_mask, has_typed_cells=has_typed_cells)
    numbers[raw_column.text_rows] = texts.numbers[raw_column.text_codes]
    if not text_mask.all():
        texts = TextPool(texts.strings[text_mask], texts.kinds[text_mask], texts.numbers[text_mask])
    code_map = np.where(text_mask, np.cumsum(text_mask, dtype=np.int32) - 1, -1)
    codes = np.full(len(numbers), -1, np.int32)
    codes[raw_column.text_rows] = code_map[raw_column.text_codes]
    return Column(name, name, numbers, codes, texts, decision.mark, decision.ambiguous_text)


def _invalidate_ambiguous_percentages(
    texts: TextPool, numbers: Floats, text_mask: BoolArray, *, has_typed_cells: bool
) -> None:
    """Reclassify texts such as "45%" as words if the plain numbers may be proportions, so that the user is asked.

    A workbook stores a displayed 45% as 0.45, and the importer has no access to a cell's number format.
    """
    numeric_indices = np.flatnonzero(~np.isnan(texts.numbers))
    numeric_strings = texts.strings[numeric_indices]
    if not any(_PERCENT_SIGN.search("".join(batch)) for _, batch in iter_batches(numeric_strings)):
        return
    percent_indices = numeric_indices[np.fromiter(map(_PERCENT_SIGN.search, numeric_strings), bool)]
    has_stored_numbers = has_typed_cells and not np.isnan(numbers).all()
    plain_numbers = np.concatenate([numbers[~np.isnan(numbers)], texts.numbers[~text_mask]])
    magnitudes = np.abs(plain_numbers[plain_numbers != 0])
    if not len(magnitudes):
        return
    if has_stored_numbers or np.median(magnitudes) < 1 < np.median(np.abs(texts.numbers[percent_indices])):
        texts.kinds[percent_indices] = CellKind.WORD
        texts.numbers[percent_indices] = np.nan


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Append " (2)", " (3)" and so on to repeated names, skipping any name that is already in use."""
    used_names = set(names)
    counts: dict[str, int] = {}
    unique_names = []
    for name in names:
        unique_name = name
        while name in counts and unique_name in used_names:
            counts[name] += 1
            unique_name = f"{name} ({counts[name]})"
        counts.setdefault(name, 1)
        used_names.add(unique_name)
        unique_names.append(unique_name)
    return unique_names
