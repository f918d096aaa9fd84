import datetime as dt

import pandas as pd
import pyreadstat
import pytest

from rocdesk.core.errors import DataError
from rocdesk.importers.loading import read_file, read_preview
from rocdesk.table.column import CellKind
from rocdesk.table.source import ReadOptions
from tests.support.table_files import get_kinds, get_numbers, get_texts


@pytest.mark.parametrize("suffix", [".sav", ".zsav"])
def test_spss_value_labels_and_declared_missing_values_are_applied(tmp_path, suffix):
    path = tmp_path / f"study{suffix}"
    columns = {
        "grade": [1, 2, 3, 9, 4],
        "x": [1.5, 999, 990, None, 2.5],
        "site": ["a", "b", "x", "", "007"],
        "day": [dt.date(2024, 5, 3)] * 4 + [None],
    }
    pyreadstat.write_sav(
        pd.DataFrame(columns),
        path,
        compress=suffix == ".zsav",
        variable_value_labels={
            "grade": {1: "None", 2: "Mild", 3: "mild", 9: "Unknown"},
            "site": {"a": "Leeds"},
        },
        missing_ranges={"grade": [9], "x": [{"lo": 990, "hi": 999}], "site": ["x"]},
    )
    dataset = read_file(path)
    grade, x, site, day = dataset.columns
    assert get_texts(grade) == ["None", "Mild (2)", "mild (3)", "Unknown", "4"]
    assert (get_numbers(grade), get_kinds(grade)) == (
        [1, 2, 3, None, 4],
        [CellKind.LABEL] * 3 + [CellKind.MISSING, None],
    )
    assert (get_numbers(x), get_texts(x)) == ([1.5, None, None, None, 2.5], ["1.5", "999", "990", "", "2.5"])
    assert get_kinds(x) == [None, CellKind.MISSING, CellKind.MISSING, None, None]
    assert get_texts(site) == ["Leeds", "b", "x (missing)", "", "007"]
    assert get_kinds(site) == [CellKind.WORD, CellKind.WORD, CellKind.MISSING, None, CellKind.NUMBER]
    assert (get_numbers(day), get_kinds(day)) == ([None] * 5, [CellKind.DATE] * 4 + [None])
    assert dataset.row_numbers.tolist() == [1, 2, 3, 4, 5]


def test_stata_extended_missing_values_are_missing(tmp_path):
    path = tmp_path / "study.dta"
    pyreadstat.write_dta(
        pd.DataFrame({"rating": [1, "a", "b", 2]}),
        path,
        variable_value_labels={"rating": {1: "Low", "a": "Not readable"}},
        missing_user_values={"rating": ["a", "b"]},
    )
    (rating,) = read_file(path).columns
    assert (get_texts(rating), get_numbers(rating)) == (["Low", "Not readable", ".b", "2"], [1, None, None, 2])
    assert get_kinds(rating) == [CellKind.LABEL, CellKind.MISSING, CellKind.MISSING, None]
    result = read_preview(path, max_rows=3)
    assert (result.rows, result.file_kind) == ([["rating"], ["Low"], ["Not readable"]], "statistical")


@pytest.mark.parametrize("suffix", [".sav", ".dta", ".sas7bdat", ".xpt"])
def test_content_that_does_not_match_the_suffix_is_rejected(tmp_path, suffix):
    path = tmp_path / f"study{suffix}"
    path.write_text("a,b\n1,2\n" * 200)
    with pytest.raises(DataError, match="damaged"):
        read_file(path)


@pytest.mark.parametrize(("suffix", "write_file"), [(".sav", pyreadstat.write_sav), (".dta", pyreadstat.write_dta)])
def test_truncated_file_is_rejected(tmp_path, suffix, write_file):
    path = tmp_path / f"study{suffix}"
    write_file(pd.DataFrame({"x": [i + 0.5 for i in range(500)]}), path)
    path.write_bytes(path.read_bytes()[:-800])
    with pytest.raises(DataError, match="damaged"):
        read_file(path)


def test_value_labels_that_normalise_to_one_text_stay_distinct(tmp_path):
    path = tmp_path / "study.sav"
    pyreadstat.write_sav(pd.DataFrame({"grade": [1, 2]}), path, variable_value_labels={"grade": {1: "II", 2: "Ⅱ"}})
    assert get_texts(read_file(path).columns[0]) == ["II (1)", "Ⅱ (2)"]


