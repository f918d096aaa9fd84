import numpy as np
from hypothesis import example, given
from pytest import approx
from scipy.spatial import ConvexHull

from rocdesk.stats.roc.curve import build_roc_curve
from rocdesk.stats.roc.hull import compute_convex_hull
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases


@parametrize_reference_cases("convex_hull")
def test_area_matches_reference(case):
    case.assert_matches({"auc": compute_convex_hull(case.load_curve()).area})


@given(brute_force.draw_studies())
@example(brute_force.simulate_study(700, 900)[:2])
def test_vertices_match_qhull(study):
    _, tp, fp = brute_force.compute_counts(*study)
    m = tp[-1]
    n = fp[-1]
    # A point beyond the lower right corner excludes the part of the curve that is under the diagonal.
    scipy_hull = ConvexHull(np.column_stack((np.append(fp, 2 * n), np.append(tp, -m))))
    expected = np.sort(scipy_hull.vertices)[:-1]
    hull = compute_convex_hull(build_roc_curve(*study))
    assert hull.points.tolist() == expected.tolist()
    assert hull.area == approx(np.trapezoid(tp[expected] / m, fp[expected] / n)) == np.trapezoid(hull.tpr, hull.fpr)
