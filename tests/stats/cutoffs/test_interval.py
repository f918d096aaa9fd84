import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, norm

from rocdesk.stats.cutoffs.criteria import ClosestTopLeft, MinExpectedCost, RequiredRate, Youden, find_optimal_points
from rocdesk.stats.cutoffs.interval import apply_cutoff_score_interval
from rocdesk.stats.cutoffs.stability import compute_cutoff_stability
from rocdesk.stats.roc.curve import build_roc_curve, rank_scores
from tests.support import brute_force
from tests.support.projects import build_test_project, compute_records, set_direction, set_options

CRITERIA = [
    Youden(),
    ClosestTopLeft(),
    MinExpectedCost(3, 0.1),
    RequiredRate("specificity", 0.9),
    RequiredRate("sensitivity", 1),
]
SEPARATED_STUDY = np.arange(110) < 10, np.concatenate((np.arange(200.0, 210), np.arange(100)))


def compute_interval(truth, scores, criterion):
    ranking = rank_scores(truth, scores)
    stability = compute_cutoff_stability(ranking, criterion, replicates=100)
    result = apply_cutoff_score_interval(stability, ranking, criterion, 0.95)
    cutoffs = np.append(np.inf, ranking.curve.cutoffs)
    return None if result.undefined else tuple(cutoffs[[result.low_point, result.high_point]])


@given(brute_force.draw_studies(min_class_size=2), st.sampled_from(CRITERIA))
def test_interval_has_positive_width_and_contains_every_optimum(study, criterion):
    curve = build_roc_curve(*study)
    optimal_cutoff = np.append(np.inf, curve.cutoffs)[list(find_optimal_points(curve, criterion))]
    interval = compute_interval(*study, criterion)
    low, high = interval or (optimal_cutoff[0], optimal_cutoff[0])
    assert low <= optimal_cutoff.min() <= optimal_cutoff.max() <= high
    assert interval is None or low < high


def test_interval_extends_past_separated_classes():
    # At an equally good cut-off, 1 in 11 of the patients between would be positive. By hand, 0 of 17 gives
    # z = 1.30 + 0.13 for skewness, and 0 of 18 gives 1.34 + 0.13, just above 1.47. The bound is the next score.
    assert compute_interval(*SEPARATED_STUDY, Youden())[0] == 82


@pytest.mark.parametrize(
    ("criterion", "slope"), [(Youden(), 1), (MinExpectedCost(3, 0.1), 3), (MinExpectedCost(4, 0.5), 0.25)]
)
@pytest.mark.parametrize("sizes", [(15, 70), (60, 25)])
def test_interval_inverts_the_binomial_score_test(criterion, slope, sizes):
    truth, scores = brute_force.simulate_study(*sizes)[:2]
    cutoffs = np.append(np.inf, np.sort(scores)[::-1])
    critical_value = 0.75 * norm.isf(0.025)
    null_probability = slope * sizes[0] / (slope * sizes[0] + sizes[1])
    accepted_points = []
    for optimal_cutoff in cutoffs[list(find_optimal_points(build_roc_curve(truth, scores), criterion))]:
        for index, cutoff in enumerate(cutoffs):
            discordant_truth = truth[(scores >= optimal_cutoff) != (scores >= cutoff)]
            if not len(discordant_truth):
                accepted_points.append(index)
                continue
            mean, variance, skewness = binom.stats(len(discordant_truth), null_probability, moments="mvs")
            z = (discordant_truth.sum() - mean) / np.sqrt(variance) - skewness * (
                critical_value * critical_value - 1
            ) / 6
            if (z if cutoff > optimal_cutoff else -z) <= critical_value:
                accepted_points.append(index)
    assert compute_interval(truth, scores, criterion) == (
        cutoffs[min(max(accepted_points) + 1, len(scores))],
        cutoffs[min(accepted_points)],
    )


@pytest.mark.parametrize("axis", ["specificity", "sensitivity"])
def test_required_rate_bounds_are_order_statistics(axis):
    truth, scores = brute_force.simulate_study(200, 200)[:2]
    intervals = [binomtest(count, 200).proportion_ci(method="wilson") for count in range(201)]
    counts = [count for count, (low, high) in enumerate(intervals) if low <= 0.8 <= high]
    low, high = compute_interval(truth, scores, RequiredRate(axis, 0.8))
    if axis == "sensitivity":
        assert [np.sum(scores[truth] >= high), np.sum(scores[truth] > low)] == [counts[0], counts[-1] + 1]
    else:
        assert [np.sum(scores[~truth] <= low), np.sum(scores[~truth] < high)] == [counts[0], counts[-1] + 1]


def test_high_specificity_with_few_negatives_has_no_upper_bound():
    assert compute_interval(*brute_force.simulate_study(50, 10)[:2], RequiredRate("specificity", 0.9))[1] == np.inf


def test_dominant_ordinal_cutoff_has_no_interval():
    truth = np.arange(200) < 100
    scores = np.repeat([2.0, 1, 0, 2, 1, 0], [80, 10, 10, 5, 45, 50])
    assert compute_interval(truth, scores, Youden()) is None


def test_percentile_option_selects_the_percentile_interval():
    project = set_options(build_test_project(SEPARATED_STUDY[0], a=SEPARATED_STUDY[1]), "cutoff")
    percentile_project = set_options(project, "inference", resampled_ci="percentile")
    rows = [compute_records(variant, "cutoff")[0] for variant in (project, percentile_project)]
    assert [(row["ci_low"], row["method"]) for row in rows] == [(82, "score"), (200, "percentile")]


@pytest.mark.parametrize("sign", [1, -1])
def test_one_infinite_bound_leaves_the_other_finite(sign):
    truth, scores = brute_force.simulate_study(50, 10)[:2]
    project = set_options(
        build_test_project(truth, a=sign * scores), "cutoff", criterion="specificity", specificity=0.9
    )
    row = compute_records(set_direction(project, "a", is_reversed=sign < 0), "cutoff")[0]
    low, high = sorted(sign * row[bound] for bound in ("ci_low", "ci_high"))
    assert low < sign * row["estimate"] < high == np.inf
