"""The layer over a plot's curves: spans, markers, handles, the legend and the hover tooltip."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPen

from rocdesk.document.figure import MAX_LEGEND_ENTRIES, Handle, HoverPoint, Line, Scatter, Span
from rocdesk.gui.plot.canvas import ALIGN_LEFT, ALIGN_RIGHT, Canvas, create_colour

_DIAMOND_OFFSETS = ((-5, 0), (0, -5), (5, 0), (0, 5))
_LEGEND_SYMBOL_WIDTH = 26
# The proportion of the unused height that lies above the legend.
_LEGEND_VERTICAL_POSITIONS = {"upper": 0, "center": 0.5, "lower": 1}


class Overlay(Canvas):
    def paint(self, active_handle: Handle | None) -> None:
        """Paint the layer. `active_handle` is the handle that the arrow keys move."""
        for mark in self.figure.marks:
            if isinstance(mark, Span):
                self._draw_span(mark)
            elif isinstance(mark, Scatter) and mark.style != "small":
                for x, y in zip(mark.x.tolist(), mark.y.tolist(), strict=True):
                    self._draw_marker(self.area.map_to_pixel(x, y), mark)
        self._draw_legend()
        # Handles with text are drawn last, so that no other handle covers the text.
        handles = (mark for mark in self.figure.marks if isinstance(mark, Handle))
        for handle in sorted(handles, key=lambda handle: bool(handle.text)):
            self._draw_handle(handle, is_active=handle is active_handle)

    def draw_hover_point(self, hover_point: HoverPoint, colour_index: int | None) -> None:
        point = self.area.map_to_pixel(hover_point.x, hover_point.y)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(self.get_colour(colour_index))
        self.painter.drawEllipse(point, 4.5, 4.5)
        self._draw_callout(point, hover_point.text, colour_index)

    def _draw_span(self, span: Span) -> None:
        low_edge = self._build_span_edge(span, span.low)
        high_edge = self._build_span_edge(span, span.high)
        self.painter.fillRect(QRectF(low_edge.p1(), high_edge.p2()).normalized(), create_colour(self.theme.link, 24))
        self.painter.setPen(QPen(create_colour(self.theme.link, 170), 1))
        self.painter.setBrush(QColor(self.theme.base))
        if not span.on_drag:
            return
        for edge in (low_edge, high_edge):
            self.painter.drawLine(edge)
            handle_rect = QRectF(0, 0, 7, 26) if span.axis == "x" else QRectF(0, 0, 26, 7)
            handle_rect.moveCenter(edge.center())
            self.painter.drawRoundedRect(handle_rect, 3, 3)

    def _build_span_edge(self, span: Span, value: float) -> QLineF:
        if span.axis == "x":
            return QLineF(
                self.area.map_to_pixel(value, self.figure.y_axis.low),
                self.area.map_to_pixel(value, self.figure.y_axis.high),
            )
        return QLineF(
            self.area.map_to_pixel(self.figure.x_axis.low, value),
            self.area.map_to_pixel(self.figure.x_axis.high, value),
        )

    def _draw_marker(self, point: QPointF, scatter: Scatter) -> None:
        colour = self.get_colour(scatter.colour)
        self.painter.setPen(QPen(colour, 1.5))
        self.painter.setBrush(QColor(self.theme.base) if scatter.style == "ring" else colour)
        if scatter.style == "diamond":
            self.painter.drawPolygon([point + QPointF(*offset) for offset in _DIAMOND_OFFSETS])
        else:
            self.painter.drawEllipse(point, 3, 3)

    def _draw_handle(self, handle: Handle, *, is_active: bool) -> None:
        painter = self.painter
        rect = self.area.rect
        point = self.area.map_to_pixel(handle.x, handle.y or 0)
        colour = self.get_colour(handle.colour)
        painter.setPen(QPen(colour, 2))
        painter.setBrush(colour if is_active else QColor(self.theme.base))
        if handle.y is None:
            painter.drawLine(QLineF(point.x(), rect.top(), point.x(), rect.bottom()))
            painter.drawRoundedRect(QRectF(point.x() - 3.5, rect.center().y() - 8, 7, 16), 3, 3)
        else:
            painter.drawEllipse(point, 5.5, 5.5)
            if handle.text:
                self._draw_callout(point, handle.text, handle.colour)

    def _draw_legend(self) -> None:
        marks = self.figure.legend_marks[:MAX_LEGEND_ENTRIES]
        if not marks:
            return
        title = self.figure.legend_title
        omitted_count = len(self.figure.legend_marks) - len(marks)
        row_count = len(marks)
        if omitted_count:
            row_count += 1
        if title:
            row_count += 1
        row_height = self.painter.fontMetrics().height() + 3

        bounds = self.area.rect.adjusted(14, 12, -14, -12)
        value_width = max(self.measure_text_width(mark.legend_value) for mark in marks)
        full_label_width = max(self.measure_text_width(mark.label) for mark in marks)
        label_width = max(30, min(full_label_width, 0.85 * bounds.width() - value_width - 40))
        spacing = 12 if value_width else 0
        width = max(_LEGEND_SYMBOL_WIDTH + label_width + spacing + value_width + 2, self.measure_text_width(title))

        rect = QRectF(0, 0, width, row_height * row_count)
        vertical, horizontal = self.figure.legend_location.split()
        rect.moveLeft(bounds.left() if horizontal == "left" else bounds.right() - width)
        rect.moveTop(bounds.top() + (bounds.height() - rect.height()) * _LEGEND_VERTICAL_POSITIONS[vertical])
        self.painter.fillRect(rect.adjusted(-6, -4, 6, 4), create_colour(self.theme.base, 215))

        row_rect = QRectF(rect.left(), rect.top(), width, row_height)
        if title:
            self.draw_text(row_rect, ALIGN_RIGHT, title, self.theme.secondary_text)
            row_rect.translate(0, row_height)
        for mark in marks:
            self._draw_legend_row(mark, row_rect, label_width)
            row_rect.translate(0, row_height)
        if omitted_count:
            label_rect = row_rect.adjusted(_LEGEND_SYMBOL_WIDTH, 0, 0, 0)
            self.draw_text(label_rect, ALIGN_LEFT, f"and {omitted_count} more", self.theme.secondary_text)

    def _draw_legend_row(self, mark: Line | Scatter, rect: QRectF, label_width: float) -> None:
        y = rect.center().y()
        symbol_line = QLineF(rect.left(), y, rect.left() + _LEGEND_SYMBOL_WIDTH - 8, y)
        if isinstance(mark, Line):
            pen_style = Qt.PenStyle.DashLine if mark.style == "guide" else Qt.PenStyle.SolidLine
            self.painter.setPen(QPen(self.get_colour(mark.colour), 2 if mark.style == "curve" else 1, pen_style))
            self.painter.drawLine(symbol_line)
        else:
            self._draw_marker(symbol_line.center(), mark)
        label_rect = rect.adjusted(_LEGEND_SYMBOL_WIDTH, 0, 0, 0)
        self.draw_text(label_rect, ALIGN_LEFT, self.elide_text(mark.label, label_width))
        self.draw_text(rect, ALIGN_RIGHT, mark.legend_value)

    def _draw_callout(self, point: QPointF, text: str, colour_index: int | None) -> None:
        """Draw `text` in a box to the lower right of `point`, moved if necessary to stay inside the plot area."""
        bounds = self.area.rect
        elided_text = "\n".join(self.elide_text(line, bounds.width() - 24) for line in text.split("\n"))
        text_size = self.painter.fontMetrics().size(0, elided_text).toSizeF()
        rect = QRectF(point + QPointF(12, 12), text_size).adjusted(0, 0, 14, 6)
        rect.moveRight(min(rect.right(), bounds.right() - 2))
        if rect.bottom() > bounds.bottom():
            rect.moveBottom(point.y() - 12)
        self.painter.setPen(QPen(self.get_colour(colour_index), 1))
        nearest_x = min(max(point.x(), rect.left() + 2), rect.right())
        nearest_y = min(max(point.y(), rect.top()), rect.bottom())
        leader_line = QLineF(QPointF(nearest_x, nearest_y), point)
        leader_line.setLength(max(leader_line.length() - 6, 0.1))
        self.painter.drawLine(leader_line)
        self.painter.setBrush(create_colour(self.theme.base, 240))
        self.painter.drawRoundedRect(rect, 4, 4)
        self.draw_text(rect.adjusted(7, 0, 0, 0), ALIGN_LEFT, elided_text)
