import numpy as np
import pytest

from rocdesk.table.labels import parse_typed_number
from tests.support.table_files import build_variable


def renumber_codes(codes):
    """Number the codes in order of first appearance, keeping -1."""
    distinct_codes = list(dict.fromkeys(code for code in codes.tolist() if code >= 0))
    return [distinct_codes.index(code) if code >= 0 else -1 for code in codes.tolist()]


@pytest.mark.parametrize(
    ("cells", "expected_label_codes", "expected_identifier_codes"),
    [
        (["007", "7", "07", "007", "8"], [0, 0, 0, 0, 1], [0, 1, 2, 0, 3]),
        (["P 1", "p  1", "Ｐ １", "P1"], [0, 0, 0, 1], [0, 0, 0, 1]),
        (["12", "１２", "0", "00"], [0, 0, 1, 1], [0, 0, 1, 2]),
        (["a", "", "NA", "A", ""], [0, -1, -1, 0, -1], [0, -1, -1, 0, -1]),
        (["5", "<5", "5"], [0, 1, 0], [0, 1, 0]),
        (["123456789012345", "123456789012346"], [0, 1], [0, 1]),
        (["12345678901234567891", "12345678901234567892"], [0, 0], [0, 1]),
    ],
)
def test_labels_compare_numbers_by_value_and_identifiers_by_spelling(
    cells, expected_label_codes, expected_identifier_codes
):
    variable = build_variable(cells)
    assert renumber_codes(variable.label_codes) == expected_label_codes
    assert renumber_codes(variable.identifier_codes) == expected_identifier_codes


@pytest.mark.parametrize(("cells", "code"), [([1, 999, 2, 999], "999"), (["a", "Unknown", "b", "unknown"], "UNKNOWN")])
def test_missing_code_is_neither_label_nor_identifier(cells, code):
    variable = build_variable(cells, missing=(code,))
    assert renumber_codes(variable.label_codes) == renumber_codes(variable.identifier_codes) == [0, -1, 1, -1]
    assert not variable.match_texts(code).any()


def test_labels_are_sorted_by_frequency_and_named_by_commonest_spelling():
    labels = build_variable(["Yes", "no", "No", "", "No", "Yes", "No"]).get_labels(np.arange(7))
    assert labels.names == ("No", "Yes")
    assert labels.counts == (4, 2)
    assert labels.spellings == (("No", "no"), ("Yes",))
    assert labels.codes.tolist() == [1, 0, 0, -1, 0, 1, 0]
    assert labels.find_all(["YES", "maybe", "yes", " no "]) == [1, 0]


def test_labels_cover_only_the_requested_rows():
    variable = build_variable(["a", "b", "c", "c"])
    assert variable.get_labels(np.array([3, 0, 2])).names == ("c", "a")
    assert variable.get_labels(np.arange(4), max_count=2) is None


def test_numeric_label_is_found_by_value():
    labels = build_variable([1, 1, 2.5]).get_labels(np.arange(3))
    assert [labels.find(text) for text in ("1.0", "01", "2.50", "3", "one")] == [0, 0, 1, None, None]


@pytest.mark.parametrize(
    ("cells", "text", "expected_rows"),
    [
        (["007", "7", "07"], "007", [0]),
        (["007", "7", "07"], "7", [1]),
        (["007", "008", "007"], "7", [0, 2]),
        (["P1", "p1", "P10"], "P1", [0, 1]),
    ],
)
def test_identifier_matches_by_value_only_without_an_exact_match(cells, text, expected_rows):
    assert np.flatnonzero(build_variable(cells).match_texts(text, as_identifier=True)).tolist() == expected_rows


def test_label_matches_every_spelling_of_a_number_but_no_limit():
    assert build_variable(["007", "7", "<7", "8"]).match_texts("7").tolist() == [True, True, False, False]


def test_identifier_names_keep_leading_zeros():
    names, codes = build_variable(["007", "7", "", "007"]).get_identifier_names(np.arange(4))
    assert [names[code] if code >= 0 else None for code in codes] == ["007", "7", None, "007"]


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [("1.5", ",", 1.5), ("1,5", ",", 1.5), ("1,5", ".", None), ("1,500", ".", 1500), ("<5", ".", None)],
)
def test_typed_number_accepts_a_point_or_the_decimal_mark_of_the_column(text, decimal, expected):
    assert parse_typed_number(text, decimal) == expected
