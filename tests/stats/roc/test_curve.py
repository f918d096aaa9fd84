import numpy as np
import pytest
from hypothesis import given

from rocdesk.stats.roc.curve import build_roc_curve, rank_scores, rank_scores_lazily
from tests.support import brute_force
from tests.support.reference import parametrize_reference_cases


@parametrize_reference_cases("curve")
def test_curve_matches_reference(case):
    curve = case.load_curve()
    ascending = slice(None, None, case.signs[0] * -1)
    tp = curve.tp[1:][ascending]
    fp = curve.fp[1:][ascending]
    case.assert_matches(
        {
            "thresholds": case.signs[0] * curve.cutoffs[ascending],
            "tp": tp,
            "fp": fp,
            "sensitivities": tp / curve.n_positive,
            "specificities": 1 - fp / curve.n_negative,
        }
    )


def assert_counts(curve, truth, scores):
    for actual, expected in zip(
        (curve.cutoffs, curve.tp, curve.fp), brute_force.compute_counts(truth, scores), strict=True
    ):
        np.testing.assert_array_equal(actual, expected)


@given(brute_force.draw_studies())
def test_counts_match_brute_force(study):
    truth, scores = study
    assert_counts(build_roc_curve(truth, scores), truth, scores)
    assert_counts(rank_scores(truth, scores).curve, truth, scores)
    assert_counts(build_roc_curve(truth, scores).mirrored, ~truth, -scores)


@pytest.mark.parametrize("build_ranking", [rank_scores, rank_scores_lazily])
@given(brute_force.draw_studies())
def test_each_row_is_in_the_cell_of_its_score(build_ranking, study):
    truth, scores = study
    ranking = build_ranking(truth, scores)
    for view, is_positive, values in ((ranking, truth, scores), (ranking.mirrored, ~truth, -scores)):
        np.testing.assert_array_equal(view.curve.cutoffs[view.positive_cells], values[is_positive])
        np.testing.assert_array_equal(view.curve.cutoffs[view.negative_cells], values[~is_positive])


@pytest.mark.parametrize("last_score", [0.5, np.nextafter(2, 3), np.inf, -np.inf, -1020, -1021, 1e18, -1e18])
def test_counting_sort_checks_scores_after_an_integer_prefix(last_score):
    scores = np.array([1, 2, 3] * 4 + [last_score], float)
    truth = np.arange(len(scores)) % 2 == 0
    assert_counts(build_roc_curve(truth, scores), truth, scores)
    assert_counts(rank_scores(truth, scores).curve, truth, scores)


@pytest.mark.parametrize("center", [-1.0, 0.0, 1e9])
def test_scores_that_differ_in_low_bits_are_sorted(center):
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.5
    scores = center + np.spacing(center) * rng.integers(-400, 400, 300)
    ranking = rank_scores(truth, scores)
    assert_counts(ranking.curve, truth, scores)
    np.testing.assert_array_equal(ranking.curve.cutoffs[ranking.positive_cells], scores[truth])


def test_downsampled_curve_is_close_and_keeps_a_long_tie():
    truth, scores, _ = brute_force.simulate_study(20_000, 20_000)
    curve = build_roc_curve(truth, np.maximum(scores, 0))
    fpr = curve.fp / 20_000
    tpr = curve.tp / 20_000
    x, y = curve.downsample(200)
    assert len(x) <= 400
    assert (x[0], y[0], x[-2], y[-2], x[-1], y[-1]) == (0, 0, fpr[-2], tpr[-2], 1, 1)
    assert np.abs(np.interp(fpr + tpr, x + y, y) - tpr).max() <= 2 / 200
