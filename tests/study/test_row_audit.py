import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.brute_force import compute_pair_scores
from tests.support.projects import add_filter, build_test_project, compute_records, exclude_rows

CELLS = st.one_of(st.integers(10, 30), st.sampled_from(["", "NA"]))


@given(st.lists(st.tuples(st.booleans(), CELLS, CELLS), max_size=25), st.sets(st.integers(2, 26)), st.integers(10, 25))
def test_every_row_is_analysed_or_excluded_exactly_once(rows, excluded_rows, threshold):
    truth, a, b = zip((True, 30, 12), (False, 28, 11), *rows, strict=True)
    excluded_rows = [row for row in excluded_rows if row < len(truth)]
    project = exclude_rows(build_test_project(truth, a=a, b=b), excluded_rows, "clotted")
    project = add_filter(project, "a", ">=", threshold)
    complete_rows = [row for row in range(len(truth)) if isinstance(a[row], int) and isinstance(b[row], int)]
    expected_rows = [row for row in complete_rows if row not in excluded_rows and a[row] >= threshold]
    audit = project.compute_results().sample.audit
    assert audit.analysed_rows.tolist() == expected_rows
    audited_rows = np.concatenate([expected_rows, *(exclusion.rows for exclusion in audit.exclusions)])
    assert sorted(audited_rows) == list(range(len(truth)))
    scores = np.array([b[row] for row in expected_rows])
    expected_auc = compute_pair_scores(np.array(truth)[expected_rows], scores).mean()
    assert compute_records(project, "auc")[1]["estimate"] == pytest.approx(expected_auc)
