"""The base of the figure painters: coordinate mapping, colours and text."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from rocdesk.core.arrays import Floats
from rocdesk.document.figure import Axis, Figure, get_series_colour
from rocdesk.gui.theme import Theme

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
# The proportion of an axis range that is added at each end, so that a curve along an edge stays visible.
_AXIS_PADDING = 0.012


@dataclass(frozen=True)
class PlotArea:
    """The mapping between data coordinates and the pixels of `rect`."""

    rect: QRectF
    x_axis: Axis
    y_axis: Axis

    def map_x_to_pixel[Values: (float, Floats)](self, x: Values) -> Values:
        return self.rect.left() + self.rect.width() * _normalize_value(self.x_axis, x)

    def map_y_to_pixel[Values: (float, Floats)](self, y: Values) -> Values:
        return self.rect.bottom() - self.rect.height() * _normalize_value(self.y_axis, y)

    def map_to_pixel(self, x: float, y: float) -> QPointF:
        return QPointF(self.map_x_to_pixel(x), self.map_y_to_pixel(y))

    def map_to_data(self, pixel: QPointF) -> tuple[float, float]:
        x_proportion = (pixel.x() - self.rect.left()) / self.rect.width()
        y_proportion = (self.rect.bottom() - pixel.y()) / self.rect.height()
        return _denormalize_value(self.x_axis, x_proportion), _denormalize_value(self.y_axis, y_proportion)


def _normalize_value[Values: (float, Floats)](axis: Axis, value: Values) -> Values:
    return ((value - axis.low) / (axis.high - axis.low) + _AXIS_PADDING) / (1 + 2 * _AXIS_PADDING)


def _denormalize_value(axis: Axis, proportion: float) -> float:
    return axis.low + (proportion * (1 + 2 * _AXIS_PADDING) - _AXIS_PADDING) * (axis.high - axis.low)


def create_colour(hex_colour: str, alpha: int) -> QColor:
    colour = QColor(hex_colour)
    colour.setAlpha(alpha)
    return colour


@dataclass(frozen=True)
class Canvas:
    painter: QPainter
    figure: Figure
    theme: Theme
    area: PlotArea

    def get_colour(self, colour_index: int | None, alpha: int = 255) -> QColor:
        return create_colour(get_series_colour(colour_index, dark=self.theme.is_dark), alpha)

    def measure_text_width(self, text: str) -> float:
        return self.painter.fontMetrics().horizontalAdvance(text)

    def elide_text(self, text: str, max_width: float) -> str:
        return self.painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(max_width) + 1)

    def draw_text(self, rect: QRectF, alignment: Qt.AlignmentFlag, text: str, hex_colour: str = "") -> None:
        self.painter.setPen(QColor(hex_colour or self.theme.text))
        self.painter.drawText(rect, alignment, text)

    def draw_elided_text(self, rect: QRectF, alignment: Qt.AlignmentFlag, text: str) -> None:
        self.draw_text(rect, alignment, self.elide_text(text, rect.width()))
