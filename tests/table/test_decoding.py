import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rocdesk.core.errors import DataError
from rocdesk.table.questions import require_labels, require_resolved
from rocdesk.table.variable import CellStatus
from tests.support.table_files import build_variable

NAN = math.nan


@pytest.mark.parametrize(
    ("cell", "coding_fields", "expected_status", "expected_value"),
    [
        ("4.5", {}, CellStatus.VALID, 4.5),
        ("004", {}, CellStatus.VALID, 4),
        ("Inf", {}, CellStatus.VALID, math.inf),
        ("<1", {}, CellStatus.BELOW_LIMIT, 1),
        ("≤1", {}, CellStatus.BELOW_LIMIT, 1),
        (">8", {}, CellStatus.ABOVE_LIMIT, 8),
        (">=8", {}, CellStatus.ABOVE_LIMIT, 8),
        ("", {}, CellStatus.EMPTY, NAN),
        ("NA", {}, CellStatus.MISSING, NAN),
        ("999", {}, CellStatus.SUSPECTED_CODE, 999),
        ("999", {"missing": ("999.0",)}, CellStatus.MISSING_CODE, NAN),
        ("999", {"genuine": ("999",)}, CellStatus.VALID, 999),
        (">999", {"missing": ("999",)}, CellStatus.ABOVE_LIMIT, 999),
        ("lost", {}, CellStatus.WORD, NAN),
        ("Lost", {"missing": ("lost",)}, CellStatus.MISSING_CODE, NAN),
        ("n.d.", {"undetected": ("N.D.",)}, CellStatus.BELOW_LIMIT, 2),
        ("TNTC", {"overrange": ("tntc",)}, CellStatus.ABOVE_LIMIT, 7),
        ("2024-05-03", {}, CellStatus.DATE, NAN),
    ],
)
def test_cell_is_decoded_to_status_and_value(cell, coding_fields, expected_status, expected_value):
    variable = build_variable([2, cell, 3, 7, 5], **coding_fields)
    assert variable.status.tolist() == [CellStatus.VALID, expected_status, *[CellStatus.VALID] * 3]
    assert_array_equal(variable.values, [2, expected_value, 3, 7, 5])


def test_grades_are_decoded_to_ranks():
    variable = build_variable(["4A", "3", "", "5", "4c", "0", "4a"], order=("3", "4a", "4b", "5"), missing=("0",))
    assert_array_equal(variable.values, [2, 1, NAN, 4, NAN, NAN, 2])
    statuses = [CellStatus(status).name for status in variable.status]
    assert statuses == ["VALID", "VALID", "EMPTY", "VALID", "UNORDERED_GRADE", "MISSING_CODE", "VALID"]
    assert [variable.encode_value(text) for text in ("4B", "3.0", "4")] == [3, 1, None]


def test_grade_listed_twice_is_unresolved():
    variable = build_variable(["low", "high"], order=("low", "high", "LOW"))
    with pytest.raises(DataError, match="“low” twice"):
        require_resolved(variable, np.arange(2))


def test_overrange_word_does_not_take_its_limit_from_a_missing_code():
    for missing_codes in ((), ("999",)):
        variable = build_variable([20, "no amp", 999, 35, 30], overrange=("no amp",), missing=missing_codes)
        assert variable.implied_limits == {CellStatus.ABOVE_LIMIT: ">35"}


def test_missing_code_matches_after_noise_removal():
    variable = build_variable(["0.69999999", "99.900002", "0.30000001"], missing=("99.9",))
    assert_array_equal(variable.values, [0.7, NAN, 0.3])
    assert variable.noise_kind == "single_precision"


def test_bounds_include_the_limit_only_for_an_inclusive_sign():
    lower_bounds, upper_bounds = build_variable(["<5", "≤5", "6", "≥8", ">8"]).get_bounds()
    assert lower_bounds.tolist() == [-math.inf, -math.inf, 6, 8, math.nextafter(8, 9)]
    assert upper_bounds.tolist() == [math.nextafter(5, 4), 5, 6, math.inf, math.inf]


@pytest.mark.parametrize(("cell", "is_label"), [("lost", True), ("2024-05-03", True), ("999", False)])
def test_unresolved_cell_raises_only_if_its_row_is_needed(cell, is_label):
    variable = build_variable([2, cell, 3, 7, 5])
    require_resolved(variable, np.array([0, 2, 3, 4]))
    with pytest.raises(DataError, match=cell) as raised:
        require_resolved(variable, np.arange(5))
    assert (raised.value.column, raised.value.rows.tolist()) == ("x", [1])
    if is_label:
        require_labels(variable, np.arange(5))
    else:
        with pytest.raises(DataError, match=cell):
            require_labels(variable, np.arange(5))
