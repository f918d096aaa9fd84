import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from rocdesk.stats.roc.band import (
    _sample_sensitivity,
    compute_confidence_band,
    estimate_fixed_point,
    interpolate_sensitivity,
)
from rocdesk.stats.roc.curve import build_roc_curve, rank_scores
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases

GRID = np.linspace(0, 1, 22)


@given(brute_force.draw_studies())
def test_sensitivity_is_interpolated_linearly(study):
    grid = np.append(GRID, [0.7, 0.8, 0.9])
    expected = [brute_force.interpolate_polyline(*brute_force.build_polyline(*study), value) for value in grid]
    assert interpolate_sensitivity(build_roc_curve(*study), grid) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("digits", [None, 0])
def test_sampled_sensitivity_matches_naive_bootstrap(digits):
    truth, scores, _ = brute_force.simulate_study(25, 30, digits)
    curve = build_roc_curve(truth, scores)
    rng = np.random.default_rng(0)
    polylines = [
        brute_force.build_polyline(truth[rows], scores[rows]) for rows in brute_force.draw_resample_indices(truth, 3000)
    ]
    for value in (1, 0.9, 0.55, 0.02):
        expected = [brute_force.interpolate_polyline(*polyline, value) for polyline in polylines]
        brute_force.assert_same_distribution(_sample_sensitivity(curve, value, 20_000, rng), expected)


@pytest.mark.parametrize("digits", [None, 0])
def test_band_percentiles_match_naive_bootstrap(digits):
    truth, scores, _ = brute_force.simulate_study(25, 30, digits)
    grid = np.linspace(0, 1, 31)
    ranking = rank_scores(truth, scores)
    band = compute_confidence_band(ranking, grid, level=0.5, replicates=20_000, ci="percentile")
    polylines = [
        brute_force.build_polyline(truth[rows], scores[rows]) for rows in brute_force.draw_resample_indices(truth, 2000)
    ]
    for index in (15, 21, 27):
        sensitivities = [brute_force.interpolate_polyline(*polyline, grid[index]) for polyline in polylines]
        for bound, quantile in ((band.low[index], 0.25), (band.high[index], 0.75)):
            assert (
                np.quantile(sensitivities, quantile - 0.03) - 1e-7
                <= bound
                <= np.quantile(sensitivities, quantile + 0.03) + 1e-7
            )


@pytest.mark.parametrize("replicates", [2, 200])
@given(brute_force.draw_studies())
def test_band_has_positive_width_everywhere(replicates, study):
    band = compute_confidence_band(rank_scores(*study), GRID[::3], replicates=replicates)
    assert ((band.low >= 0) & (band.low < band.high) & (band.high <= 1)).all()


def test_band_with_few_replicates_contains_the_curve():
    band = compute_confidence_band(rank_scores(*brute_force.simulate_study(200, 200)[:2]), GRID[5:-5], replicates=5)
    assert ((band.low < band.sensitivity) & (band.sensitivity < band.high)).all()


@parametrize_reference_cases("bootstrap_ci", statistic="fixed_point")
def test_fixed_point_interval_matches_reference(case):
    settings = {name: case.settings[name] for name in ("axis", "value", "level", "replicates")}
    case.assert_matches(vars(estimate_fixed_point(case.load_rankings()[0], ci="percentile", **settings)))


@given(brute_force.draw_studies(min_class_size=2), st.sampled_from([0, 0.35, 0.8, 1]))
def test_specificity_at_fixed_sensitivity_matches_brute_force(study, value):
    result = estimate_fixed_point(rank_scores(*study), "sensitivity", value, replicates=100)
    assert result.estimate == approx(brute_force.interpolate_polyline(*brute_force.build_polyline(*study)[::-1], value))
    assert result.ci_low < result.ci_high


def test_fixed_point_at_the_boundary_has_wilson_interval():
    result = estimate_fixed_point(
        rank_scores(np.arange(30) >= 20, np.arange(30.0)), "specificity", 0.9, ci="percentile"
    )
    assert (result.estimate, result.ci_low, result.ci_high) == approx((1, 10 / (10 + 1.959964**2), 1))
    assert result.method == "bootstrap-wilson"


def test_fixed_point_has_no_interval_for_a_class_of_one():
    result = estimate_fixed_point(rank_scores(np.arange(5) != 2, np.arange(5.0)), "specificity", 0.9)
    assert (result.estimate, result.ci_low, result.undefined) == (0.5, None, "group_of_one")
