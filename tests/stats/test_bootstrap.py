import numpy as np
import pytest
from scipy.stats import binom, chisquare

from rocdesk.core.progress import Cancelled, checkpoint, use_progress_callback
from rocdesk.stats.bootstrap import MultinomialSampler, iter_batches


def assert_binomial(counts, sample_size, probability):
    edges = np.unique(binom.ppf([0.002, 0.02, *np.arange(0.1, 1, 0.1), 0.98, 0.998], sample_size, probability))
    expected = np.diff([0, *binom.cdf(edges, sample_size, probability), 1]) * len(counts)
    assert chisquare(np.bincount(np.searchsorted(edges, counts), minlength=len(expected)), expected).pvalue > 1e-4


@pytest.mark.parametrize(
    "sizes", [[5, 21, 30], [1] * 13, [1, 2, 3, 47, 48, 49, 700] * 5], ids=["few", "single", "mixed"]
)
def test_sampler_is_multinomial(sizes):
    sample_size = sum(sizes)
    sizes = np.array(sizes)
    counts = MultinomialSampler(sizes, np.random.default_rng(0)).draw_counts(60_000)
    assert (counts.sum(axis=1) == sample_size).all()
    for unit in range(min(len(sizes), 7)):
        assert_binomial(counts[:, unit], sample_size, sizes[unit] / sample_size)
    # Sums of units are binomial only if the units depend on each other as they should.
    for units in (slice(len(sizes) // 2), slice(None, None, 2)):
        assert_binomial(counts[:, units].sum(axis=1), sample_size, sizes[units].sum() / sample_size)


def test_batches_cover_the_replicates_and_report_progress():
    progress_fractions = []
    with use_progress_callback(progress_fractions.append):
        indices = [index for batch in iter_batches(100, 2000) for index in range(100)[batch]]
    assert indices == list(range(100))
    assert len(progress_fractions) > 1
    assert progress_fractions == sorted(progress_fractions)


def test_progress_callback_cancels_the_work_and_is_then_removed():
    def cancel_work(progress_fraction):
        raise Cancelled

    with pytest.raises(Cancelled), use_progress_callback(cancel_work):
        list(iter_batches(100, 2000))
    checkpoint()
