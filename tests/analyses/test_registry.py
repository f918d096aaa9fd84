"""The declarations of analyses, and the runner's enforcement of them."""

from dataclasses import replace

import numpy as np
import pytest

from rocdesk.analyses.base import Analysis, Context
from rocdesk.analyses.inference_options import InferenceOptions
from rocdesk.analyses.registry import ALL_ANALYSES, ANALYSES_BY_NAME
from rocdesk.analyses.runner import run_analysis
from rocdesk.core.options import Options, RemoveAnalysis
from rocdesk.document.section import Section
from rocdesk.study.samples.base import Feature
from rocdesk.study.samples.binary import BinarySample
from tests.support.projects import set_design
from tests.support.simulated_cohort import PARTITION, SCORES_A, SCORES_B, build_study_project

DESIGN_VALUES = {
    Feature.CLUSTERS: {"patient": "id"},
    Feature.SPLIT: {"split": "set"},
    Feature.AVAILABLE_CASES: {"use_available_cases": True},
}
DUMMY_ANALYSIS = Analysis(
    name="dummy",
    title="Dummy",
    sample_type=BinarySample,
    options_type=Options,
    compute=lambda context, options: "computed",
    describe=lambda context, options, result: Section("dummy", "Dummy", ()),
)


def build_context(*features):
    incomplete_scores = [*SCORES_B[:-1], ""]
    project = build_study_project(("a", "b"), a=SCORES_A, b=incomplete_scores, id=np.arange(120) // 2, set=PARTITION)
    project = set_design(project, assume_independent_rows=Feature.CLUSTERS not in features)
    for feature in features:
        project = set_design(project, **DESIGN_VALUES[feature])
    sample = project.compute_results().sample
    assert sample.features == set(features)
    return Context(sample, InferenceOptions(), resample=True)


@pytest.mark.parametrize("feature", Feature)
def test_runner_refuses_undeclared_feature_without_computing(feature):
    analysis = replace(
        DUMMY_ANALYSIS,
        supports=frozenset(Feature) - {feature},
        compute=lambda context, options: pytest.fail("compute was called"),
    )
    error = run_analysis(analysis, build_context(feature), Options()).section.error
    assert error.message == f"Dummy can't be used with {feature.value}."
    assert [fix.edit for fix in error.fixes] == [RemoveAnalysis("dummy")]


@pytest.mark.parametrize("feature", Feature)
def test_runner_accepts_declared_feature(feature):
    run = run_analysis(replace(DUMMY_ANALYSIS, supports=frozenset({feature})), build_context(feature), Options())
    assert (run.result, run.section.error) == ("computed", None)


def test_analysis_supports_no_feature_by_default():
    assert run_analysis(DUMMY_ANALYSIS, build_context(), Options()).result == "computed"
    error = run_analysis(DUMMY_ANALYSIS, build_context(*Feature), Options()).section.error
    assert all(feature.value in error.message for feature in Feature)


def test_analyses_with_same_name_share_options_type_and_differ_in_sample_type():
    assert len({(analysis.name, analysis.sample_type) for analysis in ALL_ANALYSES}) == len(ALL_ANALYSES)
    for analysis in ALL_ANALYSES:
        assert analysis.options_type is ANALYSES_BY_NAME[analysis.name].options_type
        assert set(analysis.dependencies) <= ANALYSES_BY_NAME.keys()
