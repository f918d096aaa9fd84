import pytest

from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.reshape import ExpandCounts
from tests.support.projects import build_test_project, compute_records, get_error, set_design, set_predictors

# By patient, the positives' ages 40 and 70 exceed the negatives' 50 and 60 in 2 of 4 pairs. By row, patient "a"
# counts three times, which gives 2 of 8 pairs.
COLUMNS = {
    "id": list("aaabcd"),
    "age": [40, 40, 40, 70, 50, 60],
    "size": [1, 3, 5, 6, 2, 4],
    "weight": [2, 1, 1, 1, 1, 1],
}
TRUTH = [1, 1, 1, 1, 0, 0]


def build_patient_project(*predictor_keys, truth=TRUTH, unit=None, **columns):
    project = set_predictors(build_test_project(truth, **{**COLUMNS, **columns}), *predictor_keys)
    return set_design(project, patient="id", unit=unit)


def compute_aucs(project):
    return {row["test"]: row["estimate"] for row in compute_records(project, "auc")}


def is_clustered(project):
    return project.compute_results().sample.is_clustered


@pytest.mark.parametrize("ages", [COLUMNS["age"], ["", 40, "NA", 70, 50, 60], ["<45", "< 45", "<45.0", 70, 50, 60]])
def test_rows_that_agree_are_merged(ages):
    project = build_patient_project("age", age=ages)
    assert compute_aucs(project) == {"age": 2 / 4}
    assert not is_clustered(project)
    assert project.compute_results().sample.audit.merged_rows.tolist() == [1, 2]


def test_repeated_identifier_is_detected_in_a_table_with_counts():
    chart_numbers = [10_000 + 37 * (row // 3) for row in range(60)]
    project = build_test_project([row // 3 % 2 for row in range(60)], x=range(60), Akte=chart_numbers, n=[2] * 60)
    project = set_predictors(project, "x").apply_edit(AddStep(ExpandCounts(column="n")))
    assert "“Akte” repeats" in get_error(project).message


def test_rows_with_different_results_are_clustered():
    project = build_patient_project("size")
    assert compute_aucs(project) == {"size": 5 / 8}
    assert is_clustered(project)


def test_rows_with_different_outcomes_are_clustered():
    project = build_patient_project("age", truth=[1, 1, 0, 1, 0, 0])
    # The positives 40, 40 and 70 against the negatives 40, 50 and 60.
    assert compute_aucs(project) == pytest.approx({"age": 4 / 9})
    assert is_clustered(project)


@pytest.mark.parametrize("predictor_keys", [("age", "size"), ("size", "age")])
def test_predictors_that_imply_different_units_raise(predictor_keys):
    project = build_patient_project(*predictor_keys)
    error = get_error(project)
    assert "agree on “age” but differ in “size”" in error.message
    assert compute_aucs(project.apply_edit(error.fixes[0].edit)) == {"age": 2 / 8, "size": 5 / 8}


def test_stored_unit_does_not_depend_on_the_predictors():
    assert compute_aucs(build_patient_project("age", unit="row")) == {"age": 2 / 8}


@pytest.mark.parametrize(("truth", "key"), [(TRUTH, "size"), ([1, 1, 0, 1, 0, 0], "truth")])
def test_patient_unit_raises_for_rows_that_differ(truth, key):
    error = get_error(build_patient_project("age", "size", truth=truth, unit="patient"))
    assert (error.column, error.rows.tolist()) == (key, [0, 1, 2])


def test_changing_the_patient_column_resets_the_unit():
    assert set_design(build_patient_project("age", unit="row"), patient="weight").spec.design.unit is None


def test_counts_are_not_discarded_by_merging_rows():
    project = build_patient_project("age").apply_edit(AddStep(ExpandCounts(column="weight")))
    assert compute_aucs(project) == pytest.approx({"age": 2 / 10})
    assert "repeated by their counts" in get_error(set_design(project, unit="patient")).message
