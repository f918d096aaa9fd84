"""Drawing of each type of mark on matplotlib axes."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from rocdesk.core.arrays import BoolArray, Floats
from rocdesk.document.figure import (
    HIGHLIGHT_COLOUR,
    Band,
    Figure,
    Handle,
    Heatmap,
    HighlightRegion,
    Line,
    Mark,
    Scatter,
    Span,
    TextBox,
    TextLabel,
)
from rocdesk.export.figures.styling import StyledFigure
from rocdesk.export.text import get_display_width, sanitize_text

GUIDE_STYLE = "guide"
_LINE_WIDTHS = {"curve": 1.2, "thin": 0.5, "plain": 0.7, GUIDE_STYLE: 0.7}
_MARKER_PROPERTIES: dict[str, dict[str, Any]] = {
    "small": {"marker": "o", "markersize": 2.4, "markeredgewidth": 0},
    "large": {"marker": "o", "markersize": 3.5},
    "ring": {"marker": "o", "markersize": 3.5, "markerfacecolor": "white", "markeredgewidth": 0.8},
    "diamond": {"marker": "D", "markersize": 4},
}
_GREYSCALE_MARKERS = "os^v<>"


def draw_mark(axes: Axes, styled: StyledFigure, mark: Mark) -> Line2D | None:
    """Draw `mark`, and return its legend handle if it has one."""
    match mark:
        case Line():
            return _draw_line(axes, styled, mark)
        case Scatter():
            return _draw_scatter(axes, styled, mark)
        case Band():
            _draw_band(axes, styled, mark)
        case Span():
            _draw_span(axes, styled, mark)
        case Handle():
            _draw_handle(axes, styled, mark)
        case Heatmap():
            _draw_heatmap(axes, styled, mark)
        case TextLabel():
            _draw_text_label(axes, styled, mark)
        case TextBox():
            _draw_text_box(axes, styled, mark)
    return None


def _draw_line(axes: Axes, styled: StyledFigure, line: Line) -> Line2D:
    dash_pattern: Any = "-"
    if line.style == GUIDE_STYLE:
        dash_pattern = (0, (4, 3))
    elif line.style == "curve" or (styled.style.greyscale and line.colour is not None):
        dash_pattern = styled.get_dash_pattern(line.colour)
    colour = styled.get_colour(line.colour, 0.45 if line.style == "thin" else 1)
    width = _LINE_WIDTHS[line.style]
    return axes.plot(line.x, line.y, color=colour, linewidth=width, linestyle=dash_pattern, label=line.style)[0]


def _draw_scatter(axes: Axes, styled: StyledFigure, scatter: Scatter) -> Line2D:
    highlight_mask = _get_highlight_mask(styled.figure, scatter.x, scatter.y)
    properties: dict[str, Any] = {**_MARKER_PROPERTIES[scatter.style], "linestyle": "none"}
    if styled.style.greyscale and scatter.style != "diamond":
        properties["marker"] = _GREYSCALE_MARKERS[(scatter.colour or 0) % len(_GREYSCALE_MARKERS)]
    axes.plot(
        scatter.x[highlight_mask], scatter.y[highlight_mask], color=styled.get_colour(HIGHLIGHT_COLOUR), **properties
    )
    colour = styled.get_colour(scatter.colour, 0.75 if scatter.style == "small" else 1)
    return axes.plot(scatter.x[~highlight_mask], scatter.y[~highlight_mask], color=colour, zorder=3, **properties)[0]


def _draw_span(axes: Axes, styled: StyledFigure, span: Span) -> None:
    add_span = axes.axvspan if span.axis == "x" else axes.axhspan
    add_span(span.low, span.high, color="#eeeeee" if styled.style.greyscale else "#e9f1f8", linewidth=0, zorder=0)


def _draw_heatmap(axes: Axes, styled: StyledFigure, heatmap: Heatmap) -> None:
    figure = styled.figure
    colours = [
        (0.85, 0.85, 0.85, 1)
        if styled.style.greyscale and index not in (None, HIGHLIGHT_COLOUR)
        else styled.get_colour(index)
        for index in heatmap.colours
    ]
    extent = (figure.x_axis.low, figure.x_axis.high, figure.y_axis.low, figure.y_axis.high)
    axes.imshow(np.array([*colours, (1, 1, 1, 1)])[heatmap.values], extent=extent, aspect="auto", interpolation="none")


def _draw_text_label(axes: Axes, styled: StyledFigure, label: TextLabel) -> None:
    font_size = 0.85 * styled.style.font_size
    max_characters = max(int(_get_points_per_x_unit(styled) * label.max_width / (0.6 * font_size)), 4)
    text = textwrap.fill(sanitize_text(label.text), max_characters, max_lines=2, placeholder="…")
    axes.text(label.x, label.y, text, ha="right", va="bottom", fontsize=font_size)


def _draw_text_box(axes: Axes, styled: StyledFigure, box: TextBox) -> None:
    axes.add_patch(Rectangle((box.left, box.top), box.width, -box.height, fill=False, linewidth=0.7, clip_on=False))
    points_per_unit = _get_points_per_x_unit(styled)
    centre_x = box.left + box.width / 2
    for line_number, text in enumerate(box.lines, 1):
        font_size = min(styled.style.font_size, 1.8 * points_per_unit * len(text) / max(get_display_width(text), 1))
        axes.text(
            centre_x, box.top - line_number, sanitize_text(text), ha="center", va="center_baseline", fontsize=font_size
        )


def _get_points_per_x_unit(styled: StyledFigure) -> float:
    """Return the approximate length of one x-axis unit in typographic points."""
    x_axis = styled.figure.x_axis
    return 0.9 * styled.style.width_mm / 25.4 * 72 / (x_axis.high - x_axis.low)


def _get_highlight_mask(figure: Figure, x: Floats, y: Floats) -> BoolArray:
    mask = np.zeros(len(x), bool)
    for mark in figure.marks:
        if isinstance(mark, HighlightRegion):
            mask |= (mark.x[0] <= x) & (x <= mark.x[1]) & (mark.y[0] <= y) & (y <= mark.y[1])
    return mask


def _draw_band(axes: Axes, styled: StyledFigure, band: Band) -> None:
    colour = styled.get_colour(band.colour, 0.75 if band.colour is None else 0.15)
    axes.fill_between(band.x, band.low, band.high, color=colour, linewidth=0)
    if styled.is_opaque and band.colour is not None:
        # An opaque band hides the bands behind it, so their edges are also drawn as lines.
        axes.plot(
            band.x, np.column_stack((band.low, band.high)), color=styled.get_colour(band.colour, 0.4), linewidth=0.3
        )
    highlight_mask = _get_highlight_mask(styled.figure, band.x, (band.low + band.high) / 2)
    if highlight_mask.any():
        axes.fill_between(
            band.x,
            band.low,
            band.high,
            where=highlight_mask.tolist(),
            color=styled.get_colour(HIGHLIGHT_COLOUR),
            linewidth=0,
        )


def _draw_handle(axes: Axes, styled: StyledFigure, handle: Handle) -> None:
    colour = styled.get_colour(handle.colour)
    if handle.y is None:
        axes.axvline(handle.x, color=colour, linewidth=1, zorder=4)
        return
    axes.plot([handle.x], [handle.y], "o", color=colour, markerfacecolor="white", markersize=5, zorder=4, clip_on=False)
    # `position_labels` sets the final offset. The initial one points into the axes, so it does not affect the layout.
    x_offset = 6 if handle.x < 0.5 else -6
    y_offset = 6 if handle.y < 0.5 else -6
    axes.annotate(
        textwrap.fill(sanitize_text(handle.text), 24, max_lines=1, placeholder="…"),
        (handle.x, handle.y),
        xytext=(x_offset, y_offset),
        textcoords="offset points",
        ha="left" if x_offset > 0 else "right",
        va="bottom" if y_offset > 0 else "top",
        fontsize=0.94 * styled.style.font_size,
        bbox={"facecolor": "white", "edgecolor": colour, "linewidth": 0.4, "pad": 1.5},
        arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 3},
        zorder=5,
    ).set_visible(bool(handle.text))
