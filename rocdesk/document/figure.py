"""A figure as marks in data coordinates. A draggable mark has a callback that maps a position to an edit."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.errors import Edit
from rocdesk.document.number_format import MINUS_SIGN

# Okabe and Ito's colours first, which are distinguishable with any common colour vision deficiency.
_LIGHT_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#882255", "#999933")
_DARK_PALETTE = ("#56b4e9", "#f28b3c", "#2fc79b", "#e39ac3", "#f0e442", "#8f9bff", "#e0e0e0", "#e5677f", "#b5b552")
# The colour index (amber) for items that need attention, such as a misclassified patient or a missing read.
HIGHLIGHT_COLOUR = -1
MAX_LEGEND_ENTRIES = 12
LegendLocation = Literal["lower right", "lower left", "upper right", "upper left", "center right"]


def get_series_colour(index: int | None, *, dark: bool = False) -> str:
    """Return the hex colour for a palette `index`. None gives the grey of reference lines."""
    if index is None:
        return "#8a929c"
    if index == HIGHLIGHT_COLOUR:
        return "#e69f00"
    palette = _DARK_PALETTE if dark else _LIGHT_PALETTE
    return palette[index % len(palette)]


class HoverPoint(NamedTuple):
    """The point of a line that is nearest to the pointer, with its tooltip `text`."""

    x: float
    y: float
    text: str


@dataclass(frozen=True, eq=False)
class Line:
    """A polyline, interrupted at each NaN.

    The `style` "thin" is for many translucent lines behind a "curve"; "plain" is thin but opaque.
    """

    x: Floats
    y: Floats
    colour: int | None = None
    label: str = ""
    # Follows `label` in the legend, and is never truncated.
    legend_value: str = ""
    style: Literal["curve", "thin", "plain", "guide"] = "curve"
    find_hover_point: Callable[[float, float], HoverPoint] | None = None


@dataclass(frozen=True, eq=False)
class Band:
    x: Floats
    low: Floats
    high: Floats
    colour: int | None


@dataclass(frozen=True, eq=False)
class Scatter:
    """Point markers. For the `style` "small", `rows` has the dataset row of each point, which a click selects."""

    x: Floats
    y: Floats
    colour: int | None = None
    label: str = ""
    legend_value: str = ""
    style: Literal["small", "large", "ring", "diamond"] = "large"
    rows: Ints | None = None


@dataclass(frozen=True, eq=False)
class HighlightRegion:
    """A region in which small points and bands are amber. Those marks are reused while its bounds change."""

    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A grid of squares that fills the axes, first row on top. A value is an index into `colours`, or -1 if empty."""

    values: Ints
    colours: tuple[int | None, ...]


@dataclass(frozen=True, eq=False)
class TextLabel:
    """Text whose lower right corner is at (`x`, `y`). It is truncated to the maximum width, in x-axis units."""

    x: float
    y: float
    text: str
    max_width: float


@dataclass(frozen=True, eq=False)
class TextBox:
    """Framed lines of text with the upper left corner at (`left`, `top`). Each line is one y-axis unit high."""

    left: float
    top: float
    width: float
    lines: tuple[str, ...]

    @property
    def height(self) -> int:
        return len(self.lines) + 1


@dataclass(frozen=True, eq=False)
class Span:
    axis: Literal["x", "y"]
    low: float
    high: float
    on_drag: Callable[[float, float], Edit] | None = None


@dataclass(frozen=True, eq=False)
class Handle:
    """A draggable point, or a vertical line if `y` is None. The step callback takes a number of steps to the right."""

    x: float
    y: float | None
    colour: int | None
    text: str = ""
    on_drag: Callable[[float, float], Edit] | None = None
    on_step: Callable[[int], Edit] | None = None


Mark = Line | Band | Scatter | HighlightRegion | Heatmap | TextLabel | TextBox | Span | Handle


@dataclass(frozen=True)
class Axis:
    label: str
    low: float = 0.0
    high: float = 1.0
    ticks: tuple[tuple[float, str], ...] = tuple((step / 5, f"{step / 5:.1f}") for step in range(6))
    has_grid: bool = True
    is_visible: bool = True


def compute_ticks(low: float, high: float, max_count: int = 7) -> list[tuple[float, str]]:
    """Return the position and label of the ticks from `low` to `high`, at multiples of 1, 2 or 5 times 10**k."""
    magnitude = 10.0 ** math.floor(math.log10((high - low) / max_count))
    step = next(factor * magnitude for factor in (1, 2, 5, 10, 20) if (high - low) / (factor * magnitude) <= max_count)
    values = (index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [(value, f"{value:,.10g}".replace("-", MINUS_SIGN)) for value in values]


def build_linear_axis(label: str, low: float, high: float) -> Axis:
    margin = 0.03 * (high - low) or 0.1
    return Axis(label, low - margin, high + margin, tuple(compute_ticks(low - margin, high + margin)))


@dataclass(frozen=True, eq=False)
class Figure:
    """Figures with the same `key` are drawn as one, so that an analysis can add marks to another's figure.

    `aspect` is the height over the width. On screen, a figure with a parent key is shown below the figure with
    that key.
    """

    key: str
    title: str
    x_axis: Axis
    y_axis: Axis
    marks: tuple[Mark, ...]
    caption: str = ""
    legend_title: str = ""
    legend_location: LegendLocation = "lower right"
    aspect: float = 1.0
    parent_key: str = ""

    @property
    def legend_marks(self) -> list[Line | Scatter]:
        return [mark for mark in self.marks if isinstance(mark, Line | Scatter) and mark.label]

    @property
    def texts(self) -> list[str]:
        """All text in the figure except the caption."""
        texts = []
        for axis in (self.x_axis, self.y_axis):
            texts.append(axis.label)
            texts += [tick_label for _, tick_label in axis.ticks]
        texts += [mark.text for mark in self.marks if isinstance(mark, TextLabel | Handle)]
        texts += [line for mark in self.marks if isinstance(mark, TextBox) for line in mark.lines]
        texts.append(self.legend_title)
        for mark in self.legend_marks:
            texts += [mark.label, mark.legend_value]
        return texts


def concatenate_segments(segments: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Return the x and y of one NaN-separated polyline, which is faster to draw than a line for each segment."""
    x_parts = [np.append(x, np.nan) for x, _ in segments]
    y_parts = [np.append(y, np.nan) for _, y in segments]
    return np.concatenate([np.empty(0), *x_parts]), np.concatenate([np.empty(0), *y_parts])


def merge_figures(figures: Iterable[Figure]) -> tuple[Figure, ...]:
    """Return one figure for each key: the first with that key, extended by the marks and captions of the others."""
    figures_by_key: dict[str, Figure] = {}
    for figure in figures:
        if existing := figures_by_key.get(figure.key):
            caption = f"{existing.caption} {figure.caption}".strip()
            figure = replace(existing, marks=existing.marks + figure.marks, caption=caption)
        figures_by_key[figure.key] = figure
    return tuple(figures_by_key.values())
