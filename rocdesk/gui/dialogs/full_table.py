"""The full table of a section, searchable and sortable, which is updated whenever the results change."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from rocdesk.core.text import normalize_text
from rocdesk.document.table import Row, Table, is_within_detail
from rocdesk.gui.dialogs.base import BaseDialog
from rocdesk.gui.item_model import NUMBER_ALIGNMENT, ROOT_INDEX, ModelIndex
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.basic import (
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
    create_table_view,
)


class _ResultTableModel(QAbstractTableModel):
    """Column 0 holds the row labels. The other columns are the fields at `field_indices`."""

    table = Table("", (), ())

    def set_table(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    @property
    def field_indices(self) -> list[int]:
        return [index for index, field in enumerate(self.table.fields) if is_within_detail(field.detail, "report")]

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.table.rows)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return 1 + len(self.field_indices)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return NUMBER_ALIGNMENT if role == Qt.ItemDataRole.TextAlignmentRole and index.column() else None
        single_row_table = replace(self.table, rows=(self.table.rows[index.row()],))
        ((table_row, cell_texts),) = single_row_table.format_cells("report").rows
        return (table_row.label, *cell_texts)[index.column()]

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self.table.fields[self.field_indices[section - 1]].title if section else self.table.row_header
        return None


class FullTableDialog(BaseDialog):
    def __init__(self, parent: QWidget, session: Session, section_key: str) -> None:
        super().__init__(parent)
        self._session = session
        self._section_key = section_key
        self._model = _ResultTableModel(self)
        self._full_table = self._model.table
        self.view = create_table_view("Results", self._model)
        self.search_input = QLineEdit(placeholderText="Find a name")
        self.search_input.setAccessibleName("Find a name")
        header = self.view.horizontalHeader()
        header.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("0.000 to 0.000") + 24)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        hint_label = create_label("Click a row to add it to the plot.", secondary=True)
        footer_layout = create_row_layout(hint_label, None, create_button("Close", self.reject))
        self.setLayout(create_column_layout(self.search_input, self.view, footer_layout, spacing=8, margin=12))
        self.resize(940, 560)
        header.sortIndicatorChanged.connect(self._update_rows)
        self.search_input.textChanged.connect(self._update_rows)
        self.view.clicked.connect(self._apply_row_action)
        self.view.activated.connect(self._apply_row_action)
        session.results_changed.connect(self._update_from_results)
        session.project_replaced.connect(self.reject)
        self._update_from_results()

    def _update_from_results(self) -> None:
        sections = self._session.results.sections if self._session.results else ()
        section = next((section for section in sections if section.key == self._section_key), None)
        full_table = section.full_table if section and section.full_table else replace(self._full_table, rows=())
        if full_table is self._full_table:
            return
        self._full_table = full_table
        scroll_position = self.view.verticalScrollBar().value()
        if section:
            self.setWindowTitle(section.title)
        self._update_rows()
        self.view.verticalScrollBar().setValue(scroll_position)

    def _update_rows(self) -> None:
        header = self.view.horizontalHeader()
        sort_column = header.sortIndicatorSection()
        search_text = normalize_text(self.search_input.text())
        rows = [table_row for table_row in self._full_table.rows if search_text in normalize_text(table_row.label)]

        def get_sort_key(table_row: Row) -> tuple[str, Any]:
            if sort_column == 0:
                return "str", normalize_text(table_row.label)
            cell = table_row.cells[self._model.field_indices[sort_column - 1]]
            # The type name comes first, so that cells of different types are never compared.
            return type(cell).__name__, cell if isinstance(cell, str | float | int | tuple) else 0

        if sort_column >= 0:
            rows.sort(key=get_sort_key, reverse=header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder)
        self._model.set_table(replace(self._full_table, rows=tuple(rows)))
        header.setSectionResizeMode(0, header.ResizeMode.Stretch)

    def _apply_row_action(self, index: QModelIndex) -> None:
        if not (self._session.is_up_to_date and index.isValid()):
            return
        if build_fix := self._model.table.rows[index.row()].build_fix:
            self._session.apply_fix(build_fix())
