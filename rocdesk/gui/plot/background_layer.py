"""The layer behind a plot's curves. It does not change during a drag, so it is painted once and cached."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QMargins, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QImage, QPainter, QPen

from rocdesk.document.figure import HIGHLIGHT_COLOUR, Axis, Band, Figure, Heatmap, Mark, Scatter, TextBox, TextLabel
from rocdesk.gui.plot.canvas import ALIGN_CENTRE, ALIGN_RIGHT, Canvas

_MAX_TICK_LABEL_WIDTH = 150


def is_background_mark(mark: Mark) -> bool:
    return isinstance(mark, Band | Heatmap | TextLabel | TextBox) or (
        isinstance(mark, Scatter) and mark.style == "small"
    )


def compute_margins(figure: Figure, metrics: QFontMetrics) -> QMargins:
    """Return the margins, in pixels, that the axis labels and tick labels of `figure` need."""
    line_height = metrics.height()
    tick_label_width = max((metrics.horizontalAdvance(text) for _, text in figure.y_axis.ticks), default=0)
    left = min(tick_label_width, _MAX_TICK_LABEL_WIDTH) + 8
    if figure.y_axis.label:
        left += line_height + 6
    bottom = line_height + 6
    if figure.x_axis.label:
        bottom += line_height + 2
    return QMargins(left, 6, 14, bottom)


class BackgroundLayer(Canvas):
    def paint(self, *, is_highlighted: bool) -> None:
        """Paint the axes and background marks. With `is_highlighted`, bands and points have the highlight colour."""
        if self.figure.x_axis.is_visible:
            self._draw_axes()
        for mark in filter(is_background_mark, self.figure.marks):
            if isinstance(mark, Band):
                self._draw_band(mark, is_highlighted=is_highlighted)
            elif isinstance(mark, Scatter):
                self._draw_scatter(mark, is_highlighted=is_highlighted)
            elif isinstance(mark, Heatmap):
                self._draw_heatmap(mark)
            elif isinstance(mark, TextBox):
                self._draw_text_box(mark)
            elif isinstance(mark, TextLabel):
                self._draw_label(mark)

    def _draw_axes(self) -> None:
        painter = self.painter
        rect = self.area.rect
        line_height = painter.fontMetrics().height()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._draw_x_ticks(line_height)
        self._draw_y_ticks(line_height)
        painter.setPen(QColor(self.theme.secondary_text))
        painter.drawPolyline([rect.topLeft(), rect.bottomLeft(), rect.bottomRight()])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        x_label_rect = QRectF(rect.left(), rect.bottom() + line_height + 6, rect.width(), line_height)
        self.draw_elided_text(x_label_rect, ALIGN_CENTRE, self.figure.x_axis.label)
        painter.save()
        painter.rotate(-90)
        y_label_rect = QRectF(-rect.bottom(), 0, rect.height(), line_height)
        self.draw_elided_text(y_label_rect, ALIGN_CENTRE, self.figure.y_axis.label)
        painter.restore()

    def _draw_x_ticks(self, line_height: int) -> None:
        """Draw the ticks from left to right, omitting a label that would overlap the previous one."""
        axis = self.figure.x_axis
        rect = self.area.rect
        min_left = -np.inf
        for value, text in axis.ticks:
            x = self.area.map_x_to_pixel(value)
            grid_line = QLineF(x, rect.top(), x, rect.bottom())
            self._draw_tick(axis, grid_line, QLineF(x, rect.bottom(), x, rect.bottom() + 3))
            elided_text = self.elide_text(text, 1.1 * rect.width() / len(axis.ticks) + 20)
            text_width = self.measure_text_width(elided_text)
            label_rect = QRectF(x - text_width / 2 - 2, rect.bottom() + 4, text_width + 4, line_height)
            label_rect.moveRight(min(label_rect.right(), self.painter.window().right()))
            if label_rect.left() >= min_left:
                self.draw_text(label_rect, ALIGN_CENTRE, elided_text)
                min_left = label_rect.right()

    def _draw_y_ticks(self, line_height: int) -> None:
        """Draw the ticks from top to bottom, omitting a label that would overlap the previous one."""
        axis = self.figure.y_axis
        rect = self.area.rect
        label_left = line_height + 6 if axis.label else 0
        label_width = rect.left() - 7 - label_left
        min_y = -np.inf
        for value, text in sorted(axis.ticks, reverse=True):
            y = self.area.map_y_to_pixel(value)
            grid_line = QLineF(rect.left(), y, rect.right(), y)
            self._draw_tick(axis, grid_line, QLineF(rect.left() - 3, y, rect.left(), y))
            if y >= min_y:
                label_rect = QRectF(label_left, y - line_height / 2, label_width, line_height)
                self.draw_elided_text(label_rect, ALIGN_RIGHT, text)
                min_y = y + 0.8 * line_height

    def _draw_tick(self, axis: Axis, grid_line: QLineF, tick_line: QLineF) -> None:
        if axis.has_grid:
            self.painter.setPen(QColor(self.theme.window))
            self.painter.drawLine(grid_line)
        self.painter.setPen(QColor(self.theme.secondary_text))
        self.painter.drawLine(tick_line)

    def _draw_band(self, band: Band, *, is_highlighted: bool) -> None:
        outline_x = np.concatenate((band.x, band.x[::-1]))
        outline_y = np.concatenate((band.low, band.high[::-1]))
        path = pg.arrayToQPath(self.area.map_x_to_pixel(outline_x), self.area.map_y_to_pixel(outline_y))
        alpha = 190 if band.colour is None else 40
        self.painter.fillPath(path, self.get_colour(HIGHLIGHT_COLOUR if is_highlighted else band.colour, alpha))

    def _draw_scatter(self, scatter: Scatter, *, is_highlighted: bool) -> None:
        colour = self.get_colour(HIGHLIGHT_COLOUR) if is_highlighted else self.get_colour(scatter.colour, 170)
        self.painter.setPen(QPen(colour, 5, c=Qt.PenCapStyle.RoundCap))
        x_pixels = self.area.map_x_to_pixel(scatter.x)
        y_pixels = self.area.map_y_to_pixel(scatter.y)
        self.painter.drawPointsNp(x_pixels, y_pixels)  # type: ignore[arg-type]

    def _draw_label(self, label: TextLabel) -> None:
        anchor = self.area.map_to_pixel(label.x, label.y)
        max_width = self.area.map_x_to_pixel(label.x + label.max_width) - anchor.x()
        self.draw_elided_text(QRectF(anchor.x() - max_width, anchor.y() - 20, max_width, 20), ALIGN_RIGHT, label.text)

    def _draw_text_box(self, box: TextBox) -> None:
        rect = QRectF(
            self.area.map_to_pixel(box.left, box.top),
            self.area.map_to_pixel(box.left + box.width, box.top - box.height),
        )
        line_height = rect.height() / box.height
        font = self.painter.font()
        font.setPixelSize(max(int(min(0.8 * line_height, 1.85 * rect.width() / box.width)), 6))
        self.painter.save()
        self.painter.setFont(font)
        self.painter.setPen(QColor(self.theme.secondary_text))
        self.painter.drawRect(rect)
        for index, text in enumerate(box.lines):
            line_rect = QRectF(rect.left(), rect.top() + (index + 0.5) * line_height, rect.width(), line_height)
            self.draw_elided_text(line_rect, ALIGN_CENTRE, text)
        self.painter.restore()

    def _draw_heatmap(self, heatmap: Heatmap) -> None:
        # The value -1 selects the last entry, which is transparent.
        palette = np.array([*(self.get_colour(index).rgba() for index in heatmap.colours), 0], np.uint32)
        pixels = palette[heatmap.values]
        image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_ARGB32)
        top_left = self.area.map_to_pixel(self.figure.x_axis.low, self.figure.y_axis.high)
        bottom_right = self.area.map_to_pixel(self.figure.x_axis.high, self.figure.y_axis.low)
        self.painter.drawImage(QRectF(top_left, bottom_right), image)
