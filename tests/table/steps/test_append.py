import openpyxl
import pandas as pd
import pyreadstat
import pytest

from rocdesk.core.errors import DataError
from rocdesk.importers.loading import read_file
from rocdesk.table.column import CellKind
from rocdesk.table.steps.append import parse_pasted_rows
from tests.support.table_files import get_texts, parse_pasted_text

TABLE_TEXT = "id;truth;x\nA;1;1,5\nB;0;2,5\n"


def append_text(dataset, text):
    return parse_pasted_rows(text, dataset.columns).apply(dataset)


def test_cells_are_parsed_with_the_decimal_mark_of_the_column():
    dataset = append_text(parse_pasted_text(TABLE_TEXT), "C\t1\t3,50\r\n\t\t\r\nD\t0\t4.25\t\r\nA\t\t<0,1\r\n")
    assert [get_texts(column)[2:] for column in dataset.columns] == [
        ["C", "D", "A"],
        ["1", "0", ""],
        ["3.5", "4.25", "<0,1"],
    ]
    assert dataset.by_key["x"].numbers.tolist() == [1.5, 2.5, 3.5, 4.25, 0.1]
    assert dataset.row_numbers.tolist() == [2, 3, 4, 5, 6]


def test_header_assigns_cells_by_name():
    dataset = append_text(parse_pasted_text(TABLE_TEXT), "X\tTruth\n7\t1\n")
    assert [get_texts(column)[2:] for column in dataset.columns] == [[""], ["1"], ["7"]]


def test_value_labels_and_declared_missing_codes_keep_their_meaning(tmp_path):
    path = tmp_path / "a.sav"
    frame = pd.DataFrame({"truth": [1.0, 0.0], "x": [2.5, 999.0]})
    labels = {"truth": {0: "Healthy", 1: "Ill"}}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"x": [999.0]})
    truth, scores = append_text(read_file(path), "0\t999\nill\t3\n").columns
    assert get_texts(truth) == ["Ill", "Healthy", "Healthy", "Ill"]
    assert truth.numbers.tolist() == [1, 0, 0, 1]
    assert scores.get_kind_mask(CellKind.MISSING).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no rows"),
        ("id\ttruth\tx\n", "no rows"),
        ("C\t1\t2\nD\t1\n", "row 2 has 2 cells, but needs 3"),
        ("C\t1\t2\t3\n", "row 1 has 4 cells"),
        ("C,1,2\n", "separated by tabs"),
        ("id\ttruth\ty\nC\t1\t2\n", "no column “y”"),
        ("id\tx\tx\nC\t1\t2\n", "twice"),
        ("name\till\tscore\nC\t1\t2\n", "neither numbers nor"),
        ("1\tC\t2\n", "don't fit “id” and “truth”"),
        ('"C\t1\t2\n', "can't be split"),
    ],
)
def test_text_that_does_not_fit_is_refused(text, expected_message):
    with pytest.raises(DataError, match=expected_message):
        append_text(parse_pasted_text(TABLE_TEXT), text)


def build_table(cells):
    return parse_pasted_text("id;x\n" + "".join(f"P{index};{cell}\n" for index, cell in enumerate(cells.split())))


@pytest.mark.parametrize(
    ("cells", "text", "expected_number"),
    [
        ("500,25 2.107,5", "1.250", 1250),
        ("500,25 2.107,5", "-1.250", -1250),
        ("500,25 2.107,5", "1.250,5", 1250.5),
        ("500,25 2.107,5", "1.25", 1.25),
        ("2,5 1.250 2.107,5", "1.250", 1250),
        ("2,5 2.107,5", "1,250", 1.25),
        ("2,5 2.107,5", "1.2570", 1.257),
        ("1,5 2,5", "1.257", 1.257),
        ("1,5 2,5", "<1.257", 1.257),
        ("850.5 920.5", "1,286", 1286),
        ("2.5 920.5", "1.286", 1.286),
        ("10% 45%", "5%", 5),
        ("10% 45%", "5", 5),
        ("0.1 0.45", "0%", 0),
    ],
)
def test_number_gets_the_scale_of_the_column(cells, text, expected_number):
    assert append_text(build_table(cells), f"Q\t{text}").by_key["x"].numbers[-1] == expected_number


@pytest.mark.parametrize(
    ("cells", "text", "expected_message"),
    [
        ("2,5 2.107,5", "1.250", "“1.250” in “x” may mean 1.25 or 1250"),
        ("2.5 7.5", "5,250", "may mean 5.25 or 5250"),
        ("850.5 920.5", "1.250", "may mean 1.25 or 1250"),
        ("0.1 0.45", "<5%", "may mean 0.05 or 5"),
        ("10% 45%", "0.05", "may mean 5% or 0.05%"),
    ],
)
def test_number_with_two_plausible_values_is_refused(cells, text, expected_message):
    with pytest.raises(DataError, match=expected_message):
        append_text(build_table(cells), f"Q\t{text}")


def test_cells_match_the_number_formats_of_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["id", "x"])
    for row in range(2, 10):
        sheet.cell(row, 1, row).number_format = "000"
        sheet.cell(row, 2, row / 10).number_format = "0%"
    workbook.save(tmp_path / "a.xlsx")
    dataset = read_file(tmp_path / "a.xlsx")
    assert get_texts(append_text(dataset, "7\t0.05\n21\t0.1").by_key["id"])[-2:] == ["007", "21"]
    with pytest.raises(DataError, match=r"“5%” may mean 0\.05 or 5, because the numbers in “x”"):
        append_text(dataset, "021\t5%")


def test_identifier_is_not_padded_if_the_column_has_both_spellings():
    assert get_texts(append_text(build_table("007 7 8"), "Q\t7").by_key["x"]) == ["007", "7", "8", "7"]


def test_declared_missing_code_is_recognized_by_value(tmp_path):
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(pd.DataFrame({"x": [2.5, 8.0]}), path, missing_ranges={"x": [8.0]})
    (scores,) = append_text(read_file(path), "8.0\n8.5\n").columns
    assert scores.get_kind_mask(CellKind.MISSING).tolist() == [False, True, True, False]
