import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri, xlogy

from rocdesk.stats.roc.binormal import (
    BinormalFitFailure,
    compute_binormal_auc,
    compute_normal_deviates,
    fit_binormal_model,
)
from rocdesk.stats.roc.curve import rank_scores
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases


def rank_rating_counts(negatives, positives):
    """Return the ranking for the counts of each rating, lowest first."""
    scores = np.repeat(np.tile(np.arange(len(negatives), dtype=float), 2), negatives + positives)
    return rank_scores(np.arange(len(scores)) >= sum(negatives), scores)


@parametrize_reference_cases("binormal", method="ml")
def test_fit_matches_reference(case):
    fit = fit_binormal_model(case.load_rankings()[0])
    case.assert_matches({"a": fit.a, "b": fit.b, "auc": fit.auc.estimate, "auc_se": fit.auc.se})


@pytest.mark.parametrize(("size", "digits"), [(10, None), (60, 0)])
def test_fit_matches_general_optimizer_on_unmerged_categories(size, digits):
    truth, scores, _ = brute_force.simulate_study(size, size, digits)
    _, tp, fp = brute_force.compute_counts(truth, scores)

    def compute_loss(x):
        a = x[0]
        b = x[1]
        t = np.cumsum([x[2], *x[3:] ** 2])
        probabilities = [np.diff(ndtr(z), prepend=0, append=1) for z in (t, a + b * t)]
        return -xlogy(np.diff([fp, tp]), np.maximum(probabilities, 1e-300)).sum()

    optimum = minimize(compute_loss, [1, 1, -2, *np.full(len(tp) - 3, 0.4)], method="BFGS").x
    steps = 1e-4 * np.eye(len(optimum))

    def compute_second_derivative(u, v):
        return sum(i * j * compute_loss(optimum + i * u + j * v) for i in (1, -1) for j in (1, -1)) / 4e-8

    hessian = [[compute_second_derivative(u, v) for u in steps] for v in steps]
    fit = fit_binormal_model(rank_scores(truth, scores))
    assert (fit.a, fit.b) == approx(optimum[:2], abs=1e-4)
    assert (fit.a_se, fit.b_se) == approx(np.sqrt(np.diag(np.linalg.inv(hessian))[:2]), rel=1e-3)


def test_three_ratings_are_fitted_exactly():
    ranking = rank_rating_counts([50, 30, 20], [10, 20, 70])
    x = ndtri([0.2, 0.5])
    y = ndtri([0.7, 0.9])
    fit = fit_binormal_model(ranking)
    assert fit.a + fit.b * x == approx(y)
    assert compute_binormal_auc(ranking.curve) == fit.auc.estimate
    assert np.array(compute_normal_deviates(ranking.curve)) == approx(np.array([x, y]))


def test_large_study_recovers_its_parameters():
    rng = np.random.default_rng(0)
    truth = np.arange(100_000) < 30_000
    scores = np.exp(np.where(truth, rng.normal(3, 2, len(truth)), rng.normal(size=len(truth))))
    fit = fit_binormal_model(rank_scores(truth, scores))
    assert abs(fit.a - 1.5) < 4 * fit.a_se < 0.05
    assert abs(fit.b - 0.5) < 4 * fit.b_se < 0.03
    fpr, tpr = fit.compute_polyline()
    assert (fpr[0], tpr[0], fpr[-1], tpr[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(tpr, fpr) == approx(fit.auc.estimate, abs=1e-4)


@given(brute_force.draw_studies(min_class_size=4))
def test_fit_converges_if_it_exists_and_swapping_classes_inverts_it(study):
    truth, scores = study
    fit = fit_binormal_model(rank_scores(truth, scores))
    swapped = fit_binormal_model(rank_scores(~truth, -scores))
    if isinstance(fit, BinormalFitFailure):
        assert fit == swapped != BinormalFitFailure("not_converged")
        return
    assert (swapped.a, swapped.b, swapped.auc.se) == approx((fit.a / fit.b, 1 / fit.b, fit.auc.se), abs=1e-4)
    assert fit.auc.ci_low < fit.auc.estimate < fit.auc.ci_high
    assert (fit.auc.p_value < 0.05) == (not fit.auc.ci_low <= 0.5 <= fit.auc.ci_high)


@pytest.mark.parametrize(
    ("negatives", "positives", "reason"),
    [
        ([9], [9], "too_few_categories"),
        ([9, 2], [3, 9], "too_few_categories"),
        ([9, 2, 0, 0], [0, 0, 3, 9], "degenerate"),
        ([9, 2, 0], [1, 3, 9], "degenerate"),
        ([9, 4, 2, 1], [2, 0, 0, 9], "degenerate"),
        ([9, 4, 2, 1], [0, 5, 9, 0], "degenerate"),
    ],
)
def test_unfittable_data_give_a_failure_reason(negatives, positives, reason):
    assert fit_binormal_model(rank_rating_counts(negatives, positives)) == BinormalFitFailure(reason)


def test_curve_that_crosses_the_diagonal_has_a_hook():
    assert fit_binormal_model(rank_rating_counts([10, 40, 40, 10], [25, 10, 10, 55])).has_hook
    assert not fit_binormal_model(rank_rating_counts([33, 6, 6, 11, 2], [3, 2, 2, 11, 33])).has_hook
    assert not fit_binormal_model(rank_rating_counts([5, 6, 7], [5, 6, 7])).has_hook
