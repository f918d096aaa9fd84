"""Questions about a table's bounds, header and short rows, and the read options that answer them."""

import random
import statistics

import pytest

from rocdesk.core.errors import DataError
from rocdesk.importers.loading import read_text
from tests.support.table_files import get_column_names, get_numbers, get_skipped_rows, parse_pasted_text

HEADER = "id,truth,x\n"
# The mean of x is 5.5 where truth is 1, and 6.5 where it is 0.
RECORDS = "".join(f"{i},{i % 2},{i}.5\n" for i in range(1, 11))
TABLE = HEADER + RECORDS
# The means are 4.583 and 2.417.
TWO_COLUMNS = "Patients,Controls,\n3.1,1.2,\n4.4,2.6,\n5.2,1.9,\n6.3,3.3,\n3.9,2.7,\n4.6,2.8,\n"


def read_with_each_fix(content, message):
    with pytest.raises(DataError, match=message) as exc_info:
        parse_pasted_text(content)
    return [read_text(content, "Pasted", fix.edit.options) for fix in exc_info.value.fixes if not fix.opens_dialog]


@pytest.mark.parametrize(
    ("table", "footer"),
    [
        (TWO_COLUMNS, ",,\n4.583,2.417,Mean\n1.1,0.7,SD\n"),
        (TWO_COLUMNS, "4.583,2.417,Mean\n3.1,1.2,Min\n"),
        (TABLE, "\nCases mean,1,5.5\nControls mean,0,6.5\n"),
    ],
)
def test_labeled_summaries_that_match_the_records_are_skipped(table, footer):
    dataset = parse_pasted_text(table + footer)
    assert dataset.row_count == table.count("\n") - 1
    assert len(get_skipped_rows(dataset)["summary or footnote"]) == 2


@pytest.mark.parametrize(
    ("table", "footer", "footer_row_count"),
    [
        (TABLE, "\nCases,1,5.5\nControls,0,6.5\n", 2),
        (TABLE, "Cases,1,5.5\nControls,0,6.5\n", 2),
        (TABLE, "\n,1,5.5\n", 1),
        (TWO_COLUMNS, "4.583,2.417,\n", 1),
        (TWO_COLUMNS, "9.9,9.9,Mean\n", 1),
        ("x,sex,truth\n" + "".join(f"{i},f,ill\n{i + 9},m,well\n" for i in range(9)), "0,2,1\n", 1),
    ],
)
def test_suspected_summaries_are_asked_about(table, footer, footer_row_count):
    skipped, included = read_with_each_fix(table + footer, "such as")
    record_count = table.count("\n") - 1
    assert (skipped.row_count, included.row_count) == (record_count, record_count + footer_row_count)
    assert len(get_skipped_rows(skipped)["below the last row"]) == footer_row_count
    assert skipped.source.applied_options.last_row == record_count + 1


@pytest.mark.parametrize("summary", ["Cases mean,1,{},", ",1,{},Mean"])
def test_labeled_subtotal_between_classes_is_skipped(summary):
    cases = "".join(f"{i},1,{i}.5,\n" for i in range(1, 6))
    controls = "".join(f"{i},0,{i}.1,\n" for i in range(6, 30))
    dataset = parse_pasted_text(f"id,truth,x,\n{cases}{summary.format(3.5)}\n{controls}")
    assert (dataset.row_count, get_skipped_rows(dataset)) == (29, {"summary or footnote": (7,)})


def test_last_row_restores_a_trailing_row_but_not_a_subtotal():
    dataset = parse_pasted_text(TABLE + "Mean,,6\n" + RECORDS + "Total,1,3\n", last_row=23)
    assert (dataset.row_count, get_skipped_rows(dataset)) == (21, {"summary or footnote": (12,)})


@pytest.mark.parametrize("separator", ["\n", "\nValidation cohort\n", "Mean,,6\n\n"])
@pytest.mark.parametrize("second_header", [HEADER, "patient,died,ldh\n"])
def test_stacked_tables_are_asked_about(separator, second_header):
    second_records = "".join(f"{i},{i % 2},{i}00\n" for i in range(1, 31))
    first, second, *_ = read_with_each_fix(TABLE + separator + second_header + second_records, "second table")
    assert get_numbers(first.columns[2]) == [i + 0.5 for i in range(1, 11)]
    assert get_numbers(second.columns[2]) == [i * 100 for i in range(1, 31)]
    assert get_column_names(second) == second_header.strip().split(",")


def test_stacked_tables_with_one_header_can_be_concatenated():
    assert [dataset.row_count for dataset in read_with_each_fix(f"{TABLE}\n{TABLE}", "second table")] == [10, 10, 20]


