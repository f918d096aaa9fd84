import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

from rocdesk.core.errors import DataError
from rocdesk.export.command_line import format_fix_arguments
from rocdesk.importers.formats import ENCODINGS
from rocdesk.importers.loading import read_file, read_preview
from rocdesk.table import limits
from rocdesk.table.column import CellKind
from rocdesk.table.source import ReadOptions
from tests.support.table_files import (
    get_column_names,
    get_kinds,
    get_numbers,
    get_skipped_rows,
    get_texts,
    parse_pasted_text,
)


def write_file(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        "id,truth,x\rA,0,1.5\rB,1,2.5\r",
        "sep=;\nid;truth;x\nA;0;1,5\nB;1;2,5",
        "sep=:\nid:truth:x\nA:0:1.5\nB:1:2.5",
        "  id   truth    x\n   A       0  1.5  \n   B       1  2.5\n",
        "id truth x\nA 0 1,5\nB 1 2,5\n",
        "id,truth,x,\nA,0,1.5,\nB,1,2.5,\n",
        "id,truth,x\nA,0,1.5,\nB,1,2.5,\n",
        "id,truth,x\nA,0,1.5,,\nB,1,2.5\n",
        '"id", "truth", "x"\n"A", 0, 1.5\n"B", 1, 2.5\n',
        '\ufeff"id"|"truth"|"x"\n"A"|"0"|"1.5"\n"B"|"1"|"2.5"\n',
    ],
)
def test_dialect_is_detected(content):
    dataset = parse_pasted_text(content)
    assert get_column_names(dataset) == ["id", "truth", "x"]
    assert [get_texts(column) for column in dataset.columns] == [["A", "B"], ["0", "1"], ["1.5", "2.5"]]


@pytest.mark.parametrize(
    ("separator", "column_name", "codes"),
    [
        (",", "codes", "I10;E11"),
        (",", "codes (a|b)", "I10|E11"),
        (";", "codes, all", "I10,E11"),
        ("\t", "codes", "1,2,3,4"),
    ],
)
def test_delimited_list_in_every_row_is_not_split(separator, column_name, codes):
    rows = [["truth", "x", column_name], *([str(i % 2), f"{i}.5", codes] for i in range(12))]
    dataset = parse_pasted_text("\n".join(map(separator.join, rows)))
    assert (get_column_names(dataset), get_texts(dataset.columns[2])) == (rows[0], [codes] * 12)


@pytest.mark.parametrize(
    "content",
    [
        '"truth" "x"\n"1" 0 1.5\n"2" 1 2.5\n',
        "truth\tx\n1\t0\t1.5\n2\t1\t2.5\n",
        '"truth","x"\n"1",0,1.5\n"2",1,2.5\n',
    ],
)
def test_r_row_names_become_the_first_column(content):
    dataset = parse_pasted_text(content)
    assert (get_column_names(dataset), get_numbers(dataset.by_key["x"])) == (["Column A", "truth", "x"], [1.5, 2.5])


@pytest.mark.parametrize("column_name", ["value", "CRP in serum"])
@pytest.mark.parametrize("cells", ["1,5\n2,25\n3\n", "1.5\n2.25\n3\n"])
def test_single_column_is_read_with_either_decimal_mark(column_name, cells):
    assert get_numbers(parse_pasted_text(f"{column_name}\n{cells}").by_key[column_name]) == [1.5, 2.25, 3]


def test_multiline_cell_counts_as_one_row():
    dataset = parse_pasted_text('id,note,x\nA,"first, then\nsecond",1\nB,5\'10" tall,2\n')
    assert get_texts(dataset.by_key["note"]) == ["first, then\nsecond", "5'10\" tall"]
    assert dataset.row_numbers.tolist() == [2, 3]


def test_similar_identifiers_and_numbers_remain_distinct():
    identifiers = ["007", "7", "12345678901234567", "12345678901234568"]
    values = ["0.9999999999999998", "0.9999999999999999", "0.20000000000000007", " "]
    dataset = parse_pasted_text(
        "id,x\n" + "".join(f"{identifier},{value}\n" for identifier, value in zip(identifiers, values, strict=True))
    )
    assert get_texts(dataset.columns[0]) == identifiers
    assert get_kinds(dataset.columns[0]) == [CellKind.NUMBER, None, CellKind.NUMBER, CellKind.NUMBER]
    assert get_numbers(dataset.columns[1]) == [0.9999999999999998, 0.9999999999999999, 0.20000000000000007, None]
    assert (dataset.columns[1].codes, dataset.columns[1].texts) == (None, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,truth,x\n1,0,1.5\n2,1,2,5\n3,0,3.5\n", "Row 3 has more cells than the header in row 1"),
        ("id,truth,x\n1,0,1,5\n2,1,2,5\n3,0,3,5\n", "Rows 2, 3 and 4 have more cells"),
        ("id,x,note\n1,1.5,\n2,2,5,\n3,3.5,ok\n", "Row 3 has more cells"),
        ("id,x,y,\n1,1.5,7,\n2,2,5,7,\n3,3.5,7,\n", "Row 3 has more cells"),
        ("id truth x\nA 0 1.5\nB   2.5\nC 1 3.5\n", "Row 3 has fewer cells"),
        ('id,note,x\n1,ok,1\n2,"oops,2\n3,ok,3\n', "Row 3 has a quotation mark"),
        ('id,note,x\n1,"oops,1\n2,ok,2\n3,"fine",3\n', "Row 2 has a quotation mark"),
        ('id,note,x\n1,ok,1\n2,",2\n3,",3\n4,ok,4\n', "Row 3 has a quotation mark"),
        (" \n\n", "empty"),
        ("", "empty"),
        ("<html><table><tr><td>1</td></tr></table></html>", "web page"),
    ],
)
def test_malformed_text_is_rejected(content, message):
    with pytest.raises(DataError, match=message):
        parse_pasted_text(content)


