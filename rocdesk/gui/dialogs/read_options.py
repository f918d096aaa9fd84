"""The dialog that edits the ReadOptions of a data source, with a preview of its first rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit, QTableWidget, QTableWidgetItem, QWidget

from rocdesk.core.errors import DataError
from rocdesk.core.options import InvalidOptionError
from rocdesk.gui import theme
from rocdesk.gui.dialogs.base import FormDialog
from rocdesk.gui.widgets.basic import ComboBox, create_label, format_tooltip
from rocdesk.gui.worker import Worker
from rocdesk.importers.formats import ENCODINGS, SEPARATORS
from rocdesk.importers.grid import format_column_letters
from rocdesk.importers.loading import OPTION_NAMES, Preview, read_preview
from rocdesk.table.source import ReadOptions

_CONTROLS = ReadOptions.get_controls()
_TYPED_OPTIONS = ("last_row", "column_range")
# These answer a question about a particular file, and are shown only once it was asked.
_ANSWER_OPTIONS = ("hidden_rows", "short_rows", "weights")
# These describe one sheet, and are reset when another is selected.
_SHEET_OPTIONS = ("header_row", "last_row", "column_range", "hidden_rows")
_MAX_PREVIEW_COLUMNS = 40
_MAX_CELL_LENGTH = 200


class ReadOptionsDialog(FormDialog):
    def __init__(
        self, parent: QWidget, source: Path | str, options: ReadOptions, on_accept: Callable[[ReadOptions], object]
    ) -> None:
        super().__init__(parent, "How the file is read")
        self._source = source
        self.options = options
        self._on_accept = on_accept
        self.worker = Worker(self)
        self._answered_names = {name for name in _ANSWER_OPTIONS if getattr(options, name) is not None}
        self.option_combos: dict[str, ComboBox] = {}
        self.option_inputs: dict[str, QLineEdit] = {}
        for name, control in _CONTROLS.items():
            self.form_layout.addRow(create_label(control.label), self._create_editor(name))
        self.preview_table = QTableWidget()
        self.preview_table.setAccessibleName("Preview")
        self.preview_table.setWordWrap(False)
        self.preview_table.setTabKeyNavigation(False)
        self.preview_table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        row_header = self.preview_table.verticalHeader()
        row_header.setDefaultSectionSize(self.fontMetrics().height() + 8)
        row_header.sectionClicked.connect(lambda index: self._set_option("header_row", index + 1))
        self.body_layout.addWidget(self.preview_table, 1)
        self.resize(760, 640)
        self.finished.connect(lambda _: self.worker.shut_down())
        self._show_preview(Preview([], options, (), "text"))
        self._request_preview()

    def submit_form(self) -> None:
        self._on_accept(self._read_inputs())

    def _create_editor(self, name: str) -> QWidget:
        control = _CONTROLS[name]
        if name not in _TYPED_OPTIONS:
            combo = ComboBox(control.label, control.help)
            combo.value_selected.connect(partial(self._set_option, name))
            self.option_combos[name] = combo
            return combo
        line_edit = QLineEdit(str(getattr(self.options, name) or ""))
        line_edit.setAccessibleName(control.label)
        line_edit.setToolTip(format_tooltip(control.help))
        line_edit.editingFinished.connect(self._apply_inputs)
        self.option_inputs[name] = line_edit
        return line_edit

    def _read_inputs(self) -> ReadOptions:
        """Return `options` with the typed values. Raises a DataError that names the invalid one."""
        try:
            return self.options.replace(
                **{name: line_edit.text().strip() or None for name, line_edit in self.option_inputs.items()}
            )
        except InvalidOptionError as error:
            control = _CONTROLS[error.field_name]
            expected_text = "a row number from 1" if control.is_integer else f"two letters, as in {control.metavar}"
            raise DataError(f"“{control.label}” must be empty or {expected_text}.") from error

    def _apply_inputs(self) -> None:
        try:
            self.options = self._read_inputs()
        except DataError as error:
            self.worker.cancel_requests()
            self.set_error(error)
        else:
            self._request_preview()

    def _set_option(self, name: str, value: Any) -> None:
        values = {name: value}
        if name == "sheet" and value != self.options.sheet:
            values |= dict.fromkeys(_SHEET_OPTIONS)
            for line_edit in self.option_inputs.values():
                line_edit.clear()
        self.options = self.options.replace(**values)
        self._request_preview()

    def _request_preview(self) -> None:
        self.worker.cancel_requests()
        job = partial(read_preview, self._source, self.options)
        self.worker.submit("The preview", job, self._show_preview, self.set_error)

    def _show_preview(self, file_preview: Preview) -> None:
        self.set_error(None)
        # Declared weights are applied without a question, and count as answered.
        self._answered_names |= {name for name in _ANSWER_OPTIONS if getattr(file_preview.used_options, name)}
        self._update_option_combos(file_preview)
        for name, line_edit in self.option_inputs.items():
            effective_value = None if getattr(self.options, name) else getattr(file_preview.used_options, name)
            line_edit.setPlaceholderText(f"Automatic: {effective_value}" if effective_value else "Automatic")
        for name, editor in (self.option_combos | self.option_inputs).items():
            self.form_layout.setRowVisible(editor, self._is_applicable(name, file_preview))
        self._update_preview_table(file_preview)

    def _is_applicable(self, name: str, file_preview: Preview) -> bool:
        if name not in OPTION_NAMES[file_preview.file_kind]:
            return False
        if name == "sheet":
            return bool(file_preview.sheet_names or self.options.sheet)
        if name == "encoding":
            # A str source is pasted text, which is already decoded.
            return not isinstance(self._source, str)
        return name not in _ANSWER_OPTIONS or name in self._answered_names

    def _update_option_combos(self, file_preview: Preview) -> None:
        row_numbers = range(1, len(file_preview.rows) + 1)
        items_by_option: dict[str, dict[Any, str]] = {
            "sheet": {name: name for name in file_preview.sheet_names},
            "header_row": {0: "None", **{row_number: f"In row {row_number}" for row_number in row_numbers}},
            "separator": SEPARATORS,
            "decimal": {".": "Point (0.5)", ",": "Comma (0,5)"},
            "encoding": ENCODINGS,
        }
        for name, combo in self.option_combos.items():
            items = dict(items_by_option.get(name, _CONTROLS[name].choices))
            requested_value = getattr(self.options, name)
            effective_value = getattr(file_preview.used_options, name)
            if requested_value is not None:
                items.setdefault(requested_value, str(requested_value))
            automatic_text = "Automatic"
            if requested_value is None and effective_value is not None:
                automatic_text += f": {items.get(effective_value, effective_value)}"
            combo.set_items([(None, automatic_text), *items.items()], requested_value)

    def _update_preview_table(self, file_preview: Preview) -> None:
        column_count = max(map(len, file_preview.rows), default=0)
        self.preview_table.clear()
        self.preview_table.setRowCount(len(file_preview.rows))
        self.preview_table.setColumnCount(min(column_count, _MAX_PREVIEW_COLUMNS))
        letters = [format_column_letters(index) for index in range(self.preview_table.columnCount())]
        self.preview_table.setHorizontalHeaderLabels(letters)
        # Column letters sort by length first: Z precedes AA.
        range_bounds = sorted((len(text), text) for text in (self.options.column_range or "A:ZZZ").upper().split(":"))
        is_column_read = [range_bounds[0] <= (len(text), text) <= range_bounds[1] for text in letters]
        header_row_number = file_preview.used_options.header_row or 0
        last_row_number = self.options.last_row or len(file_preview.rows)
        current_theme = theme.get_current_theme()
        for row_number, cells in enumerate(file_preview.rows, 1):
            for column_index, text in enumerate(cells[:_MAX_PREVIEW_COLUMNS]):
                item = QTableWidgetItem(text[:_MAX_CELL_LENGTH])
                if not (is_column_read[column_index] and header_row_number <= row_number <= last_row_number):
                    item.setForeground(QColor(current_theme.disabled_text))
                elif row_number == header_row_number:
                    item.setBackground(QColor(current_theme.info_background))
                self.preview_table.setItem(row_number - 1, column_index, item)
