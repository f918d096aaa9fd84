"""The dialog that maps each rating column of a wide reader study to its reader and modality."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from rocdesk.gui.dialogs.base import BackgroundEditDialog
from rocdesk.gui.session import Session
from rocdesk.study.design_detection import detect_wide_columns, infer_case_column
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.unpivot import DEFAULT_MODALITY, ReadColumn, Unpivot

_NAME_COLUMN = 0
_READER_COLUMN = 1
_MODALITY_COLUMN = 2


class WideReadersDialog(BackgroundEditDialog):
    def __init__(self, parent: QWidget, session: Session, initial_step: Unpivot | None = None) -> None:
        description = "Name the reader and the modality of each column of ratings. Leave the other columns empty."
        super().__init__(parent, session, "A column for each reader", description)
        variables = self.project.variables
        spec = self.project.spec
        read_columns = initial_step.columns if initial_step else detect_wide_columns(variables, spec, is_requested=True)
        self.case_combo = self.add_column_combo("Case")
        self._select_case_column(initial_step.case if initial_step else None)
        if initial_step is None:
            job = partial(infer_case_column, variables, spec, read_columns)
            self.worker.submit("Finding the cases", job, self._select_case_column, self.set_error)
            self.case_combo.value_selected.connect(lambda _: self.worker.cancel_requests())
        self._column_keys = [key for key in variables.names if key != spec.outcome.column]
        self.mapping_table = QTableWidget(len(self._column_keys), 3)
        self.mapping_table.setAccessibleName("Readers and modalities")
        self.mapping_table.setHorizontalHeaderLabels(["Column", "Reader", "Modality"])
        self.mapping_table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.mapping_table.verticalHeader().hide()
        self.mapping_table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        self.mapping_table.setTabKeyNavigation(False)
        self.mapping_table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        inferred_names = {mapping.column: (mapping.reader, mapping.modality) for mapping in read_columns}
        for row_index, key in enumerate(self._column_keys):
            reader, modality = inferred_names.get(key, ("", ""))
            name_item = QTableWidgetItem(variables.names[key])
            name_item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            self.mapping_table.setItem(row_index, _NAME_COLUMN, name_item)
            self.mapping_table.setItem(row_index, _READER_COLUMN, QTableWidgetItem(reader))
            self.mapping_table.setItem(row_index, _MODALITY_COLUMN, QTableWidgetItem(modality))
        self.body_layout.addWidget(self.mapping_table, 1)
        self.resize(560, 480)

    def build_edit(self) -> AddStep:
        mappings = []
        for row_index, key in enumerate(self._column_keys):
            reader = self._get_cell_text(row_index, _READER_COLUMN)
            modality = self._get_cell_text(row_index, _MODALITY_COLUMN)
            if reader or modality:
                mappings.append((key, reader, modality))
        default_modality = "" if any(modality for _, _, modality in mappings) else DEFAULT_MODALITY
        columns = tuple(
            ReadColumn(column=key, reader=reader, modality=modality or default_modality)
            for key, reader, modality in mappings
        )
        return AddStep(Unpivot(columns=columns, case=self.case_combo.value))

    def _select_case_column(self, column_key: str | None) -> None:
        self.case_combo.set_items([(None, "Each row is a case"), *self.get_column_items()], column_key)

    def _get_cell_text(self, row_index: int, column_index: int) -> str:
        return str(self.mapping_table.model().index(row_index, column_index).data() or "").strip()