def test_source_records_the_detected_options(tmp_path, monkeypatch):
    content = "Studie\r\n\r\nBefund;Größe\r\nauffällig;1,5\r\nunauffällig;2,5\r\n".encode("cp1252")
    write_file(tmp_path, content)
    monkeypatch.chdir(tmp_path)
    dataset = read_file(Path("table.csv"))
    source = dataset.source
    assert (source.name, source.path) == ("table.csv", str(Path.cwd() / "table.csv"))
    assert source.sha256 == hashlib.sha256(content).hexdigest()
    assert source.summary == "Semicolons, Windows-1252, decimal comma, header in row 3"
    assert source.applied_options == ReadOptions(header_row=3, separator=";", decimal=",", encoding="cp1252")
    assert (source.requested_options, get_skipped_rows(dataset)) == (ReadOptions(), {"title": (1,), "empty": (2,)})
    assert parse_pasted_text("a,b\n1,2").source.path is None


def test_encoding_is_detected_from_a_late_non_ascii_character(tmp_path):
    content = "Befund,x\n" + "normal,1\n" * 30_000 + "auffällig,2\n"
    assert read_file(write_file(tmp_path, content.encode("cp1252"))).columns[0].get_text(30_000) == "auffällig"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_listed_encoding_is_accepted(tmp_path, encoding):
    path = write_file(tmp_path, "a,b\n1,2\n".encode(encoding))
    assert read_file(path, ReadOptions(encoding=encoding.upper())).source.applied_options.encoding == encoding


@pytest.mark.parametrize(
    ("encoding", "message"), [("klingon", "not a known"), ("hex", "not a known"), ("utf-8", "not in the")]
)
def test_wrong_encoding_raises_with_an_encoding_fix(tmp_path, encoding, message):
    with pytest.raises(DataError, match=message) as exc_info:
        read_file(write_file(tmp_path, "é,b\n1,2\n".encode("cp1252")), ReadOptions(encoding=encoding))
    assert format_fix_arguments(exc_info.value.fixes[0], None)[0] == "--encoding"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (bytes(range(256)) * 9, "binary"), (b"a,b\n" + b"1,2\n" * 900 + b"\0" * 9, "binary")],
)
def test_empty_and_binary_files_are_rejected(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read_file(write_file(tmp_path, content))


def test_unreadable_paths_raise_data_error(tmp_path, monkeypatch):
    with pytest.raises(DataError, match="does not exist"):
        read_file(tmp_path / "none.csv")
    with pytest.raises(DataError, match="is a folder"):
        read_preview(tmp_path)
    path = write_file(tmp_path, b"a,b\n1,2\n")

    def raise_permission_error(*args, **kwargs):
        raise PermissionError

    monkeypatch.setattr(Path, "open", raise_permission_error)
    with pytest.raises(DataError, match="no permission"):
        read_file(path)


@pytest.mark.parametrize("limit_name", ["MAX_ROWS", "MAX_COLUMNS", "MAX_BYTES", "MAX_CELLS"])
def test_size_limits_are_enforced(tmp_path, monkeypatch, limit_name):
    monkeypatch.setattr(limits, limit_name, 2)
    with pytest.raises(DataError, match="too large"):
        read_file(write_file(tmp_path, b"a,b,c\n1,2,3\n4,5,6\n"))


def test_preview_returns_raw_rows(tmp_path):
    result = read_preview(write_file(tmp_path, b"Title\n\nid;x\n007;1,50\n8;2,5\n9;3\n"), max_rows=4)
    assert result.rows == [["Title"], [], ["id", "x"], ["007", "1,50"]]
    assert result.used_options == ReadOptions(header_row=3, separator=";", decimal=",", encoding="utf-8")
    assert (result.file_kind, result.sheet_names) == ("text", ())


def test_preview_succeeds_without_a_detected_table():
    assert read_preview("a,b\n").rows == [["a", "b"]]
    assert read_preview("").rows == []
    assert read_preview("a;b\n1;2", ReadOptions(separator=",", header_row=7)).rows == [["a;b"], ["1;2"]]


def test_small_csv_imports_no_slow_module(tmp_path):
    path = write_file(tmp_path, b"id,truth,x\n" + b"P1,0,1.5\n" * 1000)
    slow_modules = {"pandas", "scipy", "python_calamine", "pyreadstat"}
    code = (
        "import pathlib, sys, rocdesk.importers.loading as loading; loading.read_file(pathlib.Path(sys.argv[1]));"
        f"sys.exit(bool({slow_modules} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, path], cwd=Path(__file__).parents[2]).returncode == 0
