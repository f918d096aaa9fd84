"""Rows with no patient identifier."""

from pathlib import Path

import pytest

from tests.support.projects import (
    add_filter,
    build_test_project,
    compute_records,
    get_error,
    list_fix_arguments,
    parse_project,
    set_coding,
    set_design,
    set_predictors,
)


def build_unidentified_project(cell):
    """Return a project whose rows 2 and 5 have `cell` as their identifier."""
    project = build_test_project([1, 1, 1, 0, 0, 0], id=[1, 2, cell, 3, 4, cell], x=[6, 3, 1, 4, 2, 5])
    return set_design(set_predictors(project, "x"), patient="id")


@pytest.mark.parametrize("cell", ["", "NA", "999", "unknown"])
def test_rows_without_identifier_raise_until_excluded_or_separated(cell):
    project = set_coding(build_unidentified_project(cell), "id", missing=("999", "unknown"))
    error = get_error(project)
    assert "names no patient in rows 4 and 7" in error.message
    assert (error.column, error.rows.tolist()) == ("id", [2, 5])
    excluding_project, separating_project, _ = (project.apply_edit(fix.edit) for fix in error.fixes)
    assert compute_records(excluding_project, "auc")[0]["estimate"] == 3 / 4
    (exclusion,) = excluding_project.compute_results().sample.audit.exclusions
    assert (exclusion.reason, exclusion.rows.tolist()) == ("no id", [2, 5])
    assert compute_records(separating_project, "auc")[0]["estimate"] == pytest.approx(4 / 9)
    assert separating_project.compute_results().sample.describe_size() == "6 patients"


def test_repeated_suspected_code_is_not_taken_as_one_patient():
    assert "Is 999 a code for a missing value" in get_error(build_unidentified_project(999)).message


def test_filtered_row_needs_no_identifier():
    project = add_filter(add_filter(build_unidentified_project(""), "x", "!=", 1), "x", "!=", 5)
    assert compute_records(project, "auc")[0]["estimate"] == 3 / 4


def test_reader_table_with_a_patient_and_an_eye_proposes_the_eye_as_the_case():
    path = Path(__file__).parent / "regressions" / "readers_repeated_patient.csv"
    project = parse_project([path, "--truth", "truth", "--test", "rating"])
    assert list_fix_arguments(project)[0] == ["--reader", "reader", "--modality", "modality", "--case", "eye"]
