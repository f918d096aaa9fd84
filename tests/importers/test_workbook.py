import datetime as dt
import zipfile

import pytest

from rocdesk.core.errors import DataError
from rocdesk.export.command_line import format_fix_arguments
from rocdesk.importers.loading import read_file, read_preview
from rocdesk.table import limits
from rocdesk.table.column import CellKind
from rocdesk.table.source import ReadOptions, SetReadOptions
from tests.support.table_files import (
    WORKBOOK_WRITERS,
    get_column_names,
    get_kinds,
    get_numbers,
    get_skipped_rows,
    get_texts,
    write_xlsx,
)

TABLE_ROWS = [["id", "truth", "x"], *([f"P{i}", i % 2, i + 0.5] for i in range(12))]


def round_trip_cells(tmp_path, values, modify_workbook=None):
    rows = [["id", "x"], *([f"P{i}", value] for i, value in enumerate(values))]
    return read_file(write_xlsx(tmp_path / "book.xlsx", {"Data": rows}, modify_workbook))


@pytest.mark.parametrize("suffix", WORKBOOK_WRITERS)
def test_table_offset_from_a1_is_detected(tmp_path, suffix):
    rows = [
        [],
        [],
        [None, None, "Audit"],
        *([None, None, *row] for row in TABLE_ROWS),
        [],
        [None, None, "Mean", None, 6],
    ]
    rows[3][3] = None
    path = WORKBOOK_WRITERS[suffix](tmp_path / f"book{suffix}", {"Data": rows})
    dataset = read_file(path)
    assert get_column_names(dataset) == ["id", "Column D", "x"]
    assert dataset.row_numbers.tolist() == list(range(5, 17))
    assert get_skipped_rows(dataset) == {"empty": (1, 2, 17), "title": (3,), "summary or footnote": (18,)}
    result = read_preview(path, max_rows=5)
    assert result.rows[2:] == [["", "", "Audit", "", ""], ["", "", "id", "", "x"], ["", "", "P0", "0", "0.5"]]
    assert (result.file_kind, result.sheet_names, result.used_options.header_row) == ("workbook", ("Data",), 4)


def test_only_visible_sheet_with_a_data_table_is_selected(tmp_path):
    sheets = {
        "Empty": [],
        "Notes": [[f"Note number {i}"] for i in range(30)],
        "Cover": [["Study", "ABC"], ["Year", 2024], ["Patients", 12]],
        "Codebook": [["Variable", "Meaning"], *([f"v{i}", f"The result of test {i}"] for i in range(30))],
        "Old": TABLE_ROWS,
        "Results": TABLE_ROWS,
        "Older": TABLE_ROWS + TABLE_ROWS[1:],
    }

    def hide_sheets(workbook):
        for name in ("Old", "Older"):
            workbook[name].sheet_state = "hidden"

    path = write_xlsx(tmp_path / "book.xlsx", sheets, hide_sheets)
    source = read_file(path).source
    assert (source.applied_options.sheet, source.sheets) == ("Results", tuple(sheets))
    assert "Results" in source.summary
    assert read_file(path, ReadOptions(sheet="OLDER")).row_count == 24
    assert read_preview(path, ReadOptions(sheet="Empty")).rows == []


@pytest.mark.parametrize(("sheet", "message"), [("Nope", "no sheet “Nope”"), ("Empty", "“Empty” is empty")])
def test_invalid_sheet_raises_with_fixes_for_other_sheets(tmp_path, sheet, message):
    with pytest.raises(DataError, match=message) as exc_info:
        read_file(write_xlsx(tmp_path / "book.xlsx", {"Data": TABLE_ROWS, "Empty": []}), ReadOptions(sheet=sheet))
    fix = exc_info.value.fixes[0]
    assert format_fix_arguments(fix, None) == ["--sheet", "Data"]
    assert fix.edit == SetReadOptions(ReadOptions(sheet="Data"))


def test_cell_types_are_converted(tmp_path):
    non_numeric_values = [
        dt.date(2024, 5, 3),
        dt.datetime(2024, 5, 3, 8, 30),
        dt.time(1, 40),
        dt.timedelta(hours=30),
        True,
        "#DIV/0!",
        "#N/A",
    ]
    column = round_trip_cells(tmp_path, [1.5, "2,5", " ", 3, 4, 5, 6, 7, *non_numeric_values]).columns[1]
    assert get_numbers(column) == [1.5, 2.5, None, 3, 4, 5, 6, 7] + [None] * 7
    assert get_kinds(column) == [None] * 8 + [CellKind.DATE] * 4 + [CellKind.WORD, CellKind.WORD, CellKind.MISSING]
    assert get_texts(column)[8:] == [
        "2024-05-03",
        "2024-05-03 08:30:00",
        "01:40:00",
        "30:00:00",
        "TRUE",
        "#DIV/0!",
        "#N/A",
    ]


def test_text_percentage_among_numeric_cells_is_a_word(tmp_path):
    column = round_trip_cells(tmp_path, [0.3, 1.6, "45%"]).columns[1]
    assert (get_numbers(column), get_kinds(column)[2]) == ([0.3, 1.6, None], CellKind.WORD)
    assert get_numbers(round_trip_cells(tmp_path, ["30%", "45%"]).columns[1]) == [30, 45]


def test_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="unpacks to"):
        round_trip_cells(tmp_path, [1, 2])


@pytest.mark.parametrize("suffix", WORKBOOK_WRITERS)
def test_truncated_workbook_is_rejected(tmp_path, suffix):
    path = WORKBOOK_WRITERS[suffix](tmp_path / f"book{suffix}", {"Data": TABLE_ROWS})
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(DataError, match="damaged"):
        read_file(path)


@pytest.mark.parametrize(
    ("field_offset", "value"),
    [(10, zipfile.ZIP_BZIP2), (10, zipfile.ZIP_LZMA), (10, zipfile.ZIP_ZSTANDARD), (10, 77), (8, 1)],
)
def test_corrupt_compression_method_or_flag_raises_data_error(tmp_path, field_offset, value):
    path = write_xlsx(tmp_path / "book.xlsx", {"Data": TABLE_ROWS})
    content = path.read_bytes()
    for member in (b"xl/workbook.xml", b"xl/worksheets/sheet1.xml"):
        # In the zip's central directory, a member's name follows 46 bytes of fields.
        offset = content.rindex(member + b"PK") - 46 + field_offset
        path.write_bytes(content[:offset] + bytes([value]) + content[offset + 1 :])
        with pytest.raises(DataError, match=r"damaged|password"):
            read_file(path)


def test_non_workbook_zip_and_encrypted_workbook_are_rejected(tmp_path):
    path = tmp_path / "book.xlsx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", "a,b\n1,2\n")
    with pytest.raises(DataError, match="not a workbook"):
        read_file(path)
    # Excel stores an encrypted workbook in an OLE2 container, as a stream with this name.
    path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600) + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(DataError, match="password"):
        read_file(path)


def test_format_is_detected_from_content_not_suffix(tmp_path):
    assert read_file(write_xlsx(tmp_path / "book.csv", {"Data": TABLE_ROWS})).row_count == 12
    (tmp_path / "text.xls").write_text("a\tb\n1\t2\n")
    assert get_column_names(read_file(tmp_path / "text.xls")) == ["a", "b"]
