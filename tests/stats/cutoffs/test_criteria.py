import numpy as np
import pytest
from hypothesis import given
from pytest import approx

from rocdesk.stats.cutoffs.criteria import ClosestTopLeft, MinExpectedCost, RequiredRate, Youden, find_optimal_points
from rocdesk.stats.roc.band import estimate_fixed_point
from rocdesk.stats.roc.curve import RocCurve, build_roc_curve
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases


def describe_points(case, curve, points):
    """Return thresholds, sensitivities and specificities, in ascending order of the test's own values."""
    points = np.array(points)[:: -case.signs[0]]
    thresholds = case.signs[0] * curve.cutoffs[points - 1]
    return thresholds, curve.tp[points] / curve.n_positive, 1 - curve.fp[points] / curve.n_negative


@parametrize_reference_cases("best_cutoff")
def test_optimum_matches_reference(case):
    curve = case.load_curve()
    settings = case.settings
    criterion = {"youden": Youden(), "closest": ClosestTopLeft()}.get(settings["criterion"])
    criterion = criterion or MinExpectedCost(settings["cost_ratio"], settings["prevalence"])
    thresholds, sensitivity, specificity = describe_points(case, curve, find_optimal_points(curve, criterion))
    case.assert_matches(
        {
            "thresholds": thresholds,
            "sensitivities": sensitivity,
            "specificities": specificity,
            "youden_j": sensitivity[0] + specificity[0] - 1,
        }
    )


@parametrize_reference_cases("fixed_point")
def test_fixed_point_matches_reference(case):
    (ranking,) = case.load_rankings()
    curve = ranking.curve
    axis = case.settings["axis"]
    value = case.settings["value"]
    (threshold,), (sensitivity,), (specificity,) = describe_points(
        case, curve, find_optimal_points(curve, RequiredRate(axis, value))
    )
    interpolated = estimate_fixed_point(ranking, axis, value).estimate
    case.assert_matches(
        {"interpolated": interpolated, "threshold": threshold, "sensitivity": sensitivity, "specificity": specificity}
    )


@pytest.mark.parametrize(
    "criterion",
    [
        Youden(),
        ClosestTopLeft(),
        MinExpectedCost(9, 0.1),
        MinExpectedCost(0.7, 0.3),
        RequiredRate("specificity", 0.9),
        RequiredRate("specificity", 0),
        RequiredRate("sensitivity", 0.8),
        RequiredRate("sensitivity", 1),
    ],
    ids=repr,
)
@given(brute_force.draw_studies())
def test_tied_optima_match_brute_force(criterion, study):
    assert find_optimal_points(build_roc_curve(*study), criterion) == brute_force.find_exact_optima(*study, criterion)


def test_ties_are_exact_beyond_float_precision():
    class_size = 10**9 + 7
    scale = 10**7 + 1

    def find_closest_points(*errors):
        fn, fp = np.array([(class_size, 0), *errors, (0, class_size)]).T
        return find_optimal_points(RocCurve(np.array([3.0, 2, 1]), class_size - fn, fp), ClosestTopLeft())

    assert find_closest_points((8 * scale, scale), (4 * scale, 7 * scale)) == (1, 2)
    # The squared distances are 5j² + 2j + 2 and 5j² + 2j + 1.
    j = 2 * 10**8
    assert find_closest_points((2 * j + 1, j - 1), (2 * j, j + 1)) == (2,)


def test_fractional_prevalence_preserves_ties():
    curve = build_roc_curve(np.array([1, 0, 1, 0, 0, 0], bool), -np.arange(6.0))
    assert find_optimal_points(curve, MinExpectedCost(1, 2 / 6)) == (1, 3)


def test_point_zero_can_be_optimal():
    curve = build_roc_curve(np.array([0, 1, 1, 0], bool), -np.arange(4.0))
    assert (
        find_optimal_points(curve, MinExpectedCost(1, 0.01))
        == find_optimal_points(curve, RequiredRate("specificity", 1))
        == (0,)
    )
    assert find_optimal_points(build_roc_curve(np.arange(4) < 2, np.ones(4)), Youden()) == (0, 1)


def test_iso_cost_slope():
    assert MinExpectedCost(cost_ratio=2, prevalence=0.2).slope == approx(2)


@pytest.mark.parametrize(
    ("criterion_type", "arguments"),
    [(MinExpectedCost, (0, 0.5)), (MinExpectedCost, (1, 1)), (RequiredRate, ("sensitivity", 90))],
)
def test_invalid_criterion_raises_value_error(criterion_type, arguments):
    with pytest.raises(ValueError, match="must"):
        criterion_type(*arguments)
