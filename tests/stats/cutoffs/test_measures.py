import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.special import xlogy
from scipy.stats import binomtest, norm

from rocdesk.stats.cutoffs.measures import (
    ConfusionMatrix,
    compute_accuracy_measures,
    compute_confusion_matrix,
    compute_grey_zone,
    estimate_predictive_values,
    estimate_proportion,
)
from rocdesk.stats.roc.curve import rank_scores
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases

CELL_COUNTS = st.sampled_from([0, 0, 1, 2, 7, 10**6])
CONFUSION_MATRICES = st.builds(ConfusionMatrix, CELL_COUNTS, CELL_COUNTS, CELL_COUNTS, CELL_COUNTS).filter(
    lambda matrix: matrix.n_positive and matrix.n_negative
)
CRITICAL_Z = norm.isf(0.025)


@parametrize_reference_cases("cutoff_table")
def test_measures_match_reference(case):
    (ranking,) = case.load_rankings()
    matrix = compute_confusion_matrix(ranking, ranking.curve.find_point(case.signs[0] * case.settings["threshold"]))
    actual = dict(vars(matrix))
    for ci in ("wilson", "exact"):
        for name, measure in vars(
            compute_accuracy_measures(matrix, level=case.settings["level"], ci=ci, ratio_ci="log")
        ).items():
            name = name.replace("odds_ratio", "dor")
            actual[name] = None if measure.estimate == math.inf else measure.estimate
            prefix = name if measure.method == "log" else f"{name}_{ci}"
            actual[f"{prefix}_low"] = measure.ci_low
            actual[f"{prefix}_high"] = measure.ci_high
    case.assert_matches(actual)


@given(brute_force.draw_studies(), brute_force.SCORES)
def test_confusion_matrix_matches_direct_counts_at_any_threshold(study, threshold):
    truth, scores = study
    ranking = rank_scores(truth, scores)
    predictions = scores >= threshold
    expected = [np.sum(row & column) for row in (predictions, ~predictions) for column in (truth, ~truth)]
    assert compute_confusion_matrix(ranking, ranking.curve.find_point(threshold)) == ConfusionMatrix(*expected)


@pytest.mark.parametrize("ci", ["wilson", "exact"])
@pytest.mark.parametrize(("count", "total"), [(0, 1), (1, 1), (0, 20), (3, 20), (20, 20), (999, 1000)])
def test_proportions_agree_with_scipy(count, total, ci):
    result = estimate_proportion(count, total, 0.9, ci)
    assert (result.ci_low, result.ci_high) == approx(tuple(binomtest(count, total).proportion_ci(0.9, ci)))


@given(CONFUSION_MATRICES, st.sampled_from([1e-4, 0.3, 0.9]))
def test_every_measure_has_an_enclosing_interval_or_an_undefined_reason(matrix, prevalence):
    for measure in (*vars(compute_accuracy_measures(matrix)).values(), *estimate_predictive_values(matrix, prevalence)):
        if measure.undefined:
            assert measure.ci_low is measure.ci_high is None
            assert measure.estimate is None or measure.estimate >= 0
        else:
            assert 0 <= measure.ci_low <= measure.estimate <= measure.ci_high
            assert math.isinf(measure.ci_high) == math.isinf(measure.estimate)
            assert measure.ci_low < measure.ci_high


@pytest.mark.parametrize(
    ("cells", "name", "estimate", "reason"),
    [
        ((5, 0, 3, 9), "lr_positive", math.inf, "no_negatives"),
        ((5, 0, 3, 9), "odds_ratio", math.inf, "empty_cell"),
        ((5, 2, 0, 9), "lr_negative", 0, "no_positives"),
        ((0, 2, 3, 9), "odds_ratio", 0, "empty_cell"),
        ((0, 0, 3, 9), "ppv", None, "nobody"),
        ((0, 0, 3, 9), "lr_positive", None, "nobody"),
        ((0, 0, 3, 9), "lr_negative", 1, "everybody"),
        ((0, 0, 3, 9), "odds_ratio", None, "empty_cell"),
    ],
)
def test_empty_cell_gives_an_undefined_reason(cells, name, estimate, reason):
    measure = getattr(compute_accuracy_measures(ConfusionMatrix(*cells), ratio_ci="log"), name)
    assert (measure.estimate, measure.undefined) == (estimate, reason)


