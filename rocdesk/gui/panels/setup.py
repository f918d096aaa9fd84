"""The set-up panel: reference standard, tests, quick options of some analyses, and study design."""

from PySide6.QtWidgets import QLineEdit, QWidget

from rocdesk.analyses.registry import ANALYSES_BY_NAME
from rocdesk.gui.panels.design_form import DesignForm
from rocdesk.gui.panels.outcome_form import OutcomeForm
from rocdesk.gui.panels.quick_options import QuickOptionsRow
from rocdesk.gui.panels.test_list import MAX_VISIBLE_TESTS, TestList
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.basic import create_column_layout, create_label, create_row_layout


class SetupPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._displayed_state: tuple[object, ...] = ()
        self.outcome_form = OutcomeForm(session)
        self.test_list = TestList(session)
        self.search_input = QLineEdit(placeholderText="Find a column", clearButtonEnabled=True)
        self.search_input.setAccessibleName("Find a test")
        self.quick_option_rows = {
            name: QuickOptionsRow(session, analysis)
            for name, analysis in ANALYSES_BY_NAME.items()
            if any(control.is_primary for control in analysis.options_type.get_controls().values())
        }
        self.design_form = DesignForm(session)
        tests_layout = create_column_layout(
            create_row_layout(create_label("Tests", bold=True), None, self.search_input), self.test_list, spacing=4
        )
        self.setLayout(
            create_column_layout(
                self.outcome_form, tests_layout, *self.quick_option_rows.values(), self.design_form, spacing=10
            )
        )
        self.search_input.textEdited.connect(self.test_list.set_search_text)
        session.project_replaced.connect(self._reset_panel)
        session.project_changed.connect(self._update_from_project)

    def _reset_panel(self) -> None:
        self._displayed_state = ()
        self.search_input.clear()
        if self._session.history:
            self.test_list.set_search_text("")

    def _update_from_project(self) -> None:
        project = self._session.project
        for options_row in self.quick_option_rows.values():
            options_row.update_from_project()
        state = (project.dataset, project.codings, project.spec)
        if state == self._displayed_state:
            return
        self._displayed_state = state
        self.outcome_form.update_from_project()
        self.search_input.setVisible(len(project.variables.names) > MAX_VISIBLE_TESTS + 1)
        self.test_list.update_from_project()
        self.design_form.update_from_project()
