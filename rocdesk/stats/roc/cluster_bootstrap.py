"""The cluster bootstrap of ROC curves, which resamples whole patients."""

from collections.abc import Iterator, Sequence

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.stats.bootstrap import Seed, iter_batches
from rocdesk.stats.clusters import Clusters
from rocdesk.stats.roc.curve import Ranking


def iter_cluster_resamples(
    rankings: Sequence[Ranking], replicates: int, rng: Seed
) -> Iterator[list[tuple[Ints, Ints]]]:
    """Yield, for each batch, every ranking's (tp, fp), each with shape (resamples, curve points)."""
    clusters = rankings[0].clusters
    assert clusters is not None
    for weights in iter_patient_weights(clusters, replicates, np.random.default_rng(rng)):
        yield [compute_weighted_counts(ranking, weights) for ranking in rankings]


def iter_patient_weights(clusters: Clusters, replicates: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield batches of how often each patient is drawn. A resample with an empty class is redrawn."""
    probabilities = np.full(clusters.n_clusters, 1 / clusters.n_clusters)
    row_count = len(clusters.positive_patients) + len(clusters.negative_patients)
    for batch in iter_batches(replicates, row_count):
        weights = np.zeros((batch.stop - batch.start, clusters.n_clusters), np.intp)
        redraw_mask = np.ones(len(weights), bool)
        while redraw_mask.any():
            weights[redraw_mask] = rng.multinomial(clusters.n_clusters, probabilities, int(redraw_mask.sum()))
            redraw_mask = (weights @ clusters.row_counts == 0).any(axis=1)
        yield weights


def compute_weighted_counts(ranking: Ranking, weights: Ints) -> tuple[Ints, Ints]:
    """Return tp and fp at every curve point, for each row of the patient frequency `weights`."""

    def accumulate_weights(patients: Ints, observed_counts: Ints) -> Ints:
        totals = np.zeros((len(weights), len(patients) + 1), np.intp)
        np.cumsum(weights[:, patients], axis=1, out=totals[:, 1:])
        return totals[:, observed_counts]

    positives, negatives = ranking.sorted_patients
    return accumulate_weights(positives, ranking.curve.tp), accumulate_weights(negatives, ranking.curve.fp)
