"""Clustered data, with several rows per patient, and the effect of clustering on a variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints


@dataclass(frozen=True, eq=False)
class Clusters:
    """The zero-based patient index of each positive row and of each negative row."""

    positive_patients: Ints
    negative_patients: Ints
    n_clusters: int

    @classmethod
    def from_patient_ids(cls, patient_ids: Ints, truth: BoolArray) -> Clusters:
        unique_ids, patient_indices = np.unique(patient_ids, return_inverse=True)
        return cls(patient_indices[truth], patient_indices[~truth], len(unique_ids))

    @property
    def mirrored(self) -> Clusters:
        return Clusters(self.negative_patients, self.positive_patients, self.n_clusters)

    @cached_property
    def row_counts(self) -> Floats:
        """Each patient's number of positive and of negative rows, with shape (n_clusters, 2)."""
        return self.sum_by_patient(np.ones(len(self.positive_patients)), np.ones(len(self.negative_patients)))

    @cached_property
    def patient_counts(self) -> tuple[int, int]:
        """The number of patients with a positive row, and with a negative row."""
        return int(np.count_nonzero(self.row_counts[:, 0])), int(np.count_nonzero(self.row_counts[:, 1]))

    @cached_property
    def effective_sizes(self) -> tuple[float, float]:
        """The effective size of each class if a patient's rows were perfectly correlated (Kish)."""
        positive_size, negative_size = (self.row_counts.sum(axis=0) ** 2 / (self.row_counts**2).sum(axis=0)).tolist()
        return positive_size, negative_size

    def sum_by_patient(self, positive_values: Floats | BoolArray, negative_values: Floats | BoolArray) -> Floats:
        """Return each patient's sums over the positive and over the negative rows, with shape (n_clusters, 2)."""
        positive_sums = np.bincount(self.positive_patients, positive_values, self.n_clusters)
        negative_sums = np.bincount(self.negative_patients, negative_values, self.n_clusters)
        return np.column_stack((positive_sums, negative_sums))


def compute_design_effect(counts: Floats | None, influence: Sequence[float]) -> float:
    """Return the factor, at least 1, by which clustering inflates a variance (Rao and Scott, Biometrics 1992;48:577).

    `counts` has each patient's number of rows in each category, and `influence` the contribution of one row of each
    category to the estimate; NaN excludes a category. If every influence is zero, as for a proportion of 0 or 1, a
    patient's rows are assumed to be perfectly correlated.
    """
    if counts is None:
        return 1.0
    included_mask = ~np.isnan(influence)
    counts = counts[:, included_mask]
    weights = np.array(influence)[included_mask]
    cluster_sizes = counts.sum(axis=1)
    independent_variance = float(counts.sum(axis=0) @ weights**2)
    patient_count = np.count_nonzero(cluster_sizes)
    if patient_count < 2 or independent_variance == 0:
        return float(cluster_sizes @ cluster_sizes / cluster_sizes.sum()) if patient_count else 1.0
    totals = counts @ weights
    return max(1.0, float(patient_count / (patient_count - 1) * (totals @ totals) / independent_variance))


def compute_influence_variance(influence: Floats, patient_ids: Ints | None) -> float:
    """Return the variance of an estimate whose error is the sum of `influence`, which has one term per row."""
    totals = influence
    if patient_ids is not None:
        totals = np.bincount(np.unique(patient_ids, return_inverse=True)[1], influence)
    return float(totals @ totals) * len(totals) / max(len(totals) - 1, 1)
