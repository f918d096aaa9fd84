import pytest

from rocdesk.table.column import CellKind
from tests.support.table_files import get_kinds, get_numbers, parse_pasted_text


def format_table(separator, *columns):
    named_columns = [[f"x{i}", *cells] for i, cells in enumerate(columns)]
    rows = zip(["id", "a", "b", "c"], *named_columns, strict=True)
    return "\n".join(separator.join(row) for row in rows)


@pytest.mark.parametrize(
    ("separator", "cells", "other_cells", "expected_numbers", "expected_ambiguous"),
    [
        (";", "1,286 0,435 2", "1 2 3", [1.286, 0.435, 2], ""),
        ("\t", "1,286 2,5 2", "1.5 2 3", [1.286, 2.5, 2], ""),
        ("\t", "1,286 1,000.5 2", "1,5 2 3", [1286, 1000.5, 2], ""),
        ("\t", "1,286 2,500 950", "1.5 2 3", [1286, 2500, 950], ""),
        ("\t", "1,286 2,500 3,100", "1,5 2 3", [1.286, 2.5, 3.1], ""),
        (";", "1.286 2.500 950", "1,5 2 3", [1286, 2500, 950], ""),
        (";", "1,286 2,500 3,100", "1 2 3", [1.286, 2.5, 3.1], ""),
        (",", "1.286 2.500 3.100", "1 2 3", [1.286, 2.5, 3.1], ""),
        ("\t", "1,286 2,500 3,100", "1 2 3", [1.286, 2.5, 3.1], "1,286"),
        ("\t", "1,286 2,500 950", "1 2 3", [1286, 2500, 950], "1,286"),
        (";", "1.286 2.500 950", "1 2 3", [1286, 2500, 950], "1.286"),
        (",", '"1,286" "2,500" "3,100"', "1 2 3", [1286, 2500, 3100], "1,286"),
        ("\t", "1.286 2.500 950", "1.5 2 3", [1.286, 2.5, 950], "1.286"),
        (",", "1.286 2.500 3.100", '"1,2" 2 3', [1286, 2500, 3100], "1.286"),
        (";", "1,286 2,500 3,100", "1.5 2 3", [1286, 2500, 3100], "1,286"),
    ],
)
def test_mark_is_inferred_from_column_then_file_then_separator(
    separator, cells, other_cells, expected_numbers, expected_ambiguous
):
    column = parse_pasted_text(format_table(separator, cells.split(), other_cells.split())).columns[1]
    assert (get_numbers(column), column.ambiguous_text) == (expected_numbers, expected_ambiguous)


def test_requested_mark_applies_only_to_ambiguous_columns():
    dataset = parse_pasted_text(format_table("\t", ["1,286", "2,500", "950"], ["0.5", "1.5", "2"]), decimal=",")
    assert [get_numbers(column) for column in dataset.columns[1:]] == [[1.286, 2.5, 950], [0.5, 1.5, 2]]
    assert (dataset.columns[1].ambiguous_text, dataset.source.applied_options.decimal) == ("", ",")


def test_single_typo_does_not_confirm_a_thousands_separator():
    content = "id;x\n" + "".join(f"P{i};{i},125\n" for i in range(1, 9)) + "P9;.5\n"
    assert parse_pasted_text(content).columns[1].ambiguous_text == "1,125"
    column = parse_pasted_text(content, decimal=",").columns[1]
    assert (get_numbers(column), column.ambiguous_text) == ([i + 0.125 for i in range(1, 9)] + [None], "")


def test_cell_with_the_minority_mark_is_a_word():
    column = parse_pasted_text(format_table(";", ["1,5", "2,5", "3.5"])).columns[1]
    assert (get_numbers(column), get_kinds(column), column.decimal) == (
        [1.5, 2.5, None],
        [None, None, CellKind.WORD],
        ",",
    )


def test_percentage_among_proportions_is_a_word():
    proportions, percentages = parse_pasted_text(
        format_table("\t", ["0.3", "0.6", "45%"], ["30", "60", "45%"])
    ).columns[1:]
    assert (get_numbers(proportions), get_kinds(proportions)[2]) == ([0.3, 0.6, None], CellKind.WORD)
    assert get_numbers(percentages) == [30, 60, 45]


@pytest.mark.parametrize(("separator", "other_cells"), [("\t", "1.5 2 3"), (",", "1.5 2 3"), (",", "1 2 3")])
def test_possible_score_list_is_ambiguous_until_the_mark_is_requested(separator, other_cells):
    content = format_table(separator, ['"3,2"', "4", "5"], other_cells.split())
    assert parse_pasted_text(content).columns[1].ambiguous_text == "3,2"
    for decimal, expected in [(".", None), (",", 3.2)]:
        column = parse_pasted_text(content, decimal=decimal).columns[1]
        assert (get_numbers(column), column.ambiguous_text) == ([expected, 4, 5], "")


def test_two_group_separators_determine_the_mark():
    content = "id,x\n" + "".join(f'P{i},"{i},500"\n' for i in range(1, 9)) + 'P9,"1,390,800"\n'
    column = parse_pasted_text(content).columns[1]
    assert (get_numbers(column), column.ambiguous_text) == ([*range(1500, 9000, 1000), 1_390_800], "")
