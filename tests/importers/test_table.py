"""Detection of the table among titles, summaries and footnotes."""

import pytest

from rocdesk.core.errors import DataError
from rocdesk.export.command_line import format_fix_arguments
from tests.support.table_files import get_column_names, get_numbers, get_skipped_rows, get_texts, parse_pasted_text

ROWS_WITH_IDS = "".join(f"P{i},{'Yes' if i % 2 else 'No'},{i}.5\n" for i in range(1, 9))
ROWS_WITH_NAMES = "".join(
    f"{name},{i % 2},{i}.5\n" for i, name in enumerate(["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"])
)
TWO_COLUMNS = "Controls,Patients\n1.5,7.5\n2.5,8.5\n3.5,9.5\n4.25,\n5.5,\n6.5,\n"
HEADER = "id,truth,x\n"


@pytest.mark.parametrize(
    "preamble",
    [
        "Audit\n",
        "Audit,,\n,,\nFinal lock,,\n",
        "Audit of scans, all sites, 2024, final\n",
        "# exported by LIS, version 2, today\n",
        "Exported:,2024-05-03\nPatients:,8\n",
        "Study,ABC\nPatients,8\n\n",
        "Exported,2024-05-03,by AB\n",
        "2024\n",
        "\n\n",
    ],
)
def test_rows_above_the_header_are_skipped(preamble):
    dataset = parse_pasted_text(preamble + HEADER + ROWS_WITH_IDS)
    preamble_row_count = preamble.count("\n")
    assert get_column_names(dataset) == ["id", "truth", "x"]
    assert dataset.row_numbers.tolist() == list(range(preamble_row_count + 2, preamble_row_count + 10))
    assert sorted(sum(get_skipped_rows(dataset).values(), ())) == list(range(1, preamble_row_count + 1))
    assert dataset.source.applied_options.header_row == preamble_row_count + 1


@pytest.mark.parametrize("body", [ROWS_WITH_IDS, ROWS_WITH_NAMES])
@pytest.mark.parametrize(
    "footer",
    [
        "Mean,,4.5\nSD,,2.4\n",
        "Min,,1.5\nMax,,8.5\n",
        "N,,8\nMean,,4.5\nMax,,8.5\n",
        "Mean,0.5,4.5\n",
        "Median,1,4.5\nQ1,0,2.5\nQ3,1,6.5\n",
        "Média,0.5,4.5\nDP,0.5,2.4\n",
        ",Mean,4.5\n",
        "Total,,40\n",
        "\nMean (SD),,4.5 (2.4)\n\n* PE = embolism, CT = computed tomography, of the chest, with contrast\n",
        "Source: hospital records\n",
        "\nAll scans were read twice by us\n",
        "\nExported:,2024-05-03\n",
        "(8 rows)\n",
    ],
)
def test_rows_below_the_table_are_skipped(body, footer):
    dataset = parse_pasted_text(HEADER + body + footer)
    assert dataset.row_numbers.tolist() == list(range(2, 10))
    expected = tuple(row for row, line in enumerate(footer.splitlines(), 10) if line)
    assert get_skipped_rows(dataset)["summary or footnote"] == expected
    assert dataset.columns[2].texts is None


@pytest.mark.parametrize(
    ("body", "row"),
    [
        (ROWS_WITH_IDS, "P9,,"),
        (ROWS_WITH_IDS, "\nP9"),
        (ROWS_WITH_IDS, "Max,Yes,9.5"),
        (ROWS_WITH_IDS, "Max,Yes,"),
        (ROWS_WITH_IDS, "Max,,"),
        (ROWS_WITH_IDS, ",,9.5"),
        (ROWS_WITH_IDS, "\nJohn Smith,No,2.5"),
        (ROWS_WITH_IDS, "Mary Ann Smith, No, 2.5"),
        (ROWS_WITH_IDS, "P9,unclear,not done"),
        (ROWS_WITH_NAMES, "Max,1,9.5"),
        (ROWS_WITH_NAMES, "Max,,9.5"),
        (ROWS_WITH_NAMES, "\nMin,0,0.1"),
        (ROWS_WITH_NAMES, "Min,0,0.1\nMax,1,9.5"),
        (ROWS_WITH_NAMES, "Mary Ann Smith,,"),
        (ROWS_WITH_NAMES, "SD,1,3"),
    ],
)
def test_atypical_last_data_row_is_not_skipped(body, row):
    dataset = parse_pasted_text(HEADER + body + row)
    assert dataset.row_count == 8 + len(row.strip().splitlines())
    assert set(get_skipped_rows(dataset)) <= {"empty"}


def test_patient_named_max_above_a_summary_is_not_skipped():
    assert get_skipped_rows(parse_pasted_text(HEADER + ROWS_WITH_NAMES + "Max,1,9.5\nMean,,4.5\n")) == {
        "summary or footnote": (11,)
    }


@pytest.mark.parametrize(
    "first_row", ["P0,Yes,haemolysed", "P0,,not done", "P0,unclear,#DIV/0!", "Smith,,not done", "P0,,"]
)
@pytest.mark.parametrize("header", [HEADER, ",truth,x\n", HEADER + "\n"])
def test_atypical_first_data_row_is_not_skipped(header, first_row):
    dataset = parse_pasted_text(f"{header}{first_row}\n{ROWS_WITH_IDS}")
    assert (get_column_names(dataset)[1:], dataset.row_count) == (["truth", "x"], 9)