def test_narrow_upper_table_is_not_skipped_as_a_title():
    upper = "truth,x\n" + "".join(f"{i % 2},{i}.5\n" for i in range(8))
    lower = "a,b,c,d,e,f\n" + "".join(f"{i},1,2,3,4,5\n" for i in range(40))
    assert [dataset.row_count for dataset in read_with_each_fix(f"{upper}\n{lower}", "second table")] == [8, 40]


@pytest.mark.parametrize(("spacer", "names"), [(",,", "truth,x"), (",,", "died,ldh"), (",", "truth,x")])
def test_adjacent_tables_are_asked_about(spacer, names):
    rows = [f"{i % 2},{i}{spacer}" + (f"{i % 2},{i}00" if i < 6 else ",") for i in range(1, 11)]
    left, right, whole = read_with_each_fix("\n".join([f"truth,x{spacer}{names}", *rows]), "side by side")
    assert (get_column_names(left), left.row_count) == (["truth", "x"], 10)
    assert (get_column_names(right), get_numbers(right.columns[1])) == (names.split(","), [100, 200, 300, 400, 500])
    assert (len(whole.columns), left.source.applied_options.column_range) == (4, "A:B")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_range": "X:Z"}, "past the last column"),
        ({"last_row": 1}, "no rows of data"),
        ({"last_row": 2, "header_row": 3}, "below the header"),
    ],
)
def test_bounds_without_records_are_rejected(options, message):
    with pytest.raises(DataError, match=message):
        parse_pasted_text(TABLE, **options)


@pytest.mark.parametrize("header", ["1,2,3", "0,1,2", "2021,2020,2019", ",1,2", "0.5,1,1.5"])
def test_numeric_header_is_asked_about(header):
    with_header, without_header = read_with_each_fix(f"{header}\n{RECORDS}", "only numbers")
    assert (get_column_names(with_header)[1:], with_header.row_count) == (header.split(",")[1:], 10)
    assert without_header.row_count == 11


def test_short_row_is_asked_about():
    skipped, padded = read_with_each_fix(TABLE + "11,7.5\n" + RECORDS, "Row 12 has fewer cells")
    assert (skipped.row_count, get_skipped_rows(skipped)) == (20, {"too few cells": (12,)})
    assert (get_numbers(padded.columns[2])[10], padded.source.applied_options.short_rows) == (None, "pad")


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        TABLE.replace("\n", "\n\n"),
        TABLE + "\n" + RECORDS,
        "id,truth,x,comment\n" + RECORDS + "11,1,2.5,total hysterectomy\n",
        "id,truth,,x,y\n" + "".join(f"{i},{i % 2},,{i}.5,{i}\n" for i in range(10)),
        "Study,ABC\nPatients,10\nSites,2\n\n" + TABLE,
    ],
)
def test_unambiguous_table_opens_without_a_question(content):
    assert parse_pasted_text(content).row_count == sum(line[:1].isdigit() for line in content.splitlines())


@pytest.mark.parametrize(
    ("identifier", "cells"), [("P", ["1", "5", "2", "3", "", "2.5"]), ("", [""] * 9 + ["3", "2", "2.5"])]
)
def test_first_decimal_in_a_sparse_column_is_not_a_summary(identifier, cells):
    rows = [f"{identifier}{i},{cell}" for i, cell in enumerate(cells)]
    assert parse_pasted_text("\n".join(["id,x", *rows])).row_count == len(cells)


def test_algorithm_after_numbered_readers_is_not_a_summary():
    rows = [f"{reader},c{i},{i % 3}.5" for reader in ("R1", "R2", "R3", "AI") for i in range(9)]
    assert parse_pasted_text("\n".join(["reader,case,rating", *rows])).row_count == 36


@pytest.mark.parametrize("seed", range(25))
def test_class_means_are_never_read_as_records(seed):
    generator = random.Random(seed)
    values = [round(generator.gauss(10, 3), generator.choice([1, 2])) for _ in range(generator.randint(10, 60))]
    identifier = generator.choice(["{}", "P{}"])
    table = HEADER + "".join(f"{identifier.format(i)},{i % 2},{value}\n" for i, value in enumerate(values))
    assert parse_pasted_text(table).row_count == len(values)
    footer = f"Cases,1,{statistics.mean(values[1::2]):.2f}\nControls,0,{statistics.mean(values[::2]):.2f}\n"
    skipped, _ = read_with_each_fix(table + generator.choice(["", "\n"]) + footer, "summaries")
    assert get_numbers(skipped.columns[2]) == values


def test_shorter_first_column_raises_no_question():
    # 0.7 is the rounded median of the 8 values above it.
    rows = "0.8,1.2\n1.5,1.2\n0.2,1.3\n1.0,0.2\n0.3,1.0\n1.5,0.1\n,0.4\n,0.3\n,0.7\n,1.4\n"
    assert parse_pasted_text("ill,well\n" + rows).row_count == 10
