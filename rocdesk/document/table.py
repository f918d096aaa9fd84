"""A table of raw numbers, whose fields define their formatting and their columns in the results CSV."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from rocdesk.core.arrays import Ints
from rocdesk.core.errors import Fix
from rocdesk.document import number_format
from rocdesk.document.number_format import AREA_DIGITS, Digits

# In increasing order: each detail level includes the content of the lower levels.
DetailLevel = Literal["panel", "report", "data"]
_DETAIL_LEVELS: tuple[DetailLevel, ...] = ("panel", "report", "data")
FieldKind = Literal["text", "count", "estimate", "number", "interval", "p"]
MetadataValue = str | float | None
# Returns indices of dataset rows.
RowSelector = Callable[[], Ints]


class ConfidenceInterval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Undefined:
    """A cell without a value. It shows a short text, and `reason`, a complete sentence, goes in the footnote."""

    reason: str
    cell_text: str = "undefined"


PENDING: Final = Undefined("", "…")
Cell = str | float | ConfidenceInterval | Undefined | None


@dataclass(frozen=True)
class Field:
    """A table column. With a CSV column, its cells go in the record for `quantity`, or else in the row's records."""

    title: str
    kind: FieldKind
    help: str = ""
    csv_column: str = ""
    quantity: str = ""
    digits: Digits = AREA_DIGITS
    detail: DetailLevel = "panel"


@dataclass(frozen=True, eq=False)
class Row:
    """A table row. Its metadata are extra CSV columns; selector i returns the dataset rows that cell i counts."""

    label: str
    cells: tuple[Cell, ...]
    metadata: Mapping[str, MetadataValue] = field(default_factory=dict)
    colour: int | None = None
    digits: Digits | None = None
    help: str = ""
    row_selectors: tuple[RowSelector, ...] = ()
    # Returns the fix that a click on `label` applies.
    build_fix: Callable[[], Fix] | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """A table with a header above its row labels. `caption` names the method and the patients."""

    row_header: str
    fields: tuple[Field, ...]
    rows: tuple[Row, ...]
    caption: str = ""
    metadata: Mapping[str, MetadataValue] = field(default_factory=dict)
    title: str = ""
    detail: DetailLevel = "panel"
    # The name of the estimates in the manuscript's results, such as "partial AUC". If empty, they are omitted there.
    manuscript_label: str = ""

    @property
    def is_pending(self) -> bool:
        return any(cell is PENDING for row in self.rows for cell in row.cells)

    def format_cells(self, detail: DetailLevel, max_rows: int | None = None) -> FormattedTable:
        """Format the first `max_rows` rows as text, with the fields that are visible at `detail`."""
        visible_fields = {
            index: column for index, column in enumerate(self.fields) if is_within_detail(column.detail, detail)
        }
        rows = self.rows[:max_rows]
        cells = [row.cells[index] for row in rows for index in visible_fields]
        reasons = dict.fromkeys(cell.reason for cell in cells if isinstance(cell, Undefined))
        footnote_parts = [self.caption, *reasons]
        if len(rows) < len(self.rows):
            footnote_parts.append(f"The first {len(rows):,} of {len(self.rows):,} rows; reports have all.")
        formatted_rows = []
        for row in rows:
            texts = [_format_cell(row.cells[index], column, row) for index, column in visible_fields.items()]
            formatted_rows.append((row, texts))
        return FormattedTable(tuple(visible_fields.values()), formatted_rows, " ".join(filter(None, footnote_parts)))

    def iter_records(self) -> Iterator[dict[str, MetadataValue]]:
        """Yield a CSV record for each estimate. A field without a `quantity` goes in every record of its row."""
        for row in self.rows:
            metadata = {**self.metadata, **row.metadata}
            common_values: dict[str, MetadataValue] = {}
            records_by_quantity: dict[str, dict[str, MetadataValue]] = {}
            for column, cell in zip(self.fields, row.cells, strict=True):
                if not column.csv_column:
                    continue
                values = _get_csv_values(column.csv_column, cell)
                if column.quantity:
                    records_by_quantity.setdefault(column.quantity, {"quantity": column.quantity}).update(values)
                else:
                    common_values.update(values)
            for record in records_by_quantity.values():
                yield {**metadata, **common_values, **record}
            if not records_by_quantity and "quantity" in metadata:
                yield {**metadata, **common_values}


class FormattedTable(NamedTuple):
    fields: tuple[Field, ...]
    rows: list[tuple[Row, list[str]]]
    footnote: str


def is_within_detail(required_detail: DetailLevel, detail: DetailLevel) -> bool:
    """Return whether content that needs `required_detail` is visible at `detail`."""
    return _DETAIL_LEVELS.index(required_detail) <= _DETAIL_LEVELS.index(detail)


def _format_cell(cell: Cell, column: Field, row: Row) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, Undefined):
        return cell.cell_text
    digits = row.digits or column.digits
    if isinstance(cell, ConfidenceInterval):
        return number_format.format_interval(cell.low, cell.high, digits)
    if column.kind == "count":
        return f"{cell:,}"
    return number_format.format_p_value(cell) if column.kind == "p" else number_format.format_number(cell, digits)


def _get_csv_values(csv_column: str, cell: Cell) -> dict[str, MetadataValue]:
    if isinstance(cell, ConfidenceInterval):
        return {f"{csv_column}_low": cell.low, f"{csv_column}_high": cell.high}
    return {"note": cell.reason} if isinstance(cell, Undefined) else {csv_column: cell}
