"""Shared widgets and layout helpers. User-supplied text is always shown as plain text."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QGraphicsOpacityEffect,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLayoutItem,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QStyleOptionComboBox,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from rocdesk.gui import theme

# The text of a button and its click callback.
ButtonAction = tuple[str, Callable[[], object]]

_MAX_BUTTON_TEXT_LENGTH = 44


def create_label(
    text: str = "", *, bold: bool = False, secondary: bool = False, scale: float = 1, wrap: bool = False
) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    font = widget.font()
    font.setBold(bold)
    font.setPointSizeF(font.pointSizeF() * scale)
    widget.setFont(font)
    if secondary:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if wrap:
        # A long unbroken name must not widen the panel.
        widget.setMinimumWidth(40)
    return widget


def format_tooltip(text: str) -> str:
    return f"<qt>{escape(text)}</qt>" if text else ""


def format_button_text(text: str, max_length: int = 60) -> str:
    """Return `text` truncated to `max_length`, with "&" escaped, which in a button or menu marks a mnemonic."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return text.replace("&", "&&")


def create_button(text: str, callback: Callable[[], object], icon_name: str = "") -> QPushButton:
    widget = QPushButton(format_button_text(text, _MAX_BUTTON_TEXT_LENGTH), autoDefault=False)
    widget.setToolTip(format_tooltip(text) if len(text) > _MAX_BUTTON_TEXT_LENGTH else "")
    if icon_name:
        widget.setIcon(theme.get_icon(icon_name))
    widget.clicked.connect(lambda: callback())
    return widget


def create_tool_button(
    icon_name: str, name: str, callback: Callable[[], object], *, show_text: bool = False
) -> QToolButton:
    widget = QToolButton(autoRaise=True)
    widget.setText(name)
    widget.setToolTip(name)
    widget.setAccessibleName(name)
    widget.setIcon(theme.get_icon(icon_name))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if show_text:
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.clicked.connect(lambda: callback())
    return widget


def create_table_view(name: str, model: QAbstractItemModel) -> QTableView:
    """Return a view of `model` with single-row selection and a sort indicator."""
    view = QTableView(wordWrap=False)
    view.setAccessibleName(name)
    view.setModel(model)
    view.setTabKeyNavigation(False)
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 7)
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setSortIndicatorShown(True)
    return view


def create_row_layout(*items: QWidget | QLayout | None, spacing: int = 6) -> QHBoxLayout:
    """Return a horizontal layout of `items`, in which None adds a stretch."""
    layout = QHBoxLayout()
    _populate_layout(layout, items, spacing)
    return layout


def create_column_layout(*items: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    _populate_layout(layout, items, spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    return layout


def _populate_layout(layout: QBoxLayout, items: Iterable[QWidget | QLayout | None], spacing: int) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def call_later(owner: QWidget, callback: Callable[[], object]) -> None:
    """Run `callback` in the next iteration of the event loop.

    `QTimer.singleShot` would leak `callback` and everything that it references.
    """
    timer = QTimer(owner, singleShot=True)
    timer.timeout.connect(callback)
    timer.timeout.connect(timer.deleteLater)
    timer.start()


def clear_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def set_background_role(widget: QWidget, role: QPalette.ColorRole) -> None:
    widget.setAutoFillBackground(True)
    widget.setBackgroundRole(role)


def set_dimmed(widget: QWidget, is_dimmed: bool) -> None:
    """Fade `widget` and make it ignore the mouse, which marks its results as stale, or restore it."""
    effect = QGraphicsOpacityEffect(widget, opacity=0.3) if is_dimmed else None
    widget.setGraphicsEffect(effect)  # type: ignore[arg-type]
    widget.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, is_dimmed)


class ComboBox(QComboBox):
    """A combo box of (value, text) items that signals only selections by the user, and never widens its panel."""

    value_selected = Signal(object)

    def __init__(self, name: str, tooltip_text: str = "", min_characters: int = 8) -> None:
        super().__init__(maxVisibleItems=20)
        self.setAccessibleName(name)
        self.setToolTip(format_tooltip(tooltip_text))
        self._items: list[tuple[Any, str]] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(min_characters)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setPlaceholderText("Choose…")
        self.activated.connect(lambda index: self.value_selected.emit(self._items[index][0]))

    @property
    def value(self) -> Any:
        return self._items[self.currentIndex()][0] if self.currentIndex() >= 0 else None

    def set_items(self, items: Sequence[tuple[Any, str]], value: Any) -> None:
        if list(items) != self._items:
            self._items = list(items)
            self.clear()
            self.addItems([text for _, text in items])
        matching_indices = (index for index, (item_value, _) in enumerate(items) if item_value == value)
        self.setCurrentIndex(next(matching_indices, -1))

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        """Elide the current text if it does not fit."""
        super().initStyleOption(option)
        text_rect = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideRight, text_rect.width()
        )

    def showPopup(self) -> None:
        longest_text = max((text for _, text in self._items), key=len, default="")
        self.view().setMinimumWidth(min(self.fontMetrics().horizontalAdvance(longest_text) + 50, 600))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the panel must not change the value.
        event.ignore()


class ElidedButton(QPushButton):
    """A button for user-supplied text, which it elides instead of widening its panel."""

    def __init__(self, name: str, icon_name: str) -> None:
        super().__init__(autoDefault=False)
        self.setIcon(theme.get_icon(icon_name))
        self._name = name
        self._full_text = ""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_full_text(self, text: str) -> None:
        self._full_text = text
        self.setText(format_button_text(text))
        self.setAccessibleName(f"{self._name}: {text}")

    def initStyleOption(self, option: QStyleOptionButton) -> None:
        super().initStyleOption(option)
        text_width = self.width() - self.iconSize().width() - 16
        elided_text = self.fontMetrics().elidedText(self._full_text, Qt.TextElideMode.ElideRight, text_width)
        option.text = format_button_text(elided_text)


class FlowLayout(QLayout):
    """A layout that arranges its widgets from left to right and wraps to a new row."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self.setContentsMargins(0, 0, 0, 0)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((item_rect.bottom() + 1 for item_rect in self._compute_item_rects(width)), default=0)

    def sizeHint(self) -> QSize:
        return QSize(100, self.heightForWidth(10_000))

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        for item, item_rect in zip(self._items, self._compute_item_rects(rect.width()), strict=True):
            item.setGeometry(item_rect.translated(rect.topLeft()))

    def _compute_item_rects(self, width: int) -> list[QRect]:
        item_rects = []
        x = 0
        y = 0
        for item in self._items:
            size = item.sizeHint().boundedTo(QSize(width, 1000))
            if x and x + size.width() > width:
                x = 0
                y += size.height() + 6
            item_rects.append(QRect(QPoint(x, y), size))
            x += size.width() + 6
        return item_rects
