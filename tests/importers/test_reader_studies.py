import json
import math

import openpyxl
import pytest
import xlwt

from rocdesk.core.errors import DataError
from rocdesk.importers.reader_studies.loading import read_reader_file
from rocdesk.importers.reader_studies.read_table import COLUMNS
from tests.support.reader_reference import READER_REFERENCE_DIRECTORY, read_reference_rows, requires_reader_reference

IMRMC_TEXT = """A study, by Zoë
N0:1
N1: 1
NR:2
NM:1
BEGIN DATA:
-1,007,0,0
truth, 7 ,truth,1
Zoë, 007, CT, 1.5
Zoë,7,CT,4

NA,007,CT,2
NA,7,CT,3
"""
LRC_TEXT = """A study
Ann
 "CT scan" "MR"
 L SMALL
 1 9 first normal
 2 8
*
 5 0 first abnormal
*
Bob
 2 7
 1 6
*
 4 2
*
#
"""
TRUTH_ROWS = [["CaseID", "LesionID", "Weight"], [0, 0, 0], [1, 1, 1]]
FP_ROWS = [["ReaderID", "ModalityID", "CaseID", "Rating"], ["A", 1, 0, 2.5], ["B", 1, 0, 1]]
TP_ROWS = [["ReaderID", "ModalityID", "CaseID", "LesionID", "Rating"], ["A", "1", "1", 1, 4], ["B", 1, 1, 1, 5]]
EXPECTED_READS = [("A", "1", "0", 0, 2.5), ("B", "1", "0", 0, 1), ("A", "1", "1", 1, 4), ("B", "1", "1", 1, 5)]


def get_reads(dataset):
    assert tuple(column.key for column in dataset.columns) == COLUMNS
    *label_columns, truth, rating = dataset.columns
    reads = []
    for row in range(dataset.row_count):
        label_texts = [column.get_text(row) for column in label_columns]
        reads.append((*label_texts, truth.numbers[row], rating.numbers[row]))
    return reads


def write_text_file(directory, name, text, encoding="utf-8", newline="\n"):
    (directory / name).write_text(text, encoding=encoding, newline=newline)
    return directory / name


def write_workbook(directory, suffix=".xlsx", **sheets):
    workbook = xlwt.Workbook() if suffix == ".xls" else openpyxl.Workbook()
    path = directory / f"study{suffix}"
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name) if suffix == ".xls" else workbook.create_sheet(name)
        for i, row in enumerate(rows):
            for j, value in enumerate(row):
                if suffix == ".xls":
                    sheet.write(i, j, value)
                else:
                    sheet.cell(i + 1, j + 1, value)
    workbook.save(path)
    return path


def build_new_layout_truth(paradigm):
    extra_columns = [["ReaderID", "ModalityID", "Paradigm"], ["A,B", "1", paradigm], ["A,B", "1", "FCTRL"]]
    return [row + extra_cells for row, extra_cells in zip(TRUTH_ROWS, extra_columns, strict=True)]


def load_reference_cases():
    if not READER_REFERENCE_DIRECTORY.is_dir():
        return [pytest.param(None, marks=requires_reader_reference)]
    return [
        pytest.param(entry, id=entry["file"])
        for entry in json.loads((READER_REFERENCE_DIRECTORY / "formats/index.json").read_text())
    ]


@pytest.mark.parametrize("reference_case", load_reference_cases())
def test_reference_files_match_their_long_format_tables(reference_case):
    path = READER_REFERENCE_DIRECTORY / "formats" / reference_case["file"]
    if reference_case["format"] == "ordbm_text":
        assert read_reader_file(path) is None
        return
    if "froc" in reference_case["file"]:
        with pytest.raises(DataError, match=r"free-response \(FROC\)"):
            read_reader_file(path)
        return
    reader_map = reference_case.get("relabel", {}).get("reader", {})
    modality_map = reference_case.get("relabel", {}).get("modality", {})
    actual = [
        (reader_map.get(reader, reader), modality_map.get(modality, modality), *values)
        for reader, modality, *values in get_reads(read_reader_file(path))
    ]
    expected = [
        (row["reader"], row["modality"], row["case"], int(row["truth"]), float(row["rating"]))
        for row in read_reference_rows(reference_case["equals"][0])
    ]
    if "recoded" in reference_case.get("note", ""):
        expected = [(*row[:4], float(row[4] >= 101) if row[3] else 0.5) for row in expected]
    assert sorted(actual) == sorted(expected)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_imrmc_is_read_with_each_encoding_and_newline(tmp_path, encoding, newline):
    dataset = read_reader_file(write_text_file(tmp_path, "study.csv", IMRMC_TEXT, encoding, newline))
    assert get_reads(dataset) == [
        ("Zoë", "CT", "007", 0, 1.5),
        ("Zoë", "CT", "7", 1, 4),
        ("NA", "CT", "007", 0, 2),
        ("NA", "CT", "7", 1, 3),
    ]
    assert dataset.row_numbers.tolist() == [9, 10, 12, 13]
    assert (dataset.source.summary, len(dataset.source.sha256)) == ("iMRMC file", 64)


