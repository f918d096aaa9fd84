"""The central panel: a tab for each top-level figure, with its child figure, if any, below it."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, QSize, Qt, Signal
from PySide6.QtGui import QPalette, QResizeEvent
from PySide6.QtWidgets import QTabBar, QWidget

from rocdesk.document.figure import Figure
from rocdesk.document.section import Section
from rocdesk.gui import theme
from rocdesk.gui.plot.view import FigureView
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.basic import (
    create_label,
    create_row_layout,
    format_button_text,
    set_background_role,
    set_dimmed,
)

_MARGIN = 8
_MIN_SECONDARY_HEIGHT = 125
_MAX_SECONDARY_HEIGHT = 190


class PlotPanel(QWidget):
    # Arguments: the Figure, and the FigureView in which its context menu is requested.
    figure_menu_requested = Signal(object, object)

    def __init__(self, session: Session) -> None:
        super().__init__(minimumWidth=300)
        self._session = session
        self.main_view = FigureView()
        self.secondary_view = FigureView()
        self._figures: list[Figure] = []
        self._selected_figure_key = ""
        self._section_keys: set[str] = set()
        # A tab bar's style sheet also affects its parent, which then receives no palette change events.
        self._tab_container = QWidget(self)
        self.tab_bar = QTabBar(expanding=False, drawBase=False, documentMode=True)
        self._tab_container.setLayout(create_row_layout(self.tab_bar))
        self.tab_bar.setAccessibleName("Plots")
        self._update_tab_style()
        self._placeholder_label = create_label("The ROC curves appear here.", secondary=True)
        self._placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for child in (self._placeholder_label, self.main_view, self.secondary_view):
            child.setParent(self)
        set_background_role(self, QPalette.ColorRole.Base)
        self.tab_bar.currentChanged.connect(self._select_tab)
        for view in (self.main_view, self.secondary_view):
            view.edit_requested.connect(session.build_and_apply_edit)
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            view.customContextMenuRequested.connect(
                lambda _, view=view: self.figure_menu_requested.emit(view.figure, view)
            )
            view.row_clicked.connect(session.row_requested)
            session.staleness_changed.connect(lambda view=view: set_dimmed(view, session.is_stale))
        session.results_changed.connect(self._update_figures)
        session.project_replaced.connect(self._section_keys.clear)

    @property
    def current_figure(self) -> Figure | None:
        return self._figures[self.tab_bar.currentIndex()] if self._figures else None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._update_tab_style()
            self.main_view.apply_theme()
            self.secondary_view.apply_theme()

    def _update_tab_style(self) -> None:
        colours = theme.get_current_theme()
        self.tab_bar.setStyleSheet(
            f"QTabBar::tab {{ background: {colours.base}; border: 0; border-bottom: 2px solid transparent; "
            f"padding: 4px 9px; color: {colours.text} }}"
            f"QTabBar::tab:hover {{ border-color: {colours.rule} }}"
            f"QTabBar::tab:selected {{ border-color: {colours.link}; color: {colours.link} }}"
            f"QTabBar::tab:selected:focus {{ background: {colours.info_background} }}"
        )

    def _update_figures(self) -> None:
        results = self._session.results
        previous_tabs = [(figure.key, figure.title) for figure in self._figures]
        self._figures = [figure for figure in results.figures if not figure.parent_key] if results else []
        has_new_selection = self._select_added_figure(results.sections if results else ())
        if has_new_selection or [(figure.key, figure.title) for figure in self._figures] != previous_tabs:
            self.tab_bar.blockSignals(True)
            while self.tab_bar.count():
                self.tab_bar.removeTab(0)
            for index, figure in enumerate(self._figures):
                self.tab_bar.addTab(format_button_text(figure.title))
                if figure.key == self._selected_figure_key:
                    self.tab_bar.setCurrentIndex(index)
            self.tab_bar.blockSignals(False)
        self._show_current_figure()

    def _select_added_figure(self, sections: Sequence[Section]) -> bool:
        """If exactly one of the `sections` with figures is new, select its first figure and return True."""
        figure_keys = {section.key: section.figures[0].key for section in sections if section.figures}
        added_section_keys = figure_keys.keys() - self._section_keys if self._section_keys else set()
        # Updated in place, because a signal is connected to this set's `clear`.
        self._section_keys.clear()
        self._section_keys.update(figure_keys)
        if len(added_section_keys) != 1:
            return False
        self._selected_figure_key = figure_keys[added_section_keys.pop()]
        return True

    def _select_tab(self, index: int) -> None:
        self._selected_figure_key = self._figures[index].key
        self._show_current_figure()

    def _show_current_figure(self) -> None:
        main_figure = self.current_figure
        self._tab_container.setVisible(len(self._figures) > 1)
        self._placeholder_label.setVisible(main_figure is None)
        results = self._session.results
        child_figure = None
        if results and main_figure:
            child_figure = next((figure for figure in results.figures if figure.parent_key == main_figure.key), None)
        for view, figure in ((self.main_view, main_figure), (self.secondary_view, child_figure)):
            view.setVisible(figure is not None)
            view.show_figure(figure)
        self._update_layout()

    def _update_layout(self) -> None:
        bounds = self.rect().adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        self._placeholder_label.setGeometry(bounds)
        if not self._tab_container.isHidden():
            tab_height = self.tab_bar.sizeHint().height()
            self._tab_container.setGeometry(QRect(bounds.left(), bounds.top(), bounds.width(), tab_height))
            bounds.setTop(self._tab_container.geometry().bottom() + 4)
        figure = self.current_figure
        if not figure:
            return
        margins = self.main_view.margins
        available_size = bounds.marginsRemoved(margins).size()
        reserved_height = 0 if self.secondary_view.isHidden() else _MIN_SECONDARY_HEIGHT
        height = min(round(available_size.width() * figure.aspect), available_size.height() - reserved_height)
        width = min(available_size.width(), height) if figure.aspect == 1 else available_size.width()
        main_rect = QRect(bounds.left() + (available_size.width() - width) // 2, bounds.top(), 0, 0)
        main_rect.setSize(QSize(width, height).grownBy(margins))
        self.main_view.setGeometry(main_rect)
        secondary_height = min(available_size.height() - height, _MAX_SECONDARY_HEIGHT)
        self.secondary_view.setGeometry(bounds.left(), main_rect.bottom() + 1, bounds.width(), secondary_height)
