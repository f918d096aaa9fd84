import pytest

from rocdesk.core.errors import DataError
from tests.support.projects import build_test_project, compute_records, join_note_texts


@pytest.mark.parametrize(
    ("truth", "scores", "expected_note"),
    [([1, 1, 0, 0], [5, 5, 5, 5], "same value in every patient"), ([1, 0, 0, 0], [2.5, 1, 2, 3], "only one patient")],
)
def test_degenerate_sample_gets_a_note_and_a_wide_interval(truth, scores, expected_note):
    project = build_test_project(truth, x=scores)
    assert expected_note in join_note_texts(project.compute_results().sections)
    (row,) = compute_records(project, "auc")
    assert row["ci_high"] - row["ci_low"] > 0.5


def test_single_class_raises():
    with pytest.raises(DataError, match="only one class"):
        build_test_project([1, 1, 1], x=[1, 2, 3]).compute_results()
