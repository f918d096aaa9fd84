"""Positioning of point labels in a print figure, so that they overlap no curve, legend or other label."""

import math
from itertools import product

from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from rocdesk.export.figures.marks import GUIDE_STYLE

# In typographic points from the labelled point, nearest first. Ties go to the lower right, which is usually empty.
_AXIS_OFFSETS = [sign * distance for distance in (6, 12, 20, 30, 42, 56, 72) for sign in (1, -1)]
_CANDIDATE_OFFSETS = sorted(
    product(_AXIS_OFFSETS, _AXIS_OFFSETS), key=lambda offset: (math.hypot(*offset), -offset[0], offset[1])
)


def position_labels(axes: Axes) -> None:
    """Move each annotation to the offset with the least overlap. `axes` must have its final size and its legend."""
    pixels_per_point = axes.figure.dpi / 72
    paths = [
        line.get_transform().transform_path(line.get_path()) for line in axes.lines if line.get_label() != GUIDE_STYLE
    ]
    legend = axes.get_legend()
    occupied_boxes = [legend.get_window_extent()] if legend else []
    labels = [text for text in axes.texts if isinstance(text, Annotation) and text.get_text()]
    for label in labels:
        extent = Text.get_window_extent(label)
        x, y = axes.transData.transform(label.xy)
        candidates: list[tuple[int, tuple[int, int], Bbox]] = []
        for x_offset, y_offset in _CANDIDATE_OFFSETS:
            left = x + x_offset * pixels_per_point - (extent.width if x_offset < 0 else 0)
            bottom = y + y_offset * pixels_per_point - (extent.height if y_offset < 0 else 0)
            box = Bbox.from_bounds(left, bottom, extent.width, extent.height).padded(2.5 * pixels_per_point)
            cost = 100 * box.count_overlaps(occupied_boxes)
            cost += sum(path.intersects_bbox(box, filled=False) for path in paths)
            if not (axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max)):
                cost += 1000
            candidates.append((cost, (x_offset, y_offset), box))
            if cost == 0:
                break
        _, (x_offset, y_offset), box = min(candidates, key=lambda candidate: candidate[0])
        label.set(
            position=(x_offset, y_offset),
            ha="left" if x_offset > 0 else "right",
            va="bottom" if y_offset > 0 else "top",
        )
        occupied_boxes.append(box)
