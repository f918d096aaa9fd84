"""The ROC curves of a reader study, for plotting."""

from collections.abc import Iterable

import numpy as np

from rocdesk.core.arrays import Floats
from rocdesk.core.progress import checkpoint
from rocdesk.stats.readers.study import Study
from rocdesk.stats.roc.curve import RocCurve


def get_reader_curves(study: Study, modality: int) -> dict[int, RocCurve]:
    """Return the curves in `modality`, keyed by reader code."""
    readings = study.select(modalities=[modality]).readings
    for reading in readings:
        checkpoint()
        reading.require_class_size(1)
    return {reading.reader: reading.curve for reading in readings}


def compute_average_curve(curves: Iterable[RocCurve], max_points: int = 4000) -> tuple[Floats, Floats]:
    """Return the false and true positive rates of the diagonal average, which preserves the mean AUC.

    The curves are averaged along lines of constant FPR + TPR, which treats both axes alike (Chen and Samuelson,
    Br J Radiol 2014;87:20140016). Every corner is preserved if there are at most `max_points`.
    """
    rates = [
        (curve.fp[curve.corners] / curve.n_negative, curve.tp[curve.corners] / curve.n_positive) for curve in curves
    ]
    grid = np.unique(np.concatenate([fpr + tpr for fpr, tpr in rates]))
    if len(grid) > max_points:
        grid = np.linspace(0, 2, max_points)
    fpr_sum, tpr_sum = np.zeros((2, len(grid)))
    for fpr, tpr in rates:
        checkpoint()
        fpr_sum += np.interp(grid, fpr + tpr, fpr)
        tpr_sum += np.interp(grid, fpr + tpr, tpr)
    return fpr_sum / len(rates), tpr_sum / len(rates)
