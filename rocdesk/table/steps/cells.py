"""Steps that edit cells or rename a column."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from rocdesk.core.errors import DataError, Edit
from rocdesk.core.options import Options
from rocdesk.core.text import format_exact_number, normalize_text
from rocdesk.table.cell_parser import parse_texts
from rocdesk.table.column import CellKind, Column, TextPool
from rocdesk.table.dataset import Dataset
from rocdesk.table.labels import parse_typed_number
from rocdesk.table.steps.entered_text import resolve_entered_texts


class SetCells(Options):
    kind: Literal["set_cells"] = "set_cells"
    column: str
    rows: tuple[NonNegativeInt, ...]
    text: str

    def apply(self, dataset: Dataset) -> Dataset:
        return dataset.replace_column(_write_cells(dataset.by_key[self.column], list(self.rows), self.text.strip()))


@dataclass(frozen=True)
class EnterText(Edit):
    """Add a `SetCells` step for a `text` that the user typed or pasted."""

    column: str
    rows: tuple[int, ...]
    text: str

    def build_step(self, dataset: Dataset) -> SetCells:
        (text,) = resolve_entered_texts(dataset.by_key[self.column], [self.text.strip()])
        return SetCells(column=self.column, rows=self.rows, text=text)


class RenameColumn(Options):
    kind: Literal["rename_column"] = "rename_column"
    column: str
    name: str

    def apply(self, dataset: Dataset) -> Dataset:
        name = " ".join(self.name.split())
        if not name:
            raise DataError("A column needs a name.")
        if any(name in (other.name, other.key) for other in dataset.columns if other.key != self.column):
            raise DataError(f"Another column is already called “{name}”.")
        return dataset.replace_column(replace(dataset.by_key[self.column], name=name))


def _write_cells(column: Column, rows: list[int], text: str) -> Column:
    texts = column.texts
    code = -1
    number = np.nan
    if text:
        # Plain numbers are shown with a point whatever the file's mark was, so a typed point is a decimal point.
        typed_number = parse_typed_number(text, column.decimal)
        if texts is not None and (existing_code := _find_text(texts, text, typed_number)) is not None:
            code = existing_code
            number = texts.numbers[code]
        elif typed_number is not None and (format_exact_number(typed_number) == text or "." in text):
            number = typed_number
        else:
            texts = _append_texts(texts, parse_texts([text], column.decimal))
            code = len(texts.strings) - 1
            number = texts.numbers[code]
    numbers = column.numbers.copy()
    numbers[rows] = number
    if texts is None:
        return replace(column, numbers=numbers)
    codes = np.full(len(numbers), -1, np.int32) if column.codes is None else column.codes.astype(np.int32)
    codes[rows] = code
    return replace(column, numbers=numbers, codes=codes, texts=texts)


def _find_text(texts: TextPool, text: str, number: float | None) -> int | None:
    """Return the index of `text`. A value label may be typed in any letter case, or as its stored code."""
    for code in np.flatnonzero(texts.kinds == CellKind.LABEL):
        if normalize_text(texts.strings[code]) == normalize_text(text) or texts.numbers[code] == number:
            return int(code)
    matches = np.flatnonzero(texts.strings == text)
    return int(matches[0]) if len(matches) and not (number is not None and "." in text) else None


def _append_texts(texts: TextPool | None, new_texts: TextPool) -> TextPool:
    if texts is None:
        return new_texts
    return TextPool(
        np.concatenate((texts.strings, new_texts.strings)),
        np.concatenate((texts.kinds, new_texts.kinds)),
        np.concatenate((texts.numbers, new_texts.numbers)),
    )
