import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rocdesk.export.figures.labels import position_labels


@settings(max_examples=10)
@given(st.floats(0.05, 0.6), st.floats(0.02, 0.2))
def test_labels_overlap_neither_curves_nor_each_other(label_x, exponent_difference):
    figure = Figure(figsize=(3, 3))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    grid = np.linspace(0, 1, 500)
    curves = [np.column_stack((grid, grid**exponent)) for exponent in (0.2, 0.2 + exponent_difference)]
    for curve in curves:
        axes.plot(*curve.T)
    labels = [
        axes.annotate("≥ 15.05", (x, x**0.2), (6, -6), textcoords="offset points") for x in (label_x, label_x + 0.01)
    ]
    FigureCanvasAgg(figure)
    position_labels(axes)
    first_box, second_box = (label.get_window_extent().transformed(axes.transData.inverted()) for label in labels)
    assert not first_box.overlaps(second_box)
    for box in (first_box, second_box):
        assert box.count_contains(np.concatenate(curves)) == 0
        assert 0 <= box.min.min() < box.max.max() <= 1