def compute_score_statistic(counts, sizes, constrain, max_proportion):
    """Return the chi-square against the constrained MLE; `constrain` maps the second proportion to the first."""
    observed = np.array([counts, np.subtract(sizes, counts)])

    def compute_expected(second):
        proportions = np.array([constrain(second), second])
        return np.array([proportions, 1 - proportions]) * sizes

    mle = minimize_scalar(
        lambda p: -xlogy(observed, compute_expected(p)).sum(), bounds=(0, max_proportion), options={"xatol": 1e-12}
    ).x
    return ((observed - compute_expected(mle)) ** 2 / compute_expected(mle)).sum() * (sum(sizes) - 1) / sum(sizes)


@given(
    st.builds(ConfusionMatrix, *[st.sampled_from([0, 0, 1, 2, 7, 60])] * 4).filter(
        lambda matrix: matrix.n_positive and matrix.n_negative
    )
)
def test_empty_cell_bound_inverts_the_score_test(matrix):
    accuracy = compute_accuracy_measures(matrix)
    sizes = (matrix.n_positive, matrix.n_negative)
    for measure, counts in (
        (accuracy.lr_positive, (matrix.tp, matrix.fp)),
        (accuracy.lr_negative, (matrix.fn, matrix.tn)),
        (accuracy.odds_ratio, (matrix.tp, matrix.fp)),
    ):
        assert (measure.method == "score") == (measure.estimate in (0, math.inf))
        if measure.method == "score":
            ratio = measure.ci_low or measure.ci_high
            if measure is accuracy.odds_ratio:
                statistic = compute_score_statistic(
                    counts, sizes, lambda p, ratio=ratio: ratio * p / (1 - p + ratio * p), 1
                )
            else:
                statistic = compute_score_statistic(counts, sizes, lambda p, ratio=ratio: ratio * p, min(1, 1 / ratio))
            assert statistic == approx(CRITICAL_Z**2, rel=1e-4)


def compute_mercaldo_intervals(se, sp, m, n, p):
    """Return the PPV and the NPV with their bounds, in the paper's notation."""
    ppv = se * p / (se * p + (1 - sp) * (1 - p))
    npv = sp * (1 - p) / ((1 - se) * p + sp * (1 - p))
    variances = (1 - se) / se / m + sp / (1 - sp) / n, se / (1 - se) / m + (1 - sp) / sp / n
    return [
        [1 / (1 + (1 - value) / value * math.exp(sign * CRITICAL_Z * math.sqrt(variance))) for sign in (0, 1, -1)]
        for value, variance in zip((ppv, npv), variances, strict=True)
    ]


def test_predictive_values_match_mercaldo():
    results = estimate_predictive_values(ConfusionMatrix(26, 14, 15, 58), 0.03)
    for result, expected in zip(results, compute_mercaldo_intervals(26 / 41, 58 / 72, 41, 72, 0.03), strict=True):
        assert [result.estimate, result.ci_low, result.ci_high] == approx(expected)


def test_predictive_values_use_adjusted_logit_at_the_boundary():
    m = 41 + CRITICAL_Z**2
    n = 72 + CRITICAL_Z**2
    expected_values = compute_mercaldo_intervals((41 + CRITICAL_Z**2 / 2) / m, (72 + CRITICAL_Z**2 / 2) / n, m, n, 0.03)
    for result, expected in zip(
        estimate_predictive_values(ConfusionMatrix(41, 0, 0, 72), 0.03), expected_values, strict=True
    ):
        assert (result.estimate, result.ci_low, result.ci_high) == approx((1, expected[1], 1))
        assert result.method == "adjusted-logit"


def test_grey_zone_counts_and_likelihood_ratio():
    ratings = np.repeat([1.0, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
    ranking = rank_scores(np.arange(109) >= 58, ratings)
    zones = compute_grey_zone(ranking, ranking.curve.find_point(5), ranking.curve.find_point(2))
    assert [(zone.positive_count, zone.negative_count) for zone in vars(zones).values()] == [(33, 2), (15, 23), (3, 33)]
    ratio = (15 / 51) / (23 / 58)
    factor = math.exp(CRITICAL_Z * math.sqrt(1 / 15 - 1 / 51 + 1 / 23 - 1 / 58))
    grey = zones.grey.likelihood_ratio
    assert (grey.estimate, grey.ci_low, grey.ci_high) == approx((ratio, ratio / factor, ratio * factor))
    assert compute_grey_zone(ranking, 2, 2).grey.likelihood_ratio.undefined == "nobody"
    with pytest.raises(ValueError, match="at least as strict"):
        compute_grey_zone(ranking, 3, 2)


def test_default_measures_do_not_import_scipy():
    script = f"""
import sys
from rocdesk.stats.cutoffs.measures import *
matrix = {ConfusionMatrix.__name__}(5, 0, 3, 9)
{compute_accuracy_measures.__name__}(matrix)
{estimate_predictive_values.__name__}(matrix, 0.1)
sys.exit("scipy" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], check=True)
