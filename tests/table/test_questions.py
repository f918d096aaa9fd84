import numpy as np
import pytest

from rocdesk.core.errors import DataError
from rocdesk.table.questions import describe_coding, require_labels, require_resolved
from tests.support.table_files import build_variable


@pytest.mark.parametrize("error_text", ["#NAME?", "#DIV/0!", "#WERT!", "#¡VALOR!", "#NV", "Err:502", "########"])
@pytest.mark.parametrize(
    ("other_cell", "coding_fields", "check"),
    [("1.5", {}, require_resolved), ("yes", {}, require_labels), ("low", {"order": ("low", "high")}, require_resolved)],
)
def test_formula_error_is_neither_a_grade_nor_a_label(error_text, other_cell, coding_fields, check):
    cells = [other_cell, error_text, error_text]
    with pytest.raises(DataError, match="formula errors") as raised:
        check(build_variable(cells, **coding_fields), np.arange(3))
    (fix,) = raised.value.fixes
    assert (raised.value.rows.tolist(), fix.edit.coding.missing) == ([1, 2], (error_text,))
    check(build_variable(cells, missing=(error_text,), **coding_fields), np.arange(3))


@pytest.mark.parametrize("field_name", ["missing", "undetected", "overrange", "genuine", "order"])
def test_free_text_is_only_in_the_private_text_of_a_note(field_name):
    texts = ("1", "2", "redraw MRN7003") if field_name == "order" else ("redraw MRN7003",)
    (note,) = describe_coding(build_variable([1, 2, "redraw MRN7003"], **{field_name: texts}), np.arange(3))
    assert "MRN7003" not in note.text
    assert "MRN7003" in note.private_text


def test_common_missing_codes_are_quoted():
    (note,) = describe_coding(build_variable([1, 999, "lost"], missing=("999", "lost")), np.arange(3))
    assert (note.text, note.private_text) == ("In x, “999” and “lost” counted as no result (2 rows).", "")
