"""The convex hull of a ROC curve: the points that are optimal for some costs and prevalence."""

from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.roc.curve import RocCurve
from rocdesk.stats.roc.delong import compute_auc


@dataclass(frozen=True, eq=False)
class RocHull:
    """The vertices, from (0, 0) to (1, 1): as `points` of the curve, and as rates."""

    points: Ints
    fpr: Floats
    tpr: Floats
    area: float


def compute_convex_hull(curve: RocCurve) -> RocHull:
    """Return the hull (Provost and Fawcett, Mach Learn 2001;42:203), by quickhull in exact integer arithmetic."""
    tp = curve.tp
    fp = curve.fp
    last_point = len(curve.cutoffs)
    vertices = [0, last_point]
    pending_chords = [(0, last_point, curve.corners)]
    while pending_chords:
        checkpoint()
        start, end, candidates = pending_chords.pop()
        cross_products = (tp[candidates] - tp[start]) * (fp[end] - fp[start])
        cross_products -= (fp[candidates] - fp[start]) * (tp[end] - tp[start])
        outer_points = candidates[cross_products > 0]
        if len(outer_points):
            vertex = int(candidates[cross_products.argmax()])
            vertices.append(vertex)
            pending_chords.append((start, vertex, outer_points[outer_points < vertex]))
            pending_chords.append((vertex, end, outer_points[outer_points > vertex]))
    points = np.sort(vertices)
    hull_area = compute_auc(curve.merge_cells(points))
    return RocHull(points, fp[points] / curve.n_negative, tp[points] / curve.n_positive, hull_area)
