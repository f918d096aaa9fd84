"""Bootstrap validation of a cut-off that was selected from the data: the selection is repeated in each resample."""

from dataclasses import dataclass

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.stats.bootstrap import DEFAULT_REPLICATES, DEFAULT_SEED, Seed, Stratum, compute_dkw_bound, iter_batches
from rocdesk.stats.cutoffs.criteria import Criterion, compute_optimal_mask
from rocdesk.stats.inference import UndefinedReason, build_percentile_estimate
from rocdesk.stats.roc.cluster_bootstrap import compute_weighted_counts, iter_patient_weights
from rocdesk.stats.roc.curve import Ranking, RocCurve


@dataclass(frozen=True, eq=False)
class CutoffStability:
    """Cut-offs are given as points of the observed curve; point 0 (all negative) is above every score.

    `points` has each resample's selection. `low_point` and `high_point` are the lower and the upper bound of the
    cut-off; if they are None, `undefined` gives the reason. `sensitivity` and `specificity` are out-of-bag estimates,
    and None only for a class of one patient or too few replicates.
    """

    points: Ints
    low_point: int | None = None
    high_point: int | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    undefined: UndefinedReason | None = None


def compute_cutoff_stability(
    ranking: Ranking,
    criterion: Criterion,
    *,
    level: float = 0.95,
    replicates: int = DEFAULT_REPLICATES,
    rng: Seed = DEFAULT_SEED,
) -> CutoffStability:
    """Select the cut-off in each resample: of whole patients if `ranking` is clustered, otherwise stratified by class.

    A resample's cut-off is a score that occurs in it; tied optima are broken at random. The out-of-bag estimates pool
    the patients omitted from each resample: the leave-one-out bootstrap of Efron and Tibshirani (J Am Stat Assoc
    1997;92:548).
    """
    generator = np.random.default_rng(rng)
    if ranking.clusters:
        points, out_of_bag_counts = _bootstrap_clustered_cutoffs(ranking, criterion, replicates, generator)
    else:
        points, out_of_bag_counts = _bootstrap_stratified_cutoffs(ranking.curve, criterion, replicates, generator)
    if min(ranking.class_patient_counts) < 2:
        return CutoffStability(points, undefined="group_of_one")
    interval = build_percentile_estimate(0, points.astype(np.float64), level)
    if interval.undefined == "too_few_replicates":
        return CutoffStability(points, undefined=interval.undefined)
    sensitivity, specificity = (counts.accuracy for counts in out_of_bag_counts)
    # A higher point index is a lower cut-off.
    low_point = None if interval.ci_high is None else int(interval.ci_high)
    high_point = None if interval.ci_low is None else int(interval.ci_low)
    return CutoffStability(points, low_point, high_point, sensitivity, specificity, interval.undefined)


class _OutOfBagCounter:
    """Counts the out-of-bag patients of one stratum, and those of them who are misclassified.

    A unit of s patients that is drawn c times has s (1 - 1/s)^c of them out of bag on average. Summing this
    expectation estimates the same quantity as drawing each patient, with less variance and less computation.
    """

    def __init__(self, stratum: Stratum) -> None:
        self._stratum = stratum
        self._unit_sizes = stratum.unit_sizes.astype(np.float32)
        self._log_omission_probabilities = np.log(np.maximum(1 - 1 / stratum.unit_sizes, 1e-9)).astype(np.float32)
        self._unit_indices = np.arange(stratum.n_units, dtype=np.int32)
        self._total = 0.0
        self.error_count = 0.0

    def add_batch(self, split_indices: Ints, *, is_positive_class: bool) -> None:
        """Count the stratum's last batch. In each resample, units before the split index are classified as positive."""
        probabilities = self._stratum.counts.astype(np.float32)
        probabilities *= self._log_omission_probabilities
        np.exp(probabilities, out=probabilities)
        self._total += float((probabilities @ self._unit_sizes).sum(dtype=np.float64))
        is_misclassified = np.greater_equal if is_positive_class else np.less
        probabilities *= is_misclassified(self._unit_indices, split_indices.astype(np.int32)[:, None])
        self.error_count += float((probabilities @ self._unit_sizes).sum(dtype=np.float64))

    @property
    def accuracy(self) -> float:
        return max(0.0, 1 - self.error_count / self._total)


@dataclass
class _OutOfBagRows:
    """The out-of-bag rows of one class in the cluster bootstrap, and those of them that are classified correctly."""

    correct_count: int = 0
    total: int = 0

    @property
    def accuracy(self) -> float:
        # In a tiny study, no resample may omit a row of this class.
        return self.correct_count / self.total if self.total else float("nan")


# For the positive and for the negative class.
_OutOfBagCounts = tuple[_OutOfBagCounter, _OutOfBagCounter] | tuple[_OutOfBagRows, _OutOfBagRows]