def test_spss_date_with_declared_missing_value_and_invalid_date_is_read(tmp_path):
    path = tmp_path / "study.sav"
    seconds = (dt.datetime(2024, 5, 3, 14, 30) - dt.datetime(1582, 10, 14)).total_seconds()
    pyreadstat.write_sav(
        pd.DataFrame({"day": [seconds, 0, 1e14, None], "timestamp": [seconds] * 4, "time": [60, 3600, 90000, None]}),
        path,
        variable_format={"day": "ADATE10", "timestamp": "DATETIME20", "time": "TIME8"},
        missing_ranges={"day": [0]},
    )
    day, timestamp, time = read_file(path).columns
    assert get_texts(day) == ["2024-05-03", "0", "invalid date (100000000000000)", ""]
    assert get_kinds(day) == [CellKind.DATE, CellKind.MISSING, CellKind.DATE, None]
    assert get_texts(timestamp)[0] == "2024-05-03 14:30:00"
    assert get_texts(time) == ["00:01:00", "01:00:00", "1 day, 1:00:00", ""]


@pytest.mark.parametrize(
    ("suffix", "write_file"),
    [(".sav", pyreadstat.write_sav), (".dta", pyreadstat.write_dta), (".xpt", pyreadstat.write_xport)],
)
def test_dates_and_times_round_trip(tmp_path, suffix, write_file):
    values = {"day": dt.date(1955, 2, 28), "stamp": dt.datetime(2024, 5, 3, 14, 30, 5), "time": dt.time(9, 15)}
    write_file(pd.DataFrame({name: [value] for name, value in values.items()}), path := tmp_path / f"study{suffix}")
    assert [column.get_text(0) for column in read_file(path).columns] == list(map(str, values.values()))


@pytest.mark.parametrize(
    ("labels", "expected_numbers"),
    [
        (["10", "2", "3.5"], [10, 2, 3.5]),
        (["1", "2", "3", "<1"], [1, 2, 3, 1]),
        (["1", "2", "n.d."], [1, 2, None]),
        (["10 to 19", "2 to 9"], [None, None]),
        (["5", "4", "3"], [5, 4, 3]),
        (["0", "5", "10"], [1, 2, 3]),
        (["0", "1", "2 or more"], [1, 2, 3]),
        (["none", "mild", "severe"], [1, 2, 3]),
    ],
)
def test_codes_are_used_only_if_they_rank_numeral_labels_correctly(tmp_path, labels, expected_numbers):
    frame = pd.DataFrame({"x": range(1, len(labels) + 1)})
    pyreadstat.write_dta(frame, path := tmp_path / "a.dta", variable_value_labels={"x": dict(enumerate(labels, 1))})
    assert get_numbers(read_file(path).columns[0]) == expected_numbers


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("library_header_start", [0, 240])
def test_transport_file_with_two_data_sets_asks_for_one(tmp_path, version, library_header_start):
    path = tmp_path / "study.xpt"
    contents = []
    for name, columns in {"DM": {"AGE": [50.0, 61.0]}, "LB": {"CRP": [1.5, 2.5, 9.0], "ILL": [0.0, 0, 1]}}.items():
        pyreadstat.write_xport(pd.DataFrame(columns), path, table_name=name, file_format_version=version)
        contents.append(path.read_bytes())
    path.write_bytes(contents[0] + contents[1][library_header_start:])
    with pytest.raises(DataError, match="several data sets") as raised:
        read_file(path)
    first, second = (read_file(path, fix.edit.options) for fix in raised.value.fixes)
    assert [get_numbers(column) for column in first.columns] == [[50, 61]]
    assert [get_numbers(column) for column in second.columns] == [[1.5, 2.5, 9], [0, 0, 1]]
    assert (second.source.applied_options.sheet, second.source.sheets) == ("LB", ("DM", "LB"))
    assert read_preview(path).rows[0] == ["AGE"]
    with pytest.raises(DataError, match="no data set “AE”"):
        read_file(path, ReadOptions(sheet="AE"))
