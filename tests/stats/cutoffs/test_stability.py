from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

from rocdesk.stats.cutoffs import stability
from rocdesk.stats.cutoffs.criteria import ClosestTopLeft, MinExpectedCost, RequiredRate, Youden, find_optimal_points
from rocdesk.stats.cutoffs.stability import compute_cutoff_stability
from rocdesk.stats.roc.curve import build_roc_curve, rank_scores
from tests.support import brute_force

CRITERIA = [
    Youden(),
    ClosestTopLeft(),
    MinExpectedCost(1, 0.2),
    RequiredRate("specificity", 0.8),
    RequiredRate("sensitivity", 0.9),
]


def run_naive_bootstrap(truth, scores, criterion, resamples, weights):
    """Return the probability of each point of the observed curve, and the out-of-bag sensitivity and specificity."""
    probabilities = Counter()
    correct_weights = np.zeros(len(truth))
    out_of_bag_weights = np.zeros(len(truth))
    values = np.unique(scores)
    for rows, weight in zip(resamples, weights / weights.sum(), strict=True):
        curve = build_roc_curve(truth[rows], scores[rows])
        optima = find_optimal_points(curve, criterion)
        out_of_bag_mask = np.bincount(rows, minlength=len(truth)) == 0
        out_of_bag_weights += weight * out_of_bag_mask
        for point in optima:
            cutoff = curve.cutoffs[point - 1] if point else np.inf
            probabilities[np.count_nonzero(values >= cutoff)] += weight / len(optima)
            correct_weights += weight * out_of_bag_mask * ((scores >= cutoff) == truth) / len(optima)
    return probabilities, *(correct_weights[group].sum() / out_of_bag_weights[group].sum() for group in (truth, ~truth))


@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
@pytest.mark.parametrize("scores", [[5, 4, 4, 3.5, 6, 3, 1], [7, 6, 3, 2, 5, 3, 1]])
def test_matches_exhaustive_bootstrap(criterion, scores):
    truth = np.arange(7) < 4
    scores = np.array(scores, float)
    all_resamples = np.array(list(product(*[range(4)] * 4, *[range(4, 7)] * 3)))
    distinct_resamples, weights = np.unique(np.sort(all_resamples), axis=0, return_counts=True)
    probabilities, sensitivity, specificity = run_naive_bootstrap(truth, scores, criterion, distinct_resamples, weights)
    result = compute_cutoff_stability(rank_scores(truth, scores), criterion, replicates=100_000)
    assert set(result.points) <= set(probabilities)
    assert {point: np.mean(result.points == point) for point in probabilities} == approx(probabilities, abs=0.006)
    assert (result.sensitivity, result.specificity) == approx((sensitivity, specificity), abs=0.006)


@pytest.mark.parametrize("criterion", [Youden(), RequiredRate("sensitivity", 0.9)], ids=repr)
@pytest.mark.parametrize(("size", "digits"), [(60, None), (60, 1), (3000, 2)])
def test_matches_naive_bootstrap(criterion, size, digits):
    truth, scores, _ = brute_force.simulate_study(size, size + 20, digits, shift=1.5)
    rows = brute_force.draw_resample_indices(truth, 1200)
    probabilities, sensitivity, specificity = run_naive_bootstrap(truth, scores, criterion, rows, np.ones(1200))
    result = compute_cutoff_stability(rank_scores(truth, scores), criterion, replicates=4000)
    points = sorted(probabilities)
    quantiles = np.searchsorted(np.cumsum([probabilities[point] for point in points]), np.arange(0.5, 1200) / 1200)
    brute_force.assert_same_distribution(result.points, np.array(points)[quantiles])
    assert (result.sensitivity, result.specificity) == approx((sensitivity, specificity), abs=0.12 / size**0.5)


@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_pruning_candidates_preserves_the_distribution(criterion, monkeypatch):
    ranking = rank_scores(*brute_force.simulate_study(20_000, 20_000, digits=2, shift=1.5)[:2])
    curve = ranking.curve
    assert len(stability._select_candidate_points(curve, criterion)) < len(curve.corners)
    pruned = compute_cutoff_stability(ranking, criterion, replicates=8000)
    monkeypatch.setattr(stability, "_select_candidate_points", lambda curve, criterion: np.arange(len(curve.tp)))
    unpruned = compute_cutoff_stability(ranking, criterion, replicates=8000, rng=1)
    brute_force.assert_same_distribution(pruned.points, unpruned.points)
    assert (pruned.sensitivity, pruned.specificity) == approx((unpruned.sensitivity, unpruned.specificity), abs=0.002)


def test_bounds_are_percentiles_of_the_cutoff():
    ranking = rank_scores(*brute_force.simulate_study(200, 200)[:2])
    curve = ranking.curve
    result = compute_cutoff_stability(ranking, Youden(), level=0.9, replicates=999)
    cutoffs = np.sort(curve.cutoffs[result.points - 1])
    assert (curve.cutoffs[result.low_point - 1], curve.cutoffs[result.high_point - 1]) == (cutoffs[49], cutoffs[949])


@given(brute_force.draw_studies())
def test_interval_has_positive_width_or_an_undefined_reason(study):
    result = compute_cutoff_stability(rank_scores(*study), Youden(), replicates=100)
    assert result.low_point is result.high_point is None if result.undefined else result.low_point > result.high_point
    if result.undefined != "group_of_one":
        assert 0 <= result.sensitivity <= 1
        assert 0 <= result.specificity <= 1


def test_binary_score_has_one_cutoff_and_no_optimism():
    truth = np.arange(200) < 100
    scores = np.repeat([1.0, 0, 1, 0], [80, 20, 10, 90])
    result = compute_cutoff_stability(rank_scores(truth, scores), Youden())
    assert (result.low_point, result.undefined) == (None, "no_variance")
    assert (result.sensitivity, result.specificity) == approx((0.8, 0.9), abs=0.003)