def _bootstrap_clustered_cutoffs(
    ranking: Ranking, criterion: Criterion, replicates: int, rng: np.random.Generator
) -> tuple[Ints, _OutOfBagCounts]:
    assert ranking.clusters is not None
    points = []
    positive_rows = _OutOfBagRows()
    negative_rows = _OutOfBagRows()
    for weights in iter_patient_weights(ranking.clusters, replicates, rng):
        in_bag_counts = compute_weighted_counts(ranking, weights)
        out_of_bag_counts = compute_weighted_counts(ranking, 1 - weights.clip(max=1))
        for tp, fp, out_of_bag_tp, out_of_bag_fp in zip(*in_bag_counts, *out_of_bag_counts, strict=True):
            candidates = np.flatnonzero(np.diff(tp + fp, prepend=-1))
            curve = RocCurve(ranking.curve.cutoffs, tp, fp)
            optima = candidates[compute_optimal_mask(curve, criterion, tp[None, candidates], fp[None, candidates])[0]]
            point = optima[rng.integers(len(optima))]
            points.append(point)
            positive_rows.correct_count += int(out_of_bag_tp[point])
            positive_rows.total += int(out_of_bag_tp[-1])
            negative_rows.correct_count += int(out_of_bag_fp[-1] - out_of_bag_fp[point])
            negative_rows.total += int(out_of_bag_fp[-1])
    return np.array(points), (positive_rows, negative_rows)


def _bootstrap_stratified_cutoffs(
    curve: RocCurve, criterion: Criterion, replicates: int, rng: np.random.Generator
) -> tuple[Ints, _OutOfBagCounts]:
    candidates = _select_candidate_points(curve, criterion)
    positives = Stratum.from_counts(np.diff(curve.tp[candidates]), rng)
    negatives = Stratum.from_counts(np.diff(curve.fp[candidates]), rng)
    # Only point 0 and the end of a step that contains positives can be optimal: one per cumulative count of positives.
    step_ends = np.append(0, np.flatnonzero(np.diff(curve.tp[candidates])) + 1)
    fp_columns = negatives.count_units_before(0, step_ends)
    observed_tp = curve.tp[candidates[step_ends]]
    positive_counter = _OutOfBagCounter(positives)
    negative_counter = _OutOfBagCounter(negatives)
    points = np.zeros(replicates, np.intp)
    for batch in iter_batches(replicates, positives.n_units + negatives.n_units):
        positives.draw_batch(batch)
        negatives.draw_batch(batch)
        fp = negatives.compute_cumulative_counts(0).take(fp_columns, axis=1, mode="clip")
        optimal_mask = compute_optimal_mask(curve, criterion, positives.compute_cumulative_counts(0), fp)
        selected_columns = _break_ties(np.flatnonzero(optimal_mask), positives.counts, rng)
        positive_counter.add_batch(selected_columns, is_positive_class=True)
        negative_counter.add_batch(fp_columns[selected_columns], is_positive_class=False)
        # The cut-off is the lowest score drawn from the selected unit: the maximum of its c uniform indices.
        rows = np.flatnonzero(selected_columns)
        units = selected_columns[rows] - 1
        unit_sizes = positives.unit_sizes[units]
        max_indices = (unit_sizes * rng.random(len(rows)) ** (1 / positives.counts[rows, units])).astype(np.intp)
        positive_ranks = observed_tp[units] + np.minimum(max_indices, unit_sizes - 1)
        selected_points = np.searchsorted(curve.tp, positive_ranks, side="right")
        points[batch.start + rows] = selected_points
        positive_counter.error_count += int((observed_tp[units + 1] - curve.tp[selected_points]).sum())
    return points, (positive_counter, negative_counter)


def _break_ties(optima: Ints, counts: Ints, rng: np.random.Generator) -> Ints:
    """Return one random optimal column per row. `optima` has flat indices into the cumulative sums of `counts`."""
    rows, columns = np.divmod(optima, counts.shape[1] + 1)
    # A unit that was not drawn duplicates the preceding point.
    is_distinct = (columns == 0) | (counts[rows, columns - 1] > 0)
    tie_counts = np.bincount(rows[is_distinct])
    selected_columns: Ints = columns[is_distinct][np.cumsum(tie_counts) - 1 - rng.integers(tie_counts)]
    return selected_columns


def _select_candidate_points(curve: RocCurve, criterion: Criterion) -> Ints:
    """Return the corners that can be optimal in some resample, their predecessors, and both end points."""
    fn = curve.n_positive - curve.tp[curve.corners]
    fp = curve.fp[curve.corners]

    def compute_extreme_penalties(sign: int) -> Floats:
        extreme_fn = np.clip(fn + sign * compute_dkw_bound(curve.n_positive), 0, curve.n_positive)
        extreme_fp = np.clip(fp + sign * compute_dkw_bound(curve.n_negative), 0, curve.n_negative)
        penalties: Floats = criterion.compute_penalty(curve, extreme_fn, extreme_fp)
        return penalties

    is_candidate = compute_extreme_penalties(-1) <= compute_extreme_penalties(1).min()
    is_candidate[:-1] |= is_candidate[1:]
    is_candidate[[0, -1]] = True
    candidates: Ints = curve.corners[is_candidate]
    return candidates
