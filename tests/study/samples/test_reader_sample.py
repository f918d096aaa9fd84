from itertools import product

import pytest

from rocdesk.project.opening import open_project
from rocdesk.table.source import ReadOptions
from tests.support.projects import compute_records, get_error


def build_reads_csv(mistyped_rows=(), mistyped_name=""):
    lines = ["reader,modality,case,truth,rating"]
    for row, (reader, modality, case) in enumerate(product(range(3), ("CT", "MRI"), range(12))):
        name = mistyped_name if row in mistyped_rows else modality
        lines.append(f"R{reader},{name},{case},{case % 2},{row * 7 % 5 + 2 * (case % 2)}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("mistyped_rows", "mistyped_name", "location"),
    [([3], "CT.", "row 5"), ([3, 4], "TC", "rows 5 and 6"), ([3], "x", "row 5"), (range(12), "CT.", "rows 2, 3")],
)
def test_mistyped_modality_is_located_and_corrected(tmp_path, mistyped_rows, mistyped_name, location):
    (path := tmp_path / "reads.csv").write_text(build_reads_csv())
    expected_records = compute_records(open_project(path, ReadOptions()))
    path.write_text(build_reads_csv(mistyped_rows, mistyped_name))
    project = open_project(path, ReadOptions())
    error = get_error(project)
    assert f"“{mistyped_name}” only in {location}" in error.message
    assert compute_records(project.apply_edit(error.fixes[0].edit)) == expected_records
