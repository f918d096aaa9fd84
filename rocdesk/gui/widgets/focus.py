"""Keyboard focus: the focus ring, the tab order, and moving the focus between panels."""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QPushButton,
    QTextBrowser,
    QToolButton,
    QWidget,
)

_TextInput = QLineEdit | QAbstractSpinBox
_FocusRingControl = QPushButton | QToolButton | QComboBox | QTextBrowser


class FocusRing(QWidget):
    """An outline over the focused control. Fusion's own indicator is faint, especially in the dark theme."""

    def __init__(self, control: QWidget) -> None:
        super().__init__(control)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(control.size())
        control.installEventFilter(self)
        self.show()

    def eventFilter(self, control: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(control, QWidget):
            self.resize(control.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().link(), 2))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 3, 3)


class _ExportShortcutFilter(QObject):
    """Reserves Ctrl+E for Export. On Linux, a text input would otherwise handle it as "end of line"."""

    def eventFilter(self, text_input: QObject, event: QEvent) -> bool:
        return (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and (event.modifiers(), event.key()) == (Qt.KeyboardModifier.ControlModifier, Qt.Key.Key_E)
        )


def install_focus_handlers(application: QApplication) -> None:
    shortcut_filter = _ExportShortcutFilter(application)
    application.focusChanged.connect(_move_focus_ring)
    application.focusChanged.connect(
        lambda _, new_widget: isinstance(new_widget, _TextInput) and new_widget.installEventFilter(shortcut_filter)
    )


def _move_focus_ring(old_widget: QWidget | None, new_widget: QWidget | None) -> None:
    if QApplication.activePopupWidget():
        return
    for ring in old_widget.findChildren(FocusRing) if old_widget else ():
        ring.hide()
        ring.deleteLater()
    if not isinstance(new_widget, _FocusRingControl):
        return
    window = new_widget.window()
    if isinstance(window, QDialog) or window.testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange):
        FocusRing(new_widget)


def commit_pending_input() -> None:
    """Make the focused text input commit its text. It does so on focus loss, which a menu action does not cause."""
    text_input = QApplication.focusWidget()
    if isinstance(text_input, _TextInput):
        text_input.clearFocus()
        # A table cell editor closes on focus loss, so its parent gets the focus.
        target = text_input if text_input.isVisible() else text_input.parentWidget() or text_input
        target.setFocus()


def focus_first_control(panels: Sequence[QWidget]) -> None:
    """Focus the first control of the first of `panels` that has one."""
    target = next((control for panel in panels for control in _iter_controls(panel)), None)
    if target:
        target.setFocus(Qt.FocusReason.ShortcutFocusReason)


def update_tab_order(window: QWidget) -> None:
    """Set the tab order of `window` to the reading order. Qt's default is the order of construction."""
    for first, second in pairwise(_iter_controls(window)):
        QWidget.setTabOrder(first, second)


def _iter_controls(panel: QWidget) -> Iterator[QWidget]:
    """Yield the descendants of `panel` that accept tab focus, in reading order."""
    children = (child for child in panel.children() if isinstance(child, QWidget) and not child.isWindow())
    enabled_children = (child for child in children if child.isVisible() and child.isEnabled())
    for child in sorted(enabled_children, key=cmp_to_key(_compare_reading_order)):
        if child.focusPolicy() & Qt.FocusPolicy.TabFocus and not child.focusProxy():
            yield child
        yield from _iter_controls(child)


def _compare_reading_order(first: QWidget, second: QWidget) -> int:
    is_same_row = first.y() < second.geometry().bottom() and second.y() < first.geometry().bottom()
    return first.x() - second.x() if is_same_row else first.y() - second.y()
