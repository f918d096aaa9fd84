import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.special import xlogy
from scipy.stats import binomtest, norm

from rocdesk.stats.cutoffs.mcnemar import compare_cutoffs, compare_paired_proportions
from rocdesk.stats.roc.curve import rank_scores
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases

COUNTS = st.integers(0, 15)


@parametrize_reference_cases("mcnemar")
def test_comparison_matches_reference(case):
    first, second = case.load_rankings()
    thresholds = np.multiply(case.signs, case.settings["thresholds"])
    points = first.curve.find_point(thresholds[0]), second.curve.find_point(thresholds[1])
    actual = {}
    comparison = compare_cutoffs(first, points[0], second, points[1], level=case.settings["level"])
    for name, proportions in vars(comparison).items():
        actual |= {
            f"{name}_only_1": proportions.first_only_count,
            f"{name}_only_2": proportions.second_only_count,
            f"{name}_difference": proportions.difference.estimate,
            f"{name}_chi2": proportions.difference.statistic**2,
            f"{name}_p": proportions.difference.p_value,
            f"{name}_p_exact": proportions.exact_p_value,
            f"{name}_tango_low": proportions.difference.ci_low,
            f"{name}_tango_high": proportions.difference.ci_high,
        }
    case.assert_matches(actual, ignored_suffixes=("continuity", "wald_low", "wald_high"))


@given(brute_force.draw_studies(test_count=2), brute_force.SCORES, brute_force.SCORES)
def test_discordant_patients_are_counted(study, first_cutoff, second_cutoff):
    truth, first, second = study
    first_ranking = rank_scores(truth, first)
    second_ranking = rank_scores(truth, second)
    result = compare_cutoffs(
        first_ranking,
        first_ranking.curve.find_point(first_cutoff),
        second_ranking,
        second_ranking.curve.find_point(second_cutoff),
    )
    differences = ((first >= first_cutoff) == truth).astype(int) - ((second >= second_cutoff) == truth)
    for proportions, group in ((result.sensitivity, differences[truth]), (result.specificity, differences[~truth])):
        assert (proportions.first_only_count, proportions.second_only_count) == (np.sum(group > 0), np.sum(group < 0))
        assert proportions.difference.estimate == approx(group.mean())


@pytest.mark.parametrize(("b", "c", "n"), [(7, 2, 30), (0, 5, 12), (0, 0, 20), (4, 6, 10)])
def test_tango_bounds_match_numerical_constrained_maximum(b, c, n):
    result = compare_paired_proportions(b, c, n, 0.9).difference
    for d, sign in ((result.ci_low, 1), (result.ci_high, -1)):
        q = minimize_scalar(
            lambda q, d=d: -xlogy([b, c, n - b - c], [q + d, q, 1 - 2 * q - d]).sum(),
            bounds=(max(0, -d), (1 - d) / 2),
            options={"xatol": 1e-12},
        ).x
        assert (b - c - n * d) / np.sqrt(n * (2 * q + d * (1 - d))) == approx(sign * norm.isf(0.05))


@given(COUNTS, COUNTS, COUNTS, st.floats(0.5, 0.99))
def test_interval_has_positive_width_and_agrees_with_p_value(b, c, concordant, level):
    proportions = compare_paired_proportions(b, c, max(1, b + c + concordant), level)
    result = proportions.difference
    assert -1 <= result.ci_low <= result.estimate <= result.ci_high <= 1
    assert result.ci_low < result.ci_high
    assert (result.p_value < 1 - level) == (not result.ci_low <= 0 <= result.ci_high)
    assert proportions.exact_p_value == approx(binomtest(b, b + c).pvalue if b + c else 1)
