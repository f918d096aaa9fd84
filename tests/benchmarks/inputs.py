"""Simulated inputs of the benchmarks."""

import numpy as np
import pandas as pd


def simulate_arrays(row_count, predictor_count, rng, score_kind):
    """Return the truth, followed by the scores of each predictor."""
    prevalence = 0.01 if score_kind == "rare" else 0.3
    truth = rng.permutation(row_count) < max(5, row_count * prevalence)
    shared_noise = rng.normal(size=row_count)
    score_arrays = []
    for _ in range(predictor_count):
        scores = 0.7 * (shared_noise + rng.normal(size=row_count)) + rng.uniform(1, 1.4) * truth
        if score_kind == "five-point":
            scores = np.clip(np.round(scores + 2), 1, 5)
        elif score_kind == "rounded":
            scores = scores.round(1)
        score_arrays.append(scores)
    return truth, *score_arrays


def build_predictor_names(predictor_count):
    return tuple(f"marker{index}" for index in range(predictor_count))


def simulate_table(row_count, predictor_count, rng, score_kind):
    """Return a DataFrame of the predictors and four other columns: disease, risk, site and family."""
    truth, *score_arrays = simulate_arrays(row_count, predictor_count, rng, score_kind)
    columns = {"disease": truth.astype(int)}
    for name, scores in zip(build_predictor_names(predictor_count), score_arrays, strict=True):
        columns[name] = scores.round(6)
    columns["risk"] = (1 / (1 + np.exp(1.5 - rng.normal(truth, 1)))).round(6)
    columns["site"] = rng.integers(1, 4, row_count)
    columns["family"] = rng.integers(0, row_count // 2, row_count)
    return pd.DataFrame(columns)
