"""Cross-validation at the smallest sample sizes."""

import numpy as np
import pytest

from rocdesk.stats.models.cross_validation import cross_validate_auc


@pytest.mark.parametrize("patient_ids", [None, np.array([0, 0, 0, 1, 2, 3, 4, 5])])
def test_class_of_one_patient_is_rejected(patient_ids):
    truth = np.arange(8) < (1 if patient_ids is None else 3)
    features = np.random.default_rng(0).normal(size=(8, 2))
    with pytest.raises(ValueError, match="patients in each class must be at least 2"):
        cross_validate_auc(features, truth, patient_ids=patient_ids, n_folds=10, n_repeats=1)


@pytest.mark.parametrize("positive_patient_count", [2, 3, 5])
@pytest.mark.parametrize("mixed_patient_count", [0, 1, 2])
def test_folds_are_limited_so_that_each_has_both_classes(positive_patient_count, mixed_patient_count):
    patient_ids = np.repeat(np.arange(12), 2)
    truth = patient_ids < positive_patient_count
    truth[: 2 * mixed_patient_count : 2] = False
    features = np.random.default_rng(0).normal(size=(24, 2))
    result = cross_validate_auc(features, truth, patient_ids=patient_ids, n_folds=100, n_repeats=2)
    assert result.n_folds == positive_patient_count
    assert all(curve.n_positive and curve.n_negative for curve in result.curves)
    assert result.auc.ci_low <= result.auc.estimate <= result.auc.ci_high
