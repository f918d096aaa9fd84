"""The sample size calculator, used when no project is open."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget

from rocdesk.analyses.planning.sample_size import TITLE, SampleSizeOptions
from rocdesk.core.errors import DataError
from rocdesk.core.notes import Note
from rocdesk.core.options import InvalidOptionError
from rocdesk.document.section import Block, Report, Section
from rocdesk.export.html import render_panel_html
from rocdesk.gui import theme
from rocdesk.gui.dialogs.base import BaseDialog
from rocdesk.gui.plot.view import FigureView
from rocdesk.gui.widgets.basic import create_button, create_column_layout, create_row_layout, set_background_role
from rocdesk.gui.widgets.forms import OptionsForm
from rocdesk.gui.widgets.text_view import TextView
from rocdesk.project.report import build_sample_size_report


class SampleSizeDialog(BaseDialog):
    def __init__(self, parent: QWidget, export_report: Callable[[Report], object]) -> None:
        super().__init__(parent, TITLE)
        self._options = SampleSizeOptions()
        self.form = OptionsForm(SampleSizeOptions)
        self.text_view = TextView()
        self.figure_view = FigureView()
        self._export_button = create_button("Export…", lambda: export_report(build_sample_size_report(self._options)))
        results_panel = QWidget()
        results_layout = create_column_layout(self.text_view, self.figure_view, None, margin=12)
        results_layout.setStretch(1, 100)
        results_panel.setLayout(results_layout)
        set_background_role(results_panel, QPalette.ColorRole.Base)
        body_layout = create_row_layout(create_column_layout(self.form, None), results_panel, spacing=14)
        body_layout.setStretch(1, 1)
        self.form.setFixedWidth(self.fontMetrics().averageCharWidth() * 58)
        footer_layout = create_row_layout(None, self._export_button, create_button("Close", self.reject))
        self.setLayout(create_column_layout(body_layout, footer_layout, spacing=10, margin=14))
        self.resize(980, 560)
        self.form.edited.connect(self._apply_options)
        self._apply_options({})

    def _apply_options(self, values: dict[str, Any]) -> None:
        blocks: list[Block] = []
        section: Section | None
        try:
            self._options = self._options.replace(**values)
        except InvalidOptionError as error:
            blocks.append(Note(error.message))
        self.form.show_options(self._options, (), ())
        try:
            (section,) = build_sample_size_report(self._options).sections
            blocks += section.get_blocks("panel")
            self.figure_view.show_figure(section.figures[0])
        except DataError as error:
            blocks = [Note(error.message)]
            section = None
        self.figure_view.setVisible(section is not None)
        self._export_button.setEnabled(section is not None)
        self.text_view.set_html("<p></p>".join(render_panel_html(blocks, theme.get_current_theme(), lambda _: "")))