def test_imrmc_accepts_spreadsheet_padding_and_missing_ratings(tmp_path):
    text = "BEGIN DATA:,,,\n-1,a,0,0\n-1,b,0,1\n,,,\nr,a,m,NA\n"
    dataset = read_reader_file(write_text_file(tmp_path, "study.csv", text, "utf-8-sig"))
    assert math.isnan(get_reads(dataset)[0][4])
    assert "1 of the cases that have a truth" in dataset.source.summary


def test_lrc_negates_ratings_with_direction_small(tmp_path):
    dataset = read_reader_file(write_text_file(tmp_path, "study.txt", LRC_TEXT))
    assert get_reads(dataset)[:6] == [
        ("Ann", "CT scan", "1", 0, 1),
        ("Ann", "MR", "1", 0, -9),
        ("Ann", "CT scan", "2", 0, 2),
        ("Ann", "MR", "2", 0, -8),
        ("Ann", "CT scan", "3", 1, 5),
        ("Ann", "MR", "3", 1, 0),
    ]
    assert get_reads(dataset)[-1] == ("Bob", "MR", "3", 1, -2)
    assert "ratings of “MR” negated" in dataset.source.summary


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.imrmc", "BEGIN DATA:", "", "no line “BEGIN DATA:”"),
        ("a.imrmc", "NA,7,CT,3", "-1,7,0,0", "conflicting truth: case “7”.*line 13"),
        ("a.imrmc", "-1,007,0,0", "", "no truth for case “007”"),
        ("a.imrmc", "-1,007,0,0", "-1,007,0,2", "neither 0 nor 1"),
        ("a.imrmc", "1.5", "1,5", "line 9 is not a reader"),
        ("a.imrmc", "1.5", '"1,500"', "“1,500” where a number belongs"),
        ("a.imrmc", "1.5", "high", "line 9 has “high”"),
        ("a.imrmc", "NA,7,CT", "NA,7,", "line 13 names no modality"),
        ("a.imrmc", "NR:2", "NR:3", "number of readers, but the data have 2"),
        ("a.lrc", "#", "", "ends before"),
        ("a.lrc", "#", "#\nCid", "line 17 comes after"),
        ("a.lrc", " 1 6\n", "", "“Bob” has 1 non-diseased case, but reader “Ann” has 2"),
        ("a.lrc", " 2 8", " 2", "line 6 does not have a rating for each"),
        ("a.lrc", " 1 9", " 1", "line 5 has “first”"),
        ("a.lrc", "L SMALL", "L", "line 4"),
        ("a.lrc", '"MR"', '"CT scan"', "modality twice"),
        ("a.lrc", '"', "", "line 3"),
        ("a.lrc", "Bob", "Ann", "two readers called “Ann”"),
    ],
)
def test_malformed_text_file_error_names_the_cause(tmp_path, name, old, new, message):
    with pytest.raises(DataError, match=message):
        read_reader_file(
            write_text_file(tmp_path, name, (LRC_TEXT if name == "a.lrc" else IMRMC_TEXT).replace(old, new))
        )


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
def test_jafroc_old_and_new_layouts_are_read(tmp_path, suffix):
    old_dataset = read_reader_file(write_workbook(tmp_path, suffix, LL=TP_ROWS, nl=FP_ROWS, TRUTH=TRUTH_ROWS))
    new_dataset = read_reader_file(
        write_workbook(tmp_path, suffix, Truth=build_new_layout_truth("ROC"), FP=FP_ROWS[1:], TP=TP_ROWS[:2])
    )
    assert (get_reads(old_dataset), old_dataset.source.summary) == (EXPECTED_READS, "JAFROC workbook, old layout")
    assert (get_reads(new_dataset), new_dataset.source.summary) == (EXPECTED_READS[:3], "JAFROC workbook, new layout")


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Truth": build_new_layout_truth("FROC")}, r"free-response \(FROC\)"),
        ({"Truth": build_new_layout_truth("LROC")}, r"\(LROC\)"),
        ({"Truth": [*TRUTH_ROWS, [1, 2, 0]]}, "FROC.*several lesions"),
        ({"FP": [*FP_ROWS, ["A", 1, 1, 3]]}, "FROC.*false mark"),
        ({"FP": [*FP_ROWS, ["A", 1, 0, 3]]}, "FROC.*2 ratings"),
        ({"FP": FP_ROWS[:2]}, "FROC.*“B” has no rating for case “0”"),
        ({"Truth": [*TRUTH_ROWS, [1, 0, 0]]}, "conflicting truth: case “1”"),
        ({"TP": [*TP_ROWS, ["A", 1, 0, 1, 3]]}, "conflicting truth: case “0”"),
        ({"Truth": build_new_layout_truth("ROC"), "FP": [*FP_ROWS, ["A", 1, 1, 3]]}, "conflicting truth: case “1”"),
        ({"Truth": TRUTH_ROWS[:2]}, "no truth for case “1”"),
        ({"Truth": [*TRUTH_ROWS, [2]]}, "row 4 of the sheet “Truth” has no lesion"),
        ({"FP": [], "TP": []}, "no ratings"),
    ],
)
def test_unsupported_paradigms_and_malformed_workbooks_are_rejected(tmp_path, sheets, message):
    with pytest.raises(DataError, match=message):
        read_reader_file(write_workbook(tmp_path, **({"Truth": TRUTH_ROWS, "FP": FP_ROWS, "TP": TP_ROWS} | sheets)))


