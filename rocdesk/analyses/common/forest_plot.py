"""A forest plot: one row for each estimate and its confidence interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rocdesk.document.figure import Axis, Figure, Line, Mark, Scatter, build_linear_axis, concatenate_segments
from rocdesk.stats.inference import Estimate

MAX_FOREST_ROWS = 60


class ForestPlotRow(NamedTuple):
    label: str
    result: Estimate
    colour: int | None = None
    is_pooled: bool = False


def build_forest_figure(
    key: str, title: str, rows: Sequence[ForestPlotRow], x_label: str, null_value: float, caption: str
) -> Figure:
    rows = rows[:MAX_FOREST_ROWS]
    y = np.arange(len(rows), 0, -1.0)
    y_min = 0.4
    y_max = len(rows) + 0.6
    values = np.array([[row.result.estimate, row.result.ci_low, row.result.ci_high] for row in rows], float)
    estimates, ci_lows, ci_highs = values.T
    marks: list[Mark] = [Line(np.full(2, null_value), np.array([y_min, y_max]), style="guide")]
    for colour, is_pooled in dict.fromkeys((row.colour, row.is_pooled) for row in rows):
        style_mask = np.array([(row.colour, row.is_pooled) == (colour, is_pooled) for row in rows])
        ci_indices = np.flatnonzero(style_mask & ~np.isnan(ci_lows))
        error_bars = [(np.array([ci_lows[i], ci_highs[i]]), np.full(2, y[i])) for i in ci_indices]
        marks.append(Line(*concatenate_segments(error_bars), colour, style="plain"))
        marks.append(Scatter(estimates[style_mask], y[style_mask], colour, style="diamond" if is_pooled else "large"))
    x_values = np.concatenate(([null_value], estimates, ci_lows, ci_highs))
    x_axis = build_linear_axis(x_label, np.nanmin(x_values), np.nanmax(x_values))
    y_ticks = tuple(zip(y.tolist(), (row.label for row in rows), strict=True))
    y_axis = Axis("", y_min, y_max, y_ticks, False)
    return Figure(key, title, x_axis, y_axis, tuple(marks), caption, aspect=min(0.15 + 0.05 * len(rows), 1.7))
