"""A table's cells as lines of JSON, in chunks small enough to keep the window responsive. Every format uses these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic_core import from_json, to_json

from rocdesk.core.options import Options
from rocdesk.core.progress import checkpoint
from rocdesk.table.column import CellKind, Column, DecimalMark, TextPool
from rocdesk.table.dataset import Dataset
from rocdesk.table.source import Source

_CHUNK_SIZE = 50_000
_PART_DTYPES: dict[str, DTypeLike] = {
    "rows": np.int64,
    "numbers": np.float64,
    "codes": np.int32,
    "texts": object,
    "text_kinds": np.int8,
    "text_numbers": np.float64,
}


class ColumnHeader(Options):
    """The fields of a Column other than its cells."""

    key: str
    name: str
    decimal: DecimalMark
    ambiguous_text: str
    missing_ranges: tuple[tuple[float, float], ...] = ()

    @classmethod
    def from_column(cls, column: Column) -> ColumnHeader:
        return cls(**{name: getattr(column, name) for name in cls.model_fields})


def serialize_cells(dataset: Dataset) -> Iterator[bytes]:
    yield from _serialize_part(None, "rows", dataset.row_numbers, 0)
    for index, column in enumerate(dataset.columns):
        parts: dict[str, NDArray[Any]] = {"numbers": column.numbers}
        if column.codes is not None and (texts := column.texts):
            parts |= {"codes": column.codes, "texts": texts.strings}
            parts |= {"text_kinds": texts.kinds, "text_numbers": texts.numbers}
        for part, values in parts.items():
            yield from _serialize_part(index, part, values, index / len(dataset.columns))


def parse_cells(lines: Iterable[bytes], headers: Sequence[ColumnHeader], source: Source) -> Dataset:
    """Raises ValueError, KeyError or TypeError if the lines don't make a whole table."""
    chunks: dict[tuple[int | None, str], list[NDArray[Any]]] = defaultdict(list)
    for line in map(from_json, lines):
        checkpoint((line["column"] or 0) / len(headers))
        if line["part"] == "texts" and not all(isinstance(text, str) for text in line["values"]):
            raise TypeError("the part 'texts' has a value that is not a string")
        chunks[line["column"], line["part"]].append(np.array(line["values"], _PART_DTYPES[line["part"]]))

    def pop_part(column_index: int | None, part: str, expected_length: int | None = None) -> NDArray[Any]:
        values: NDArray[Any] = np.concatenate(chunks.pop((column_index, part)))
        if values.ndim != 1 or expected_length not in (None, len(values)):
            raise ValueError(f"the part {part!r} has shape {values.shape}; expected length {expected_length}")
        return values

    row_numbers = pop_part(None, "rows")
    columns = []
    for index, header in enumerate(headers):
        codes = None
        texts = None
        if (index, "texts") in chunks:
            codes = pop_part(index, "codes", len(row_numbers))
            strings = pop_part(index, "texts")
            kinds = pop_part(index, "text_kinds", len(strings))
            texts = TextPool(strings, kinds, pop_part(index, "text_numbers", len(strings)))
            if codes.min() < -1 or codes.max() >= len(strings) or not np.isin(kinds, list(CellKind)).all():
                raise ValueError(f"column {index} has a code or a text kind out of range")
        numbers = pop_part(index, "numbers", len(row_numbers))
        columns.append(Column(numbers=numbers, codes=codes, texts=texts, **dict(header)))
    if len({column.key for column in columns}) != len(columns):
        raise ValueError("column keys are not unique")
    return Dataset(tuple(columns), row_numbers, source)


def _serialize_part(
    column_index: int | None, part: str, values: NDArray[Any], progress_fraction: float
) -> Iterator[bytes]:
    for start in range(0, len(values), _CHUNK_SIZE):
        checkpoint(progress_fraction)
        line = {"column": column_index, "part": part, "values": values[start : start + _CHUNK_SIZE].tolist()}
        yield to_json(line, inf_nan_mode="strings") + b"\n"
