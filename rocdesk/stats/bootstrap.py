"""The stratified bootstrap, sampled as counts.

A *unit* is a group of patients who are interchangeable for every statistic. Resampling a class with replacement is
then one multinomial draw over its units, which is much cheaper than one draw per patient.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint

DEFAULT_REPLICATES = 2000
DEFAULT_SEED = 0
Seed = int | np.random.Generator | None

_MAX_BATCH_ELEMENTS = 60_000  # keeps a batch's arrays in the CPU cache
_BASE_DIRECT_UNIT_COUNT = 12
_MAX_TABULATED_SIZE = 48
_POISSON_SUPPORT_SIZE = 128  # a Poisson count with a mean under 48 reaches this with probability under 1e-20
_BUCKET_BITS = 12
_AMBIGUOUS_BUCKET = 255


def iter_batches(replicates: int, column_count: int) -> Iterator[slice]:
    """Yield slices of the replicates, small enough for arrays of `column_count` columns, and report progress."""
    batch_size = max(1, _MAX_BATCH_ELEMENTS // column_count)
    for start in range(0, replicates, batch_size):
        checkpoint(start / replicates)
        yield slice(start, min(start + batch_size, replicates))


def compute_dkw_bound(sample_size: int) -> float:
    """Return a bound on the difference between any cumulative count of a resample and the observed one.

    By the Dvoretzky-Kiefer-Wolfowitz inequality, it is exceeded with probability under 1e-17.
    """
    return 4.5 * math.sqrt(sample_size)


class MultinomialSampler:
    """Exact multinomial sampler of how often each unit's patients occur in a resample of one class.

    numpy's multinomial takes 60 ns per unit. With many units it is 30 times as fast to look up independent Poisson
    counts whose total is slightly too small, and to draw the remaining patients individually: conditional on their
    total, Poisson counts are multinomial, and so is the sum of two multinomials.
    """

    def __init__(self, unit_sizes: Ints, rng: np.random.Generator) -> None:
        self._unit_sizes = unit_sizes
        self._rng = rng
        self._sample_size = int(unit_sizes.sum())
        self._use_numpy_multinomial = len(unit_sizes) <= _BASE_DIRECT_UNIT_COUNT + math.sqrt(self._sample_size) / 10
        if self._use_numpy_multinomial:
            return
        self._poisson_rate = 1 - 2 / math.sqrt(self._sample_size)
        self._patient_units = np.repeat(np.arange(len(unit_sizes), dtype=np.int32), unit_sizes)
        is_large = unit_sizes > _MAX_TABULATED_SIZE
        self._large_units = np.flatnonzero(is_large)
        tabulated_sizes, table_rows = np.unique(np.where(is_large, 0, unit_sizes), return_inverse=True)
        means = self._poisson_rate * tabulated_sizes[:, None]
        pmf_ratios = np.hstack((np.exp(-means), means / np.arange(1, _POISSON_SUPPORT_SIZE)))
        cdfs = np.minimum(np.cumsum(np.cumprod(pmf_ratios, axis=1), axis=1), 1)
        # CDF r is shifted into [r, r + 1], so that one binary search serves all of them.
        self._stacked_cdfs = (cdfs + np.arange(len(tabulated_sizes))[:, None]).ravel()
        self._bucket_offsets = table_rows << _BUCKET_BITS
        bucket_ends = np.ceil(self._stacked_cdfs * (1 << _BUCKET_BITS)).astype(np.intp)
        poisson_values = (np.arange(len(bucket_ends)) % _POISSON_SUPPORT_SIZE).astype(np.uint8)
        self._lookup_table = np.repeat(poisson_values, np.diff(bucket_ends, prepend=0))
        self._lookup_table[bucket_ends - 1] = _AMBIGUOUS_BUCKET

    def draw_counts(self, replicates: int) -> Ints:
        """Return counts of shape (replicates, units)."""
        if self._use_numpy_multinomial:
            return self._rng.multinomial(self._sample_size, self._unit_sizes / self._sample_size, replicates)
        counts = self._draw_poisson_counts(replicates)
        deficits = self._sample_size - counts.sum(axis=1)
        while (rejected_rows := np.flatnonzero(deficits < 0)).size:
            redrawn_counts = self._draw_poisson_counts(len(rejected_rows))
            counts[rejected_rows] = redrawn_counts
            deficits[rejected_rows] = self._sample_size - redrawn_counts.sum(axis=1)
        row_offsets = np.repeat(np.arange(0, counts.size, counts.shape[1]), deficits)
        units = self._patient_units[self._rng.integers(self._sample_size, size=len(row_offsets))]
        np.add.at(counts.reshape(-1), row_offsets + units, 1)
        return counts

    def _draw_poisson_counts(self, replicates: int) -> Ints:
        size = replicates * len(self._unit_sizes)
        random_words = self._rng.integers(2**64, size=size // 4 + 1, dtype=np.uint64)
        random_bits = random_words.view(np.uint16)[:size] >> (16 - _BUCKET_BITS)
        buckets = (random_bits.reshape(replicates, -1) + self._bucket_offsets).reshape(-1)
        table_values = self._lookup_table.take(buckets, mode="clip")
        flat_counts = table_values.astype(np.int64)
        # A bucket that contains a jump of the CDF is resolved with more random bits.
        ambiguous = np.flatnonzero(table_values == _AMBIGUOUS_BUCKET)
        flat_counts[ambiguous] = self._invert_cdf(buckets[ambiguous] + self._rng.random(len(ambiguous)))
        counts = flat_counts.reshape(replicates, -1)
        if len(self._large_units):
            means = self._poisson_rate * self._unit_sizes[self._large_units]
            counts[:, self._large_units] = self._rng.poisson(means, (replicates, len(means)))
        return counts

    def _invert_cdf(self, buckets: Floats) -> Ints:
        indices = np.searchsorted(self._stacked_cdfs, buckets / (1 << _BUCKET_BITS), side="right")
        return indices % _POISSON_SUPPORT_SIZE


class Stratum:
    """One class of patients, resampled jointly for all tests.

    `unit_steps[t]` has, for each unit, the index of the step of test t's curve that contains it.
    `counts` is the result of the last `draw_batch`.
    """

    def __init__(self, unit_sizes: Ints, unit_steps: list[Ints], rng: np.random.Generator) -> None:
        self.unit_sizes = unit_sizes
        self.n_units = len(unit_sizes)
        self._sampler = MultinomialSampler(unit_sizes, rng)
        self._sort_orders = [None if (steps[1:] >= steps[:-1]).all() else np.argsort(steps) for steps in unit_steps]
        self._sorted_steps = [np.sort(steps) for steps in unit_steps]
        self.counts: Ints

    @classmethod
    def from_counts(cls, step_counts: Ints, rng: np.random.Generator) -> Stratum:
        """Build the stratum of one test from the number of patients in each step."""
        steps = np.flatnonzero(step_counts)
        return cls(step_counts[steps], [steps], rng)

    @classmethod
    def from_patient_steps(cls, patient_steps: Sequence[Ints], rng: np.random.Generator) -> Stratum:
        """Build it from each patient's step in each test. Units are sorted, so the row order has no effect."""
        unit_keys = patient_steps[0]
        for steps in patient_steps[1:]:
            checkpoint()
            unit_keys = np.unique(unit_keys * (int(steps.max()) + 1) + steps, return_inverse=True)[1]
        _, first_indices, unit_sizes = np.unique(unit_keys, return_index=True, return_counts=True)
        return cls(unit_sizes, [steps[first_indices] for steps in patient_steps], rng)

    def count_units_before(self, test_index: int, steps: Ints) -> Ints:
        """Return the columns of `compute_cumulative_counts` that count the patients before each of `steps`."""
        return np.searchsorted(self._sorted_steps[test_index], steps)

    def draw_batch(self, batch: slice) -> None:
        self.counts = self._sampler.draw_counts(batch.stop - batch.start)

    def compute_cumulative_counts(self, test_index: int) -> Ints:
        """Return the cumulative sums of `counts` in one test's order, with a leading column of zeros."""
        order = self._sort_orders[test_index]
        counts = self.counts if order is None else self.counts.take(order, axis=1, mode="clip")
        cumulative_counts = np.empty((len(counts), self.n_units + 1), np.int64)
        cumulative_counts[:, 0] = 0
        np.cumsum(counts, axis=1, out=cumulative_counts[:, 1:])
        return cumulative_counts
