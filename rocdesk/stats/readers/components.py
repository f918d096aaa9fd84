"""Mean squares and variance components (Obuchowski and Rockette, Commun Stat Simul Comput 1995;24:285)."""

from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats
from rocdesk.stats.inference import ROUNDING_TOLERANCE
from rocdesk.stats.readers.covariance import Covariances


@dataclass(frozen=True)
class VarianceComponents:
    """A field is None where the design or the model has no such term. Variance estimates may be negative.

    T is modality and R reader; with readers nested in modalities `ms_r` is MS(R(T)). The covariances are
    means over pairs of readings with the same reader (1), the same modality (2) or neither (3).
    """

    ms_t: float | None = None
    ms_r: float | None = None
    ms_tr: float | None = None
    var_r: float | None = None
    var_tr: float | None = None
    var_error: float | None = None
    cov1: float | None = None
    cov2: float | None = None
    cov3: float | None = None

    @property
    def between_readers(self) -> float:
        """max(Cov2 - Cov3, 0); for one modality, max(Cov2, 0)."""
        return 0.0 if self.cov2 is None else max(subtract_variances(self.cov2, self.cov3 or 0.0), 0.0)

    @property
    def within_readers(self) -> float:
        """Var - Cov1; for one modality, Var."""
        return subtract_variances(self.var_error or 0.0, self.cov1 or 0.0)


def subtract_variances(first: float, second: float) -> float:
    """Return `first - second`, or exactly zero if they differ only by rounding error."""
    return first - second if abs(first - second) > 1e-11 * abs(first) else 0.0


def compute_harmonic_mean(counts: list[int]) -> float:
    return counts[0] if min(counts) == max(counts) else len(counts) / sum(1 / count for count in counts)


def compute_variance_components(
    values: Floats, reading_mask: BoolArray, covariances: Covariances | None
) -> VarianceComponents:
    """Decompose `values`, of shape (modalities, readers). `reading_mask` is all true or has one modality per reader."""
    reader_counts: list[int] = reading_mask.sum(axis=1).tolist()
    n_readings = sum(reader_counts)
    t = len(reader_counts)
    r = compute_harmonic_mean(reader_counts)
    means = values.sum(axis=1) / reader_counts
    residuals = (values - means[:, None]) * reading_mask
    ms_t = _compute_mean_square(means - means.sum() / t, t - 1, r)
    if n_readings == reading_mask.size:
        reader_effects = residuals.sum(axis=0) / t
        ms_r = _compute_mean_square(reader_effects, r - 1, t)
        ms_tr = _compute_mean_square(residuals - reader_effects, (t - 1) * (r - 1))
    else:
        ms_r = _compute_mean_square(residuals, n_readings - t)
        ms_tr = None
    if covariances is None:
        return VarianceComponents(ms_t, ms_r, ms_tr)

    within_reader = covariances.within_reader.sum(axis=0)
    same_reading_sum = float(within_reader.trace())
    same_reader_sum = float(within_reader.sum())
    same_modality_sum = float(covariances.total.trace())
    same_reader_count = int((reading_mask.sum(axis=0) ** 2).sum())
    same_modality_count = sum(count**2 for count in reader_counts)
    var_error = same_reading_sum / n_readings
    cov1 = _divide_or_none(same_reader_sum - same_reading_sum, same_reader_count - n_readings)
    cov2 = _divide_or_none(same_modality_sum - same_reading_sum, same_modality_count - n_readings)
    cov3 = _divide_or_none(
        float(covariances.total.sum()) - same_modality_sum - same_reader_sum + same_reading_sum,
        n_readings**2 - same_modality_count - same_reader_count + n_readings,
    )
    var_r = None
    var_tr = None
    if ms_r is not None and cov2 is not None:
        if ms_tr is not None and cov1 is not None and cov3 is not None:
            var_r = (ms_r - ms_tr) / t - cov1 + cov3
            var_tr = ms_tr - var_error + cov1 + cov2 - cov3
        else:
            var_r = ms_r - var_error + cov2
    return VarianceComponents(ms_t, ms_r, ms_tr, var_r, var_tr, var_error, cov1, cov2, cov3)


def _compute_mean_square(deviations: Floats, df: float, replicates: float = 1) -> float | None:
    sum_of_squares = float(np.vdot(deviations, deviations))
    return _divide_or_none(replicates * sum_of_squares if sum_of_squares > ROUNDING_TOLERANCE**2 else 0.0, df)


def _divide_or_none(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
