"""A FigureStyle applied to a figure: axis labels, ticks, and the colour, dashes and name of each series."""

from dataclasses import dataclass, replace
from typing import Any

from matplotlib.colors import to_rgb

from rocdesk.document.figure import HIGHLIGHT_COLOUR, Axis, Figure, Line, Scatter, get_series_colour
from rocdesk.document.style import FigureStyle, LineStyle, SeriesStyle

Rgba = tuple[float, float, float, float]
# These keep the curves distinguishable in greyscale.
_DASH_PATTERNS: dict[LineStyle, Any] = {
    "solid": "-",
    "dashed": (0, (4, 1.2)),
    "dotted": (0, (1, 1)),
    "dash-dot": (0, (5, 1.2, 1, 1.2)),
    "long-dashed": (0, (8, 1.5)),
    "short-dashed": (0, (2.2, 2.2)),
}
_GREYS = ("#000000", "#777777")
_FPR_LABEL = "1 − Specificity"


def get_default_line_style(colour_index: int | None) -> LineStyle:
    return list(_DASH_PATTERNS)[(colour_index or 0) % len(_DASH_PATTERNS)]


@dataclass(frozen=True)
class StyledFigure:
    """A figure with its style. If `is_opaque`, colours are blended with white, for a format without transparency."""

    figure: Figure
    style: FigureStyle
    is_opaque: bool

    def get_colour(self, colour_index: int | None, alpha: float = 1) -> Rgba:
        if not self.style.greyscale:
            custom_colours = (series.colour for series in self._get_series_styles(colour_index))
            hex_colour = next(filter(None, custom_colours), get_series_colour(colour_index))
        elif colour_index is None:
            hex_colour = "#999999"
        elif colour_index == HIGHLIGHT_COLOUR:
            hex_colour = _GREYS[0]
        else:
            hex_colour = _GREYS[colour_index // len(_DASH_PATTERNS) % 2]
        blend_weight = alpha if self.is_opaque else 1
        red, green, blue = (1 - (1 - channel) * blend_weight for channel in to_rgb(hex_colour))
        return red, green, blue, 1 if self.is_opaque else alpha

    def get_dash_pattern(self, colour_index: int | None) -> Any:
        custom_line_styles = (series.line for series in self._get_series_styles(colour_index))
        return _DASH_PATTERNS[next(filter(None, custom_line_styles), get_default_line_style(colour_index))]

    def get_legend_name(self, mark: Line | Scatter) -> str:
        return self.style.get_series_style(mark.label).name or mark.label

    def _get_series_styles(self, colour_index: int | None) -> list[SeriesStyle]:
        return [
            self.style.get_series_style(mark.label) for mark in self.figure.legend_marks if mark.colour == colour_index
        ]


def apply_axis_style(axis: Axis, style: FigureStyle) -> Axis:
    ticks = axis.ticks
    if style.specificity and axis.label == _FPR_LABEL:
        label = "Specificity"
        ticks = tuple((position, f"{1 - float(text):.{len(text) - 2}f}") for position, text in ticks)
    else:
        label = style.get_series_style(axis.label).name or axis.label
    is_proportion = axis.ticks == Axis("").ticks or axis.label in (_FPR_LABEL, "Sensitivity")
    if style.percentages and is_proportion:
        label = label.replace("1 − ", "100 − ")
        if ticks:
            label += " (%)"
        ticks = tuple((position, f"{100 * float(text):.4g}") for position, text in ticks)
    ticks = tuple((position, style.get_series_style(text).name or text) for position, text in ticks)
    return replace(axis, label=label, ticks=ticks)
