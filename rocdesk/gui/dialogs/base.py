"""Base classes of the dialogs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette, QShowEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from rocdesk.core.errors import DataError, Edit
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.basic import ComboBox, create_column_layout, create_label, set_background_role
from rocdesk.gui.widgets.focus import focus_first_control, update_tab_order
from rocdesk.gui.worker import Worker
from rocdesk.project.project import Project


class BaseDialog(QDialog):
    """A dialog that focuses its first control when shown, and is deleted when closed."""

    def __init__(self, parent: QWidget, title: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            focus_first_control([self])

    def focusNextPrevChild(self, forwards: bool) -> bool:
        update_tab_order(self)
        return super().focusNextPrevChild(forwards)


class FormDialog(BaseDialog):
    """A form with OK and Cancel. If `submit_form` raises DataError, the dialog stays open and shows the message."""

    def __init__(self, parent: QWidget, title: str, description: str = "") -> None:
        super().__init__(parent, title)
        self.setMinimumWidth(420)
        self.form_layout = QFormLayout()
        self.form_layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error_label = create_label(wrap=True)
        self.error_label.setMargin(8)
        self.error_label.setForegroundRole(QPalette.ColorRole.Text)
        set_background_role(self.error_label, QPalette.ColorRole.BrightText)
        description_label = create_label(description, wrap=True)
        self.button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)
        self.body_layout = create_column_layout(self.form_layout, spacing=10)
        self.setLayout(
            create_column_layout(
                description_label, self.body_layout, self.error_label, self.button_box, spacing=12, margin=16
            )
        )
        description_label.setVisible(bool(description))
        self.error_label.hide()

    def submit_form(self) -> None:
        raise NotImplementedError

    def set_error(self, error: DataError | None) -> None:
        self.error_label.setText(error.message if error else "")
        self.error_label.setVisible(error is not None)

    def accept(self) -> None:
        try:
            self.submit_form()
        except DataError as error:
            self.set_error(error)
        else:
            super().accept()


class ProjectEditDialog(FormDialog):
    """A form that applies the result of `build_edit` to the project when it is accepted."""

    def __init__(self, parent: QWidget, session: Session, title: str, description: str = "") -> None:
        super().__init__(parent, title, description)
        self.session = session
        self.project = session.project

    def build_edit(self) -> Edit:
        raise NotImplementedError

    def submit_form(self) -> None:
        self.session.commit_project(self.project.apply_edit(self.build_edit()))

    def get_column_items(self) -> list[tuple[str, str]]:
        return list(self.project.variables.names.items())

    def add_column_combo(self, title: str, selected_key: str | None = None) -> ComboBox:
        combo = ComboBox(title)
        combo.set_items(self.get_column_items(), selected_key)
        self.form_layout.addRow(create_label(title), combo)
        return combo

    def add_text_input(self, title: str, text: str = "") -> QLineEdit:
        text_input = QLineEdit(text)
        text_input.setAccessibleName(title)
        text_input.selectAll()
        self.form_layout.addRow(create_label(title), text_input)
        return text_input


class BackgroundEditDialog(ProjectEditDialog):
    """A form whose edit decodes whole columns, and so is applied in a worker thread."""

    def __init__(self, parent: QWidget, session: Session, title: str, description: str = "") -> None:
        super().__init__(parent, session, title, description)
        self.worker = Worker(self)
        self.worker.busy_changed.connect(self._update_ok_button)
        self.finished.connect(lambda _: self.worker.shut_down())

    def build_job(self) -> Callable[[], Project]:
        """Return the function that computes the edited project. It must not access a widget."""
        return partial(self.project.apply_edit, self.build_edit())

    def accept(self) -> None:
        if self.worker.requests:
            return
        try:
            self.worker.submit(self.windowTitle(), self.build_job(), self._commit_and_close, self.set_error)
        except DataError as error:
            self.set_error(error)

    def _commit_and_close(self, project: Project) -> None:
        self.session.commit_project(project)
        self.done(QDialog.DialogCode.Accepted)

    def _update_ok_button(self) -> None:
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(not self.worker.requests)
