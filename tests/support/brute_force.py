"""Naive implementations of each statistic, independent of `rocdesk.stats`, and generators of test data."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from rocdesk.stats.cutoffs.criteria import ClosestTopLeft, MinExpectedCost, RequiredRate, Youden

SCORES = st.one_of(
    st.integers(-3, 3).map(float),
    st.sampled_from([-np.inf, np.inf, 0.1 + 0.2, 0.3, -0.0, 1e300]),
    st.floats(-5, 5),
)


@st.composite
def draw_studies(draw, test_count=1, min_class_size=1):
    """Draw the truth and each test's scores, with many ties, near ties and infinities."""
    n_positive = draw(st.integers(min_class_size, 12))
    n_negative = draw(st.integers(min_class_size, 12))
    truth = np.array(draw(st.permutations([True] * n_positive + [False] * n_negative)))
    score_strategies = st.sampled_from([SCORES, st.integers(0, 4).map(float)])
    size = n_positive + n_negative
    columns = [draw(st.lists(draw(score_strategies), min_size=size, max_size=size)) for _ in range(test_count)]
    return truth, *map(np.array, columns)


def simulate_study(n_positive, n_negative, digits=None, shift=1.0, seed=0):
    """Return the truth and two correlated tests, rounded to `digits` to make ties."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(n_positive + n_negative) < n_positive)
    first = rng.normal(size=n_positive + n_negative) + shift * truth
    second = first + rng.normal(size=n_positive + n_negative)
    return (truth, first, second) if digits is None else (truth, first.round(digits), second.round(digits))


def compute_pair_scores(truth, scores):
    """Return 1, 0.5 or 0 for each pair, with shape (positives, negatives)."""
    positives = scores[truth][:, None]
    negatives = scores[~truth]
    return (positives > negatives) + (positives == negatives) / 2


def compute_delong_covariance(truth, tests):
    pair_scores = np.array([compute_pair_scores(truth, scores) for scores in tests])
    return np.cov(pair_scores.mean(axis=2)) / truth.sum() + np.cov(pair_scores.mean(axis=1)) / (~truth).sum()


def compute_counts(truth, scores):
    """Return the cut-offs in descending order, and tp and fp at every point from point 0."""
    cutoffs = np.unique(scores)[::-1]
    predictions = scores >= cutoffs[:, None]
    return cutoffs, np.append(0, predictions[:, truth].sum(axis=1)), np.append(0, predictions[:, ~truth].sum(axis=1))


def build_polyline(truth, scores):
    """Return the specificities and sensitivities."""
    _, tp, fp = compute_counts(truth, scores)
    return (fp[-1] - fp) / fp[-1], tp / tp[-1]


def find_exact_optima(truth, scores, criterion):
    """Return the optimal points by exhaustive search, in exact fractions."""
    _, tp, fp = compute_counts(truth, scores)
    n_positive = int(tp[-1])
    n_negative = int(fp[-1])
    objectives = []
    for tp_count, fp_count in zip(tp.tolist(), fp.tolist(), strict=True):
        sensitivity = Fraction(tp_count, n_positive)
        specificity = Fraction(n_negative - fp_count, n_negative)
        objectives.append(_compute_objective(criterion, sensitivity, specificity))
    max_objective = max(objectives)
    return tuple(point for point, objective in enumerate(objectives) if objective == max_objective)


def _compute_objective(criterion, sensitivity, specificity):
    match criterion:
        case Youden():
            return sensitivity + specificity
        case ClosestTopLeft():
            return -((1 - sensitivity) ** 2) - (1 - specificity) ** 2
        case MinExpectedCost(cost_ratio, prevalence):
            cost = Fraction(str(cost_ratio))
            exact_prevalence = Fraction(str(prevalence))
            return -cost * exact_prevalence * (1 - sensitivity) - (1 - exact_prevalence) * (1 - specificity)
        case RequiredRate("specificity", value):
            return specificity >= Fraction(str(value)), sensitivity, specificity
        case RequiredRate("sensitivity", value):
            return sensitivity >= Fraction(str(value)), specificity, sensitivity


def compute_clipped_area(truth, scores, axis_range):
    """Clip the polygon under the curve to `axis_range`, and apply the shoelace formula."""
    points = np.column_stack(build_polyline(truth, scores))
    polygon = [*(points if axis_range.axis == "specificity" else points[:, ::-1]), np.zeros(2)]
    for bound, sign in ((axis_range.low, 1), (axis_range.high, -1)):
        clipped_polygon = []
        for start, end in pairwise([*polygon, *polygon[:1]]):
            is_inside = [sign * (point[0] - bound) >= 0 for point in (start, end)]
            if is_inside[0]:
                clipped_polygon.append(start)
            if is_inside[0] != is_inside[1]:
                clipped_polygon.append(start + (end - start) * (bound - start[0]) / (end[0] - start[0]))
        polygon = clipped_polygon
    x, y = np.array(polygon).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def interpolate_polyline(x, y, value):
    """Return the maximum of `y` on the polyline where `x` equals `value`."""
    match_mask = np.isclose(x, value, rtol=0, atol=1e-12)
    if match_mask.any():
        return y[match_mask].max()
    (i,) = np.flatnonzero((x[:-1] - value) * (x[1:] - value) < 0)
    return y[i] + (y[i + 1] - y[i]) * (value - x[i]) / (x[i + 1] - x[i])


def draw_resample_indices(truth, replicates, seed=1):
    """Return the row indices of each resample, drawn with replacement within each class."""
    rng = np.random.default_rng(seed)
    groups = np.flatnonzero(truth), np.flatnonzero(~truth)
    return np.hstack([rng.choice(rows, (replicates, len(rows))) for rows in groups])


def assert_same_distribution(first, second):
    first = np.round(first, 10)
    second = np.round(second, 10)
    assert ks_2samp(first, second, method="asymp").pvalue > 1e-3
    # The Kolmogorov-Smirnov test has little power against a difference in variance.
    squares = [(values - values.mean()) ** 2 for values in (first, second)]
    se = np.sqrt(sum(values.var() / len(values) for values in squares))
    assert abs(squares[0].mean() - squares[1].mean()) <= 4 * se + 1e-20
