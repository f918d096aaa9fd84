"""The closed-form covariances against a brute-force jackknife, and against sums over all pairs."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocdesk.stats.readers.covariance import compute_covariances
from rocdesk.stats.readers.curves import compute_average_curve
from rocdesk.stats.readers.figures_of_merit import AUC, FixedPoint, PartialAuc, Rate
from rocdesk.stats.readers.obuchowski import fit_obuchowski_rockette
from rocdesk.stats.readers.planning import compute_power, compute_required_cases, estimate_pilot_variances
from rocdesk.stats.readers.study import Study
from rocdesk.stats.roc.partial_auc import AxisRange
from tests.support.reader_simulation import simulate_roe_metz

DESIGN_MASKS = {
    "crossed": lambda reads, rng: np.ones(len(reads.case), bool),
    "missing reads": lambda reads, rng: (rng.random(len(reads.case)) < 0.8) | (reads.case % 8 < 2),
    "split-plot": lambda reads, rng: reads.case % 2 == reads.reader % 2,
    "cases in modalities": lambda reads, rng: reads.case % 2 == reads.modality,
    "readers in modalities": lambda reads, rng: reads.reader % 2 == reads.modality,
}


def compute_roc_points(positives, negatives):
    cutoffs = [np.inf, *np.unique([*positives, *negatives])[::-1]]
    fpr = np.array([np.mean(negatives >= cutoff) for cutoff in cutoffs])
    tpr = np.array([np.mean(positives >= cutoff) for cutoff in cutoffs])
    return fpr, tpr


def compute_partial_area(positives, negatives, max_fpr):
    fpr, tpr = compute_roc_points(positives, negatives)
    widths = np.diff(np.minimum(fpr, max_fpr))
    slopes = np.diff(tpr) / np.where(np.diff(fpr) > 0, np.diff(fpr), 1)
    return np.sum(widths * (tpr[:-1] + slopes * widths / 2))


BRUTE_FORCE_MERITS = {
    AUC: lambda positives, negatives: np.mean((positives[:, None] > negatives) + (positives[:, None] == negatives) / 2),
    PartialAuc(AxisRange("specificity", 0.63, 0.91)): lambda positives, negatives: (
        compute_partial_area(positives, negatives, 0.37) - compute_partial_area(positives, negatives, 0.09)
    ),
    PartialAuc(AxisRange("sensitivity", 0.7, 1)): lambda positives, negatives: compute_partial_area(
        -negatives, -positives, 0.3
    ),
    FixedPoint("specificity", 0.71): lambda positives, negatives: np.interp(
        0.29, *compute_roc_points(positives, negatives)
    ),
    FixedPoint("sensitivity", 0.71): lambda positives, negatives: np.interp(
        0.29, *compute_roc_points(-negatives, -positives)
    ),
    Rate("sensitivity", 1): lambda positives, negatives: np.mean(positives >= 1),
    Rate("specificity", 1): lambda positives, negatives: np.mean(negatives < 1),
}


def assert_covariances_match(study, actual, expected_matrix):
    modality_indices, reader_indices = study.reading_indices
    expected_within_reader = np.zeros_like(actual.within_reader)
    expected_total = np.zeros_like(actual.total)
    for i, j in product(range(len(expected_matrix)), repeat=2):
        expected_total[modality_indices[i], modality_indices[j]] += expected_matrix[i, j]
        if reader_indices[i] == reader_indices[j]:
            expected_within_reader[reader_indices[i], modality_indices[i], modality_indices[j]] += expected_matrix[i, j]
    np.testing.assert_allclose(actual.within_reader, expected_within_reader, atol=1e-12)
    np.testing.assert_allclose(actual.total, expected_total, atol=1e-12)


def simulate_study(design, seed, steps_per_unit) -> Study:
    reads = simulate_roe_metz(4, 8, 10, seed=seed).round_ratings(steps_per_unit)
    mask: np.ndarray = DESIGN_MASKS[design](reads, np.random.default_rng(seed))
    return reads.take_reads(mask).to_study()


def compute_merit_without_case(merit, reading, case):
    included_mask = reading.cases != case
    positives = reading.ratings[included_mask & reading.truth]
    negatives = reading.ratings[included_mask & ~reading.truth]
    return BRUTE_FORCE_MERITS[merit](positives, negatives)


@pytest.mark.parametrize("design", DESIGN_MASKS)
@settings(max_examples=20)
@given(
    merit=st.sampled_from(list(BRUTE_FORCE_MERITS)),
    seed=st.integers(0, 999),
    steps_per_unit=st.sampled_from([1, 3, 1000]),
)
def test_jackknife_covariances_match_brute_force(design, merit, seed, steps_per_unit):
    study = simulate_study(design, seed, steps_per_unit)
    cases = [case for case in study.cases if study.truth[case] in merit.classes]
    values = []
    for reading in study.readings:
        values.append([compute_merit_without_case(merit, reading, case) for case in cases])
    expected = np.cov(values, bias=True) * (len(cases) - 1)
    assert_covariances_match(study, compute_covariances(study, merit, "jackknife"), expected)


def list_scored_pairs(reading):
    """Return three arrays with one entry per pair: the positive case, the negative case and the score."""
    pairs = []
    for i, j in product(np.flatnonzero(reading.truth), np.flatnonzero(~reading.truth)):
        score = np.sign(reading.ratings[i] - reading.ratings[j]) / 2 + 0.5
        pairs.append((reading.cases[i], reading.cases[j], score))
    return np.array(pairs).T


def compute_unbiased_covariance(first_reading, second_reading):
    first_positives, first_negatives, first_scores = list_scored_pairs(first_reading)
    second_positives, second_negatives, second_scores = list_scored_pairs(second_reading)
    disjoint_mask = (first_positives[:, None] != second_positives) & (first_negatives[:, None] != second_negatives)
    return first_scores.mean() * second_scores.mean() - np.outer(first_scores, second_scores)[disjoint_mask].mean()


@pytest.mark.parametrize("design", DESIGN_MASKS)
def test_unbiased_covariances_match_sum_over_all_pairs(design):
    study = simulate_study(design, 1, 2)
    expected = []
    for first_reading in study.readings:
        expected.append([compute_unbiased_covariance(first_reading, reading) for reading in study.readings])
    assert_covariances_match(study, compute_covariances(study, AUC, "unbiased"), np.array(expected))


def test_average_curve_preserves_mean_auc():
    study = simulate_roe_metz(5, 20, 30, (1.2,)).round_ratings(2).to_study()
    fpr, tpr = compute_average_curve(reading.curve for reading in study.readings)
    compute_auc = BRUTE_FORCE_MERITS[AUC]
    aucs = [compute_auc(reading.ratings[reading.truth], reading.ratings[~reading.truth]) for reading in study.readings]
    assert np.trapezoid(tpr, fpr) == pytest.approx(np.mean(aucs))


def test_default_overall_test_has_nominal_type_1_error_rate():
    rejections = [
        fit_obuchowski_rockette(simulate_roe_metz(5, 50, 50, seed=seed).to_study()).overall_test.p_value < 0.05
        for seed in range(600)
    ]
    assert 0.025 < np.mean(rejections) < 0.075


def test_required_cases_is_minimum_that_reaches_target_power():
    pilot = estimate_pilot_variances(simulate_roe_metz(6, 50, 70, seed=1).to_study())
    two_readers, eight_readers = compute_required_cases(pilot, 0.05, [2, 8])
    assert (two_readers.n_cases, two_readers.undefined) == (None, "unreachable")
    n_cases = eight_readers.n_cases
    assert compute_power(pilot, 0.05, 8, n_cases - 1).power < 0.8 <= compute_power(pilot, 0.05, 8, n_cases).power
