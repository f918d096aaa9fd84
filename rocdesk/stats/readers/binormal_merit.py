"""The area under the fitted binormal curve as a figure of merit."""

import math
from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import Floats
from rocdesk.stats.inference import ROUNDING_TOLERANCE
from rocdesk.stats.readers.figures_of_merit import FigureOfMerit
from rocdesk.stats.roc.binormal import BinormalFitFailure, compute_binormal_auc
from rocdesk.stats.roc.curve import RocCurve


@dataclass(frozen=True)
class BinormalAuc(FigureOfMerit):
    """For degenerate data, the area under the right-angled curve that the fit converges to, if it is unique.

    Metz, Invest Radiol 1989;24:234.
    """

    def compute_value(self, curve: RocCurve) -> float:
        result = compute_binormal_auc(curve)
        if not isinstance(result, BinormalFitFailure):
            return result
        return math.nan if result.undefined == "not_converged" else _compute_degenerate_auc(curve)

    def compute_jackknife_changes(self, curve: RocCurve) -> tuple[Floats, Floats]:
        # The fit treats a run of cells of one class as one category, so one refit applies to all cases of the run.
        categories = curve.merge_cells(curve.corners)
        value = self.compute_value(curve)
        changes = np.zeros((2, len(categories.cutoffs)))
        for row, counts in enumerate((categories.positive_counts, categories.negative_counts)):
            for cell in np.flatnonzero(counts).tolist():
                changes[row, cell] = self.compute_value(_remove_case(categories, cell, is_positive=row == 0)) - value
        positive_changes, negative_changes = np.repeat(changes, np.diff(curve.corners), axis=1)
        return positive_changes, negative_changes

    def is_degenerate(self, curve: RocCurve) -> bool:
        return not math.isnan(_compute_degenerate_auc(curve))


def _remove_case(curve: RocCurve, cell: int, *, is_positive: bool) -> RocCurve:
    after_cell = np.arange(len(curve.tp)) > cell
    reduced = RocCurve(
        curve.cutoffs, curve.tp - (after_cell & is_positive), curve.fp - (after_cell & (not is_positive))
    )
    return reduced.merge_cells(np.flatnonzero(np.diff(reduced.tp + reduced.fp, prepend=-1)))


def _compute_degenerate_auc(curve: RocCurve) -> float:
    """Return the area under the right-angled curve through all points; NaN if there is none or the area varies."""
    areas = [*_find_horizontal_fits(curve), *_find_horizontal_fits(curve.mirrored)]
    return areas[0] if areas and max(areas) - min(areas) < ROUNDING_TOLERANCE else math.nan


def _find_horizontal_fits(curve: RocCurve) -> tuple[float, ...]:
    """Return the minimum and maximum sensitivity of a full-width horizontal line that fits exactly, or ()."""
    first, last = np.flatnonzero(curve.negative_counts)[[0, -1]]
    if curve.tp[last] > curve.tp[first + 1]:
        return ()
    return int(curve.tp[last]) / curve.n_positive, int(curve.tp[first + 1]) / curve.n_positive
