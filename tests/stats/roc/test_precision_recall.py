import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import t

from rocdesk.stats.roc.curve import rank_scores
from rocdesk.stats.roc.precision_recall import build_precision_recall_curve, estimate_average_precision
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases


@parametrize_reference_cases("average_precision")
def test_average_precision_matches_reference(case):
    (ranking,) = case.load_rankings()
    case.assert_matches(
        {
            "average_precision": estimate_average_precision(ranking).estimate,
            "prevalence": build_precision_recall_curve(ranking.curve).prevalence,
        }
    )


@given(brute_force.draw_studies())
def test_average_precision_equals_the_plotted_area(study):
    truth, scores = study
    expected = np.mean([truth[scores >= score].mean() for score in scores[truth]])
    ranking = rank_scores(truth, scores)
    result = estimate_average_precision(ranking)
    recall, precision = build_precision_recall_curve(ranking.curve).downsample()
    assert result.estimate == approx(expected)
    assert np.trapezoid(precision, recall) == approx(expected)
    assert 0 <= result.ci_low < result.estimate <= result.ci_high <= 1


@pytest.mark.parametrize("digits", [None, 0])
def test_interval_matches_numerical_influence_function(digits):
    truth, scores = brute_force.simulate_study(40, 100, digits)[:2]
    predictions = scores[None, :] >= scores[:, None]

    def compute_weighted_precision(weights):
        return np.average((predictions @ (weights * truth) / (predictions @ weights))[truth], weights=weights[truth])

    influence = np.array(
        [
            (compute_weighted_precision(1 + step) - compute_weighted_precision(1 - step)) / 2e-5
            for step in 1e-5 * np.eye(140)
        ]
    )
    se = np.sqrt(sum(group.sum() * influence[group].var(ddof=1) for group in (truth, ~truth)))
    result = estimate_average_precision(rank_scores(truth, scores))
    logit_se = se / (result.estimate * (1 - result.estimate))
    assert (result.ci_low, result.ci_high) == approx(expit(t.interval(0.95, 39, logit(result.estimate), logit_se)))


def test_nearly_perfect_ranking_uses_wilson_interval():
    truth = np.array([1] * 29 + [0, 1] + [0] * 29, bool)
    result = estimate_average_precision(rank_scores(truth, -np.arange(60.0)))
    assert result.method == "wilson"
    assert result.ci_low > 0.8


def test_downsampling_keeps_end_points_and_area():
    ranking = rank_scores(*brute_force.simulate_study(5000, 45_000)[:2])
    recall, precision = build_precision_recall_curve(ranking.curve).downsample(500)
    assert len(recall) <= 1000
    assert (recall[0], recall[-1], precision[-1]) == (0, 1, 0.1)
    assert np.trapezoid(precision, recall) == approx(estimate_average_precision(ranking).estimate, abs=1e-3)
