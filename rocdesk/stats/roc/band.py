"""Sensitivity at given specificities, and the pointwise confidence band formed by its intervals."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.bootstrap import DEFAULT_REPLICATES, DEFAULT_SEED, Seed, Stratum, iter_batches
from rocdesk.stats.inference import ROUNDING_TOLERANCE, Estimate, compute_percentile_interval
from rocdesk.stats.proportions import BootstrapIntervalMethod, compute_modified_wilson_interval, compute_wilson_interval
from rocdesk.stats.roc.cluster_bootstrap import iter_cluster_resamples
from rocdesk.stats.roc.curve import Ranking, RocCurve
from rocdesk.stats.roc.partial_auc import RocAxis


@dataclass(frozen=True, eq=False)
class ConfidenceBand:
    specificity: Floats
    sensitivity: Floats
    low: Floats
    high: Floats
    boundary_mask: BoolArray


def interpolate_sensitivity(curve: RocCurve, specificity: Floats) -> Floats:
    """Interpolate `curve` linearly at `specificity`. On a vertical segment, return its maximum."""
    fp = curve.compute_false_positives(specificity)
    cells = np.minimum(np.searchsorted(curve.fp, fp, side="right"), len(curve.cutoffs)) - 1
    cell_fractions = (fp - curve.fp[cells]) / np.maximum(curve.negative_counts[cells], 1)
    tp: Floats = curve.tp[cells] + curve.positive_counts[cells] * cell_fractions
    return np.where(fp == curve.n_negative, 1.0, tp / curve.n_positive)


def compute_confidence_band(
    ranking: Ranking,
    specificity: Floats,
    *,
    level: float = 0.95,
    replicates: int = DEFAULT_REPLICATES,
    rng: Seed = DEFAULT_SEED,
    ci: BootstrapIntervalMethod = "wilson",
) -> ConfidenceBand:
    """Return the interval of the sensitivity at each `specificity`.

    At the boundary, where the bootstrap distribution degenerates, a percentile interval is widened to contain Wilson's.
    """
    # With fewer replicates, a tail would contain no resample.
    replicates = max(replicates, math.ceil(2 / (1 - level)))
    n_positive, n_negative = ranking.effective_sizes
    sensitivity = interpolate_sensitivity(ranking.curve, specificity)
    resampled_values = _bootstrap_sensitivities(ranking, specificity, replicates, np.random.default_rng(rng))
    if ci == "wilson":
        se = resampled_values.std(axis=1, ddof=1)
        low, high = compute_modified_wilson_interval(sensitivity, se, n_positive, n_negative, specificity, level)
        return ConfidenceBand(specificity, sensitivity, low, high, np.zeros(len(low), bool))
    low, high = compute_percentile_interval(resampled_values, level)
    wilson_low, wilson_high = compute_wilson_interval(sensitivity, n_positive, level)
    boundary_mask = (low == 0) | (high == 1) | (high - low < ROUNDING_TOLERANCE)
    low = np.where(boundary_mask, np.minimum(low, wilson_low), low)
    high = np.where(boundary_mask, np.maximum(high, wilson_high), high)
    return ConfidenceBand(specificity, sensitivity, low, high, boundary_mask)


def estimate_fixed_point(
    ranking: Ranking,
    axis: RocAxis,
    value: float,
    *,
    level: float = 0.95,
    replicates: int = DEFAULT_REPLICATES,
    rng: Seed = DEFAULT_SEED,
    ci: BootstrapIntervalMethod = "wilson",
) -> Estimate:
    """Return the sensitivity where the specificity (`axis`) is `value`, or the reverse. No cut-off need attain it.

    A percentile interval's `method` is "bootstrap", or "bootstrap-wilson" at the boundary; see
    `compute_confidence_band`.
    """
    if not 0 <= value <= 1:
        raise ValueError(f"the {axis} must lie within 0 to 1")
    if axis == "sensitivity":
        ranking = ranking.mirrored
    band = compute_confidence_band(
        ranking, np.array([value], float), level=level, replicates=replicates, rng=rng, ci=ci
    )
    estimate = float(band.sensitivity[0])
    percentile_method = "bootstrap-wilson" if band.boundary_mask[0] else "bootstrap"
    method = "modified-wilson" if ci == "wilson" else percentile_method
    if min(ranking.class_patient_counts) < 2:
        return Estimate(estimate, method=method, undefined="group_of_one")
    return Estimate(estimate, None, float(band.low[0]), float(band.high[0]), method=method)


def _bootstrap_sensitivities(
    ranking: Ranking, specificity: Floats, replicates: int, rng: np.random.Generator
) -> Floats:
    """Return resampled sensitivities with shape (specificities, replicates)."""
    curve = ranking.curve
    sensitivities = np.empty((len(specificity), replicates))
    if ranking.clusters:
        curve_batches = (counts for (counts,) in iter_cluster_resamples([ranking], replicates, rng))
        sensitivities[:] = _interpolate_curves(curve_batches, specificity)
    elif len(curve.corners) < 5 * (len(specificity) - 1):
        # Resampling a short curve is faster than sampling each of many points.
        sensitivities[:] = _interpolate_curves(_iter_resampled_curves(curve, replicates, rng), specificity)
    else:
        for index, value in enumerate(specificity):
            checkpoint(index / len(specificity))
            sensitivities[index] = _sample_sensitivity(curve, value, replicates, rng)
    return sensitivities


def _sample_sensitivity(curve: RocCurve, specificity: float, replicates: int, rng: np.random.Generator) -> Floats:
    """Sample the stratified bootstrap distribution of the sensitivity, in time independent of the sample size.

    Represent the resampled negatives as uniform variates. The cell at `fp` false positives contains their order
    statistic of rank floor(fp) + 1, which is beta distributed; all counts around that cell are then binomial.
    """
    n_positive = curve.n_positive
    n_negative = curve.n_negative
    fp = float(curve.compute_false_positives(specificity))
    fp_rank = int(fp) + 1
    if fp_rank > n_negative:
        return np.ones(replicates)
    # Sorting makes equal probabilities consecutive, so that numpy sets up each binomial distribution only once.
    quantiles = np.sort(rng.beta(fp_rank, n_negative - fp_rank + 1, replicates))
    positions = np.clip(n_negative * quantiles, 1e-300, np.nextafter(n_negative, 0))
    cells = np.searchsorted(curve.fp, positions.astype(np.intp), side="right") - 1
    tp = rng.binomial(n_positive, curve.tp[cells] / n_positive).astype(np.float64)
    tied_indices = np.flatnonzero(curve.positive_counts[cells])
    cells = cells[tied_indices]
    positions = positions[tied_indices]
    fp_start = rng.binomial(fp_rank - 1, curve.fp[cells] / positions)
    fp_end = fp_rank + rng.binomial(n_negative - fp_rank, (curve.fp[cells + 1] - positions) / (n_negative - positions))
    remaining_positives = n_positive - tp[tied_indices].astype(np.intp)
    tied_positives = rng.binomial(remaining_positives, curve.positive_counts[cells] / (n_positive - curve.tp[cells]))
    tp[tied_indices] += tied_positives * (fp - fp_start) / (fp_end - fp_start)
    return tp / n_positive


def _iter_resampled_curves(curve: RocCurve, replicates: int, rng: np.random.Generator) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of tp and fp, each with shape (resamples, corners)."""
    positives = Stratum.from_counts(np.diff(curve.tp[curve.corners]), rng)
    negatives = Stratum.from_counts(np.diff(curve.fp[curve.corners]), rng)
    steps = np.arange(len(curve.corners))
    for batch in iter_batches(replicates, len(steps)):
        positives.draw_batch(batch)
        negatives.draw_batch(batch)
        tp = positives.compute_cumulative_counts(0)[:, positives.count_units_before(0, steps)]
        fp = negatives.compute_cumulative_counts(0)[:, negatives.count_units_before(0, steps)]
        yield tp, fp


def _interpolate_curves(curve_batches: Iterable[tuple[Ints, Ints]], specificity: Floats) -> Floats:
    """Return sensitivities with shape (specificities, curves), from batches of tp and fp."""
    sensitivity_batches = []
    for tp, fp in curve_batches:
        # The curves are concatenated for one call to `interp`. Adding 1e-9 selects the top of a vertical segment.
        offsets = (np.cumsum(fp[:, -1] + 1) - fp[:, -1])[:, None]
        positions = offsets + (1 - specificity) * fp[:, -1:] + 1e-9
        sensitivity_batches.append(np.interp(positions, (offsets + fp).ravel(), (tp / tp[:, -1:]).ravel()).round(8))
    return np.concatenate(sensitivity_batches).T