@pytest.mark.parametrize("first_row", ["ND,ND", ",not detected", "unknown,not done", "#DIV/0!,n/d"])
def test_first_data_row_of_words_is_not_classified_as_units(first_row):
    assert parse_pasted_text(TWO_COLUMNS.replace("\n", f"\n{first_row}\n", 1)).row_count == 7


def test_single_cell_rows_of_a_two_column_table_are_not_skipped():
    dataset = parse_pasted_text(TWO_COLUMNS.replace("1.5", "#DIV/0!") + "haemolysed,\n")
    assert (get_column_names(dataset), dataset.row_count, get_skipped_rows(dataset)) == (
        ["Controls", "Patients"],
        7,
        {},
    )


def test_unlabeled_means_below_two_columns_are_skipped():
    assert get_skipped_rows(parse_pasted_text(TWO_COLUMNS + "\n3.958333333,8.5\n"))["summary or footnote"] == (9,)
    assert parse_pasted_text(TWO_COLUMNS + "\n3.2,8.5\n").row_count == 7


def test_total_row_is_distinguished_from_a_grade_by_column_sums():
    count_table = "Occlusion,Absent,Present\nNone,40,2\nPartial,10,8\n"
    assert get_texts(parse_pasted_text(count_table + "Total,50,10\n").columns[0]) == ["None", "Partial"]
    assert get_texts(parse_pasted_text(count_table + "Total,3,30\n").columns[0]) == ["None", "Partial", "Total"]
    assert parse_pasted_text(count_table + "Average,3,30\nTotal,53,40\n").row_count == 3


def test_labels_that_are_also_statistic_names_are_not_skipped():
    assert parse_pasted_text("response,x\nPR,1.5\nSD,2.5\nPR,3.5\nN,4.5\nSD,5.5\n").row_count == 5


def test_subtotals_and_repeated_headers_inside_the_table_are_skipped():
    dataset = parse_pasted_text(HEADER + ROWS_WITH_IDS + "Mean,,5\n" + HEADER + ROWS_WITH_IDS + "Mean,,5\n")
    assert get_skipped_rows(dataset) == {"summary or footnote": (10, 20), "repeated header": (11,)}
    assert get_numbers(dataset.columns[2]) == [i + 0.5 for i in range(1, 9)] * 2


@pytest.mark.parametrize("units", [",,ng/mL", "-,-,(ng/mL)", "Units,yes/no,ng/mL", ",,mm", "---,---,---"])
def test_units_row_is_skipped(units):
    dataset = parse_pasted_text(f"{HEADER}{units}\n{ROWS_WITH_IDS}")
    assert (get_column_names(dataset), get_skipped_rows(dataset)) == (["id", "truth", "x"], {"units": (2,)})


@pytest.mark.parametrize("header", [",Ann,,Bo,\nid,CT,MRI,CT,MRI\n", "id,Ann,,Bo,\n,CT,MRI,CT,MRI\n"])
def test_two_row_header_is_merged(header):
    dataset = parse_pasted_text(header + "P1,1,2,3,4\nP2,2,3,4,5\nP3,1,1,1,1\n")
    assert (get_column_names(dataset), dataset.row_count) == (["id", "Ann CT", "Ann MRI", "Bo CT", "Bo MRI"], 3)


@pytest.mark.parametrize(
    "body",
    [ROWS_WITH_IDS, ROWS_WITH_NAMES, "P0,Unclear,2.5\n" + ROWS_WITH_IDS, "Yes,Low\nNo,High\nYes,High\nNo,Low\n" * 3],
)
def test_table_without_a_header_gets_default_names(body):
    dataset = parse_pasted_text(body)
    assert get_column_names(dataset)[:2] == ["Column A", "Column B"]
    assert (dataset.row_count, dataset.source.applied_options.header_row) == (body.count("\n"), 0)


@pytest.mark.parametrize("header", ["Patient,Group,24", "id,truth,2024", "ID1,Yes,x", "Yes,No,x"])
def test_header_that_resembles_a_data_row_is_detected(header):
    assert get_column_names(parse_pasted_text(f"{header}\n{ROWS_WITH_IDS}")) == header.split(",")


def test_header_is_detected_in_a_table_without_numbers():
    assert get_column_names(parse_pasted_text("truth,grade\nYes,High\nNo,Low\nYes,Low\nNo,None\n")) == [
        "truth",
        "grade",
    ]


def test_names_are_cleaned_and_deduplicated_and_empty_unnamed_columns_are_dropped():
    dataset = parse_pasted_text(',x," CRP\n (mg/L) ",x,,x (2),,unused\n,1,2,3,4,5,,\n,2,3,4,5,6, ,\n')
    assert get_column_names(dataset) == ["x", "CRP (mg/L)", "x (3)", "Column E", "x (2)", "unused"]
    assert [column.key for column in dataset.columns] == get_column_names(dataset)


def test_header_row_option_overrides_detection():
    assert get_column_names(parse_pasted_text("a,b\nc,d\n1,2\n3,4\n", header_row=2)) == ["c", "d"]
    assert get_texts(parse_pasted_text("a,b\n1,2\n", header_row=0).columns[0]) == ["a", "1"]
    with pytest.raises(DataError, match="Row 9 cannot be the header") as exc_info:
        parse_pasted_text("a,b\n1,2\n", header_row=9)
    assert format_fix_arguments(exc_info.value.fixes[0], None) == ["--header-row", "1"]


@pytest.mark.parametrize("content", [HEADER, "patient,ca125,he4\n", "Title\n\n" + HEADER + ",,\n"])
def test_table_without_data_rows_is_rejected(content):
    with pytest.raises(DataError, match="no rows of data"):
        parse_pasted_text(content)
