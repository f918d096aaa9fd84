import numpy as np
import pytest

from rocdesk.core.errors import DataError
from rocdesk.study.filters import evaluate_filter
from rocdesk.study.spec import RowFilter
from tests.support.table_files import build_variable


def partition_cells(cells, condition, *, is_identifier=False, **coding_fields):
    """Return the cells that pass a `condition` such as ">= 5", and those that are undecided."""
    operator, value = condition.split()
    row_filter = RowFilter(column="x", operator=operator, value=value)
    result = evaluate_filter(row_filter, build_variable(cells, **coding_fields), is_identifier=is_identifier)
    cell_array = np.array(cells, object)
    return cell_array[result.passing_mask].tolist(), cell_array[result.undecided_mask].tolist()


@pytest.mark.parametrize(
    ("condition", "expected_cells"),
    [
        ("< 5", ["<5"]),
        ("<= 5", ["<5", "≤5", 5]),
        ("< 3", []),
        ("> 3", [5, 8, "≥8", ">8"]),
        ("> 8", [">8"]),
        (">= 8", [8, "≥8", ">8"]),
        ("= 5", [5]),
        ("!= 5", ["<5", 8, "≥8", ">8"]),
        ("!= 8", ["<5", "≤5", 5, ">8"]),
        ("!= 3", [5, 8, "≥8", ">8"]),
        ("= <5", ["<5"]),
    ],
)
def test_censored_value_passes_only_if_every_possible_value_does(condition, expected_cells):
    assert partition_cells(["<5", "≤5", 5, "", 8, "≥8", ">8"], condition) == (expected_cells, [])


def test_grades_are_compared_by_rank():
    grades = ("2", "3", "4a", "4b", "5")
    assert partition_cells(grades, ">= 3", order=grades) == (["3", "4a", "4b", "5"], [])
    assert partition_cells(grades, "< 4B", order=grades) == (["2", "3", "4a"], [])
    with pytest.raises(DataError, match="needs one of the grades"):
        partition_cells(grades, ">= 4", order=grades)


def test_unresolved_cell_is_undecided_unless_it_fails_under_every_meaning():
    ages = [45, "fifty", 999, 62, 70]
    assert partition_cells(ages, ">= 50") == ([62, 70], ["fifty", 999])
    assert partition_cells(ages, "< 50") == ([45], ["fifty"])
    assert partition_cells(ages, ">= 50", genuine=("999",), missing=("fifty",)) == ([999, 62, 70], [])


def test_missing_value_fails_an_inequality():
    assert partition_cells(["a", "", "NA", "lost", "b"], "!= A", missing=("lost",)) == (["b"], [])


def test_single_precision_value_equals_its_decimal():
    assert partition_cells(["0.69999999", "0.60000002"], ">= 0.7") == (["0.69999999"], [])


def test_identifier_is_compared_by_spelling():
    assert partition_cells(["007", "7", "8"], "!= 007", is_identifier=True) == (["7", "8"], [])
    assert partition_cells(["007", "7", "8"], "!= 007") == (["8"], [])
