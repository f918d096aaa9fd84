"""One figure on screen: a cached background layer, pyqtgraph's curves, and an overlay with the draggable marks."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QMargins, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPixmap, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QGraphicsRectItem

from rocdesk.document.figure import Figure, Handle, HighlightRegion, HoverPoint, Line, get_series_colour
from rocdesk.gui import theme
from rocdesk.gui.plot.background_layer import BackgroundLayer, compute_margins, is_background_mark
from rocdesk.gui.plot.canvas import PlotArea
from rocdesk.gui.plot.drag_handles import DragTarget, find_drag_target, find_row_index
from rocdesk.gui.plot.overlay import Overlay

_ARROW_KEY_DIRECTIONS: dict[int, int] = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_Down: -1,
    Qt.Key.Key_Up: 1,
}
# The maximum Manhattan distance, in pixels, from the pointer to a hover point.
_HOVER_RADIUS = 40


class FigureView(pg.GraphicsView):  # type: ignore[misc]
    # Arguments: a function that builds the edit, and a merge key. Consecutive edits with one key are one undo step.
    edit_requested = Signal(object, object)
    row_clicked = Signal(int)

    def __init__(self) -> None:
        self.figure: Figure | None = None
        super().__init__()
        self._curve_items: dict[Line, Any] = {}
        self._drag_target: DragTarget | None = None
        self._hover: tuple[HoverPoint, int | None] | None = None
        self._active_handle_index = 0
        self._keyboard_merge_key = object()
        self._background_cache: dict[bool, QPixmap] = {}
        self._background_cache_key: tuple[object, ...] = ()
        self._curve_container = QGraphicsRectItem()
        self._curve_container.setPen(Qt.PenStyle.NoPen)
        self.scene().addItem(self._curve_container)
        # pyqtgraph would keep showing the first background that it cached.
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    @property
    def margins(self) -> QMargins:
        return compute_margins(self.figure, self.fontMetrics()) if self.figure else QMargins()

    @property
    def handles(self) -> list[Handle]:
        """The handles that the arrow keys can move."""
        return [mark for mark in self.figure.marks if isinstance(mark, Handle) and mark.on_step] if self.figure else []

    def show_figure(self, figure: Figure | None) -> None:
        self.figure = figure
        self._hover = None
        marks = figure.marks if figure else ()
        lines = [mark for mark in marks if isinstance(mark, Line) and len(mark.x)]
        for mark in self._curve_items.keys() - set(lines):
            self.scene().removeItem(self._curve_items.pop(mark))
        for z_value, mark in enumerate(lines):
            if mark not in self._curve_items:
                self._curve_items[mark] = _create_curve_item(mark)
                self._curve_items[mark].setParentItem(self._curve_container)
            self._curve_items[mark].setZValue(z_value)
        if not figure:
            self._background_cache_key = ()
            self._drag_target = None
            return
        self._update_plot_area()
        self.setAccessibleName(figure.title)
        self.setAccessibleDescription(figure.caption)
        self.viewport().update()

    def apply_theme(self) -> None:
        for item in self._curve_items.values():
            self.scene().removeItem(item)
        self._curve_items = {}
        self._background_cache_key = ()
        if self.figure:
            self.show_figure(self.figure)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_plot_area()

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        if not self.figure:
            return
        painter.drawPixmap(0, 0, self._get_background(self.figure, is_highlighted=False))
        for mark in self.figure.marks:
            if isinstance(mark, HighlightRegion):
                corners = (self.plot_area.map_to_pixel(x, y) for x, y in zip(mark.x, mark.y, strict=True))
                painter.setClipRect(QRectF(*corners).normalized())
                painter.drawPixmap(0, 0, self._get_background(self.figure, is_highlighted=True))
                painter.setClipping(False)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        if not self.figure:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        overlay = Overlay(painter, self.figure, theme.get_current_theme(), self.plot_area)
        handles = self.handles
        overlay.paint(handles[self._active_handle_index % len(handles)] if handles and self.hasFocus() else None)
        if self._hover:
            overlay.draw_hover_point(*self._hover)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.figure or event.button() != Qt.MouseButton.LeftButton:
            return
        self._drag_target = find_drag_target(self.figure, self.plot_area, event.position())
        if self._drag_target and self._drag_target.handle in self.handles:
            self._active_handle_index = self.handles.index(self._drag_target.handle)
        elif not self._drag_target:
            row_index = find_row_index(self.figure, self.plot_area, event.position())
            if row_index is not None:
                self.row_clicked.emit(row_index)
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.figure:
            return
        pointer = event.position()
        if self._drag_target:
            build_edit = partial(self._drag_target.build_edit, *self.plot_area.map_to_data(pointer))
            self.edit_requested.emit(build_edit, self._drag_target)
            return
        drag_target = find_drag_target(self.figure, self.plot_area, pointer)
        is_over_point = find_row_index(self.figure, self.plot_area, pointer) is not None
        default_cursor = Qt.CursorShape.PointingHandCursor if is_over_point else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(drag_target.cursor if drag_target else default_cursor)
        self._set_hover(None if drag_target and drag_target.handle else self._find_hover(self.figure, pointer))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_target = None
        self._keyboard_merge_key = object()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        handles = self.handles
        on_step = handles[self._active_handle_index % len(handles)].on_step if handles else None
        if handles and event.key() == Qt.Key.Key_Space:
            self._active_handle_index += 1
            self.viewport().update()
        elif on_step and event.key() in _ARROW_KEY_DIRECTIONS:
            step_count = 10 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
            build_edit = partial(on_step, step_count * _ARROW_KEY_DIRECTIONS[event.key()])
            self.edit_requested.emit(build_edit, self._keyboard_merge_key)
        else:
            event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _update_plot_area(self) -> None:
        """Recompute the plot area and discard the cached backgrounds, if any of their inputs has changed."""
        figure = self.figure
        if not figure:
            return
        background_marks = filter(is_background_mark, figure.marks)
        cache_key = (figure.x_axis, figure.y_axis, self.size(), self.devicePixelRatioF(), *background_marks)
        if cache_key != self._background_cache_key:
            self._background_cache_key = cache_key
            self._background_cache = {}
            rect = self.rect().marginsRemoved(self.margins)
            nonempty_rect = QRectF(rect.x(), rect.y(), max(rect.width(), 1), max(rect.height(), 1))
            self.plot_area = PlotArea(nonempty_rect, figure.x_axis, figure.y_axis)
            origin = self.plot_area.map_to_pixel(0, 0)
            scale = self.plot_area.map_to_pixel(1, 1) - origin
            self._curve_container.setTransform(QTransform(scale.x(), 0, 0, scale.y(), origin.x(), origin.y()))

    def _get_background(self, figure: Figure, *, is_highlighted: bool) -> QPixmap:
        if is_highlighted not in self._background_cache:
            pixmap = QPixmap(self.size() * self.devicePixelRatioF())
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            pixmap.fill(QColor(theme.get_current_theme().base))
            with QPainter(pixmap) as painter:
                painter.setFont(self.font())
                BackgroundLayer(painter, figure, theme.get_current_theme(), self.plot_area).paint(
                    is_highlighted=is_highlighted
                )
            self._background_cache[is_highlighted] = pixmap
        return self._background_cache[is_highlighted]

    def _find_hover(self, figure: Figure, pointer: QPointF) -> tuple[HoverPoint, int | None] | None:
        def compute_distance(candidate: tuple[HoverPoint, int | None]) -> float:
            point, _ = candidate
            return (self.plot_area.map_to_pixel(point.x, point.y) - pointer).manhattanLength()

        x, y = self.plot_area.map_to_data(pointer)
        candidates = [
            (mark.find_hover_point(x, y), mark.colour)
            for mark in figure.marks
            if isinstance(mark, Line) and mark.find_hover_point
        ]
        nearest = min(candidates, key=compute_distance, default=None)
        return nearest if nearest and compute_distance(nearest) <= _HOVER_RADIUS else None

    def _set_hover(self, hover: tuple[HoverPoint, int | None] | None) -> None:
        if hover != self._hover:
            self._hover = hover
            self.viewport().update()


def _create_curve_item(line: Line) -> Any:
    colour = QColor(get_series_colour(line.colour, dark=theme.get_current_theme().is_dark))
    colour.setAlpha(100 if line.style == "thin" else 255)
    pen = pg.mkPen(colour, width=2 if line.style == "curve" else 1, dash=(5, 4) if line.style == "guide" else None)
    is_continuous = not np.isnan(line.x).any()
    curve = pg.PlotCurveItem(
        line.x,
        line.y,
        pen=pen,
        antialias=True,
        skipFiniteCheck=is_continuous,
        connect="all" if is_continuous else "finite",
    )
    # Stroking thousands of joins is many times slower than drawing the segments separately.
    curve.setSegmentedLineMode("on" if line.style == "curve" else "off")
    return curve