def test_other_file_formats_return_none(tmp_path):
    (tmp_path / "cut.xlsx").write_bytes(
        write_workbook(tmp_path, Truth=TRUTH_ROWS, FP=FP_ROWS, TP=TP_ROWS).read_bytes()[:500]
    )
    for path in (
        tmp_path,
        tmp_path / "absent.lrc",
        tmp_path / "cut.xlsx",
        write_text_file(tmp_path, "empty.csv", ""),
        write_text_file(tmp_path, "long.csv", "reader,modality,case,truth,rating\n" + "1,1,1,0,3\n" * 10_000),
        write_text_file(tmp_path, "sizes.csv", 'size\nS\n"M"\nL\nS\n'),
        write_workbook(tmp_path, Truth=TRUTH_ROWS, Scores=FP_ROWS),
        write_workbook(tmp_path, ".xls", Truth=TRUTH_ROWS, Scores=FP_ROWS),
    ):
        assert read_reader_file(path) is None


IMRMC_ROWS = [
    ("A", "c1", "CT", "1.5"),
    ("A", "c2", "CT", "4"),
    ("truth", "c1", "truth", "0"),
    ("truth", "c2", "truth", "1"),
]
IMRMC_READS = [("A", "CT", "c1", 0, 1.5), ("A", "CT", "c2", 1, 4)]


@pytest.mark.parametrize(
    ("header", "row_template", "decimal"),
    [
        ("readerID,caseID,modalityID,score", "{0},{1},{2},{3}", "."),
        ('"","readerID","caseID","modalityID","score"', '"7","{0}","{1}","{2}",{3}', "."),
        ('"readerID" "caseID" "modalityID" "score"', '"7" "{0}" "{1}" "{2}" {3}', "."),
        ("caseID;score;modalityID;readerID;site", "{1};{3};{2};{0};Leeds", ","),
        ("BEGIN DATA:", "{0},{1},{2},{3},first session", "."),
        ("BEGIN DATA:", "{0},{1},{2},{3},2", "."),
    ],
)
def test_imrmc_r_table_and_fifth_column_are_read(tmp_path, header, row_template, decimal):
    text = "\n".join([header, *(row_template.format(*row).replace(".", decimal) for row in IMRMC_ROWS)])
    assert get_reads(read_reader_file(write_text_file(tmp_path, "study.csv", text))) == IMRMC_READS


def test_imrmc_fifth_column_is_told_from_decimal_commas(tmp_path):
    text = "BEGIN DATA:\n-1,c1,0,0\n-1,c2,0,1\nA,c1,CT,2,{}\nA,c2,CT,4,{}"
    dataset = read_reader_file(write_text_file(tmp_path, "study.csv", text.format(0, 1)))
    assert [read[-1] for read in get_reads(dataset)] == [2, 4]
    with pytest.raises(DataError, match="line 4 is not"):
        read_reader_file(write_text_file(tmp_path, "study.csv", text.format(25, 5)))


def test_table_with_imrmc_names_but_no_truth_rows_is_an_ordinary_table(tmp_path):
    text = "readerID,caseID,modalityID,score,truth\nA,c1,CT,-1,0\nA,c2,CT,4,1"
    assert read_reader_file(write_text_file(tmp_path, "study.csv", text)) is None
