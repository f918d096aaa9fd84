"""A simulated cohort of 120 patients with two markers, for the tests of analyses."""

import numpy as np

from rocdesk.project.project import Project
from tests.support.brute_force import compute_pair_scores
from tests.support.projects import build_test_project, set_options, set_predictors

_RNG = np.random.default_rng(1)
TRUTH = np.arange(120) % 3 == 0
SCORES_A = (TRUTH * 1.4 + _RNG.normal(size=120)).round(3)
SCORES_B = (TRUTH * 0.9 + _RNG.normal(size=120)).round(3)
PARTITION = np.where(np.arange(120) < 70, "Train", "Test")


def build_study_project(predictor_keys, **columns) -> Project:
    """Return a project with the outcome `TRUTH` and `columns`, of which `predictor_keys` are selected."""
    project = build_test_project(TRUTH, **{name: list(map(str, values)) for name, values in columns.items()})
    return set_options(set_predictors(project, *predictor_keys), "inference", replicates=400)


def compute_brute_force_auc(truth, scores) -> float:
    return float(compute_pair_scores(truth, scores).mean())
