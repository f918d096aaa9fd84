"""Hit testing: the mark under the pointer, and the edit that results from dragging it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Qt

from rocdesk.core.errors import Edit
from rocdesk.document.figure import Figure, Handle, Scatter, Span
from rocdesk.gui.plot.canvas import PlotArea

# Both in pixels.
_HANDLE_HIT_RADIUS = 8
_POINT_HIT_RADIUS = 4


@dataclass(frozen=True, eq=False)
class DragTarget:
    """A draggable part of a figure. `build_edit` takes the pointer position in data coordinates."""

    cursor: Qt.CursorShape
    build_edit: Callable[[float, float], Edit]
    handle: Handle | None = None


def find_drag_target(figure: Figure, area: PlotArea, pointer: QPointF) -> DragTarget | None:
    """Return the handle at `pointer`, or else the topmost draggable span there."""

    def compute_distance(handle: Handle) -> float:
        y_distance = 0 if handle.y is None else area.map_y_to_pixel(handle.y) - pointer.y()
        return math.hypot(area.map_x_to_pixel(handle.x) - pointer.x(), y_distance)

    handles = (mark for mark in reversed(figure.marks) if isinstance(mark, Handle))
    handle = min(handles, key=compute_distance, default=None)
    if handle and handle.on_drag and compute_distance(handle) <= _HANDLE_HIT_RADIUS:
        cursor = Qt.CursorShape.SizeHorCursor if handle.y is None else Qt.CursorShape.SizeAllCursor
        return DragTarget(cursor, handle.on_drag, handle)
    for mark in reversed(figure.marks):
        if isinstance(mark, Span) and (target := _find_span_target(mark, area, pointer)):
            return target
    return None


def find_row_index(figure: Figure, area: PlotArea, pointer: QPointF) -> int | None:
    """Return the dataset row of the scatter point at `pointer`, or None."""
    candidates = []
    for mark in figure.marks:
        if isinstance(mark, Scatter) and mark.rows is not None:
            distances = np.hypot(area.map_x_to_pixel(mark.x) - pointer.x(), area.map_y_to_pixel(mark.y) - pointer.y())
            candidates.append((distances.min(), int(mark.rows[distances.argmin()])))
    if not candidates:
        return None
    distance, row_index = min(candidates)
    return row_index if distance <= _POINT_HIT_RADIUS else None


def _find_span_target(span: Span, area: PlotArea, pointer: QPointF) -> DragTarget | None:
    """Return a target that resizes `span` if `pointer` is at an edge, or that moves it if `pointer` is inside."""
    on_drag = span.on_drag
    if on_drag is None:
        return None
    is_horizontal = span.axis == "x"
    axis = area.x_axis if is_horizontal else area.y_axis
    pointer_x, pointer_y = area.map_to_data(pointer)
    start_value = pointer_x if is_horizontal else pointer_y

    def compute_distance(edge: float) -> float:
        if is_horizontal:
            return abs(area.map_x_to_pixel(edge) - pointer.x())
        return abs(area.map_y_to_pixel(edge) - pointer.y())

    near_edge, far_edge = sorted((span.low, span.high), key=compute_distance)

    def resize_span(x: float, y: float) -> Edit:
        value = x if is_horizontal else y
        return on_drag(far_edge, min(max(value, axis.low), axis.high))

    def move_span(x: float, y: float) -> Edit:
        value = x if is_horizontal else y
        offset = min(max(value - start_value, axis.low - span.low), axis.high - span.high)
        return on_drag(span.low + offset, span.high + offset)

    if compute_distance(near_edge) <= _HANDLE_HIT_RADIUS:
        cursor = Qt.CursorShape.SizeHorCursor if is_horizontal else Qt.CursorShape.SizeVerCursor
        return DragTarget(cursor, resize_span)
    if span.low < start_value < span.high:
        return DragTarget(Qt.CursorShape.OpenHandCursor, move_span)
    return None
