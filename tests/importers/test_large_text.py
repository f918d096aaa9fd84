"""Large files are parsed with pandas, which must give the same table as the csv module."""

import random

import pytest

from rocdesk.core.errors import DataError
from rocdesk.core.progress import Cancelled, use_progress_callback
from rocdesk.importers.delimited import blocks, pandas_blocks
from rocdesk.table.column import CellKind
from tests.support.table_files import get_kinds, get_numbers, get_skipped_rows, get_texts, parse_pasted_text

ROW_COUNT = 1200


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 6000)
    monkeypatch.setattr(blocks, "MIN_PANDAS_CHARACTERS", 1)


def build_table_text(overrides=(), separator=",", decimal="."):
    """Return delimited text and its data rows. `overrides` has (row, column, text) for each cell to replace."""
    rng = random.Random(1)
    rows = [[f"P{i}", str(i), repr(rng.random()).replace(".", decimal)] for i in range(ROW_COUNT)]
    for row, column, text in overrides:
        rows[row][column] = text
    return "".join(separator.join(row) + "\n" for row in [["id", "n", "x"], *rows]), rows


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ",")])
def test_regular_blocks_are_parsed_exactly_by_pandas(monkeypatch, separator, decimal):
    monkeypatch.delattr(blocks.GridReader, "_add_block_with_csv")
    content, rows = build_table_text(separator=separator, decimal=decimal)
    dataset = parse_pasted_text(content)
    assert get_texts(dataset.columns[0]) == [row[0] for row in rows]
    assert get_numbers(dataset.columns[2]) == [float(row[2].replace(",", ".")) for row in rows]
    assert dataset.columns[1].texts is dataset.columns[2].texts is None


@pytest.mark.parametrize(
    ("text", "kind", "number"),
    [
        ("007", CellKind.NUMBER, 7),
        ("9007199254740993", CellKind.NUMBER, 9007199254740992),
        ("123456789012345678901234567890", CellKind.NUMBER, 1.2345678901234568e29),
        ("NA", CellKind.MISSING, None),
        ("nan", CellKind.MISSING, None),
        ("None", CellKind.WORD, None),
        ("True", CellKind.WORD, None),
        ("<0.01", CellKind.BELOW, 0.01),
        ("Inf", CellKind.NUMBER, float("inf")),
        ("12E345", CellKind.WORD, None),
        ("03-May", CellKind.DATE, None),
        ("hämolysiert, siehe Befund\nvom Vortag", CellKind.WORD, None),
    ],
)
@pytest.mark.parametrize("column_index", [1, 2])
def test_irregular_cells_in_later_blocks_are_preserved(text, kind, number, column_index):
    irregular_rows = [500, 800, 1100, 1199]
    cell = f'"{text}"' if "," in text else text
    content, rows = build_table_text([(1101, column_index, ""), *((row, column_index, cell) for row in irregular_rows)])
    column = parse_pasted_text(content).columns[column_index]
    assert get_texts(column) == [
        text if index in irregular_rows else row[column_index] for index, row in enumerate(rows)
    ]
    assert get_kinds(column) == [kind if row in irregular_rows else None for row in range(ROW_COUNT)]
    assert [get_numbers(column)[row] for row in irregular_rows] == [number] * 4


@pytest.mark.parametrize("tokens", [("NA", "NA", "NA"), ("NA", "NA", ""), ("", "NA", "<0.01")])
def test_each_na_token_keeps_its_text(tokens):
    content, rows = build_table_text((row, 2, tokens[row * 3 // ROW_COUNT]) for row in range(0, ROW_COUNT, 25))
    assert get_texts(parse_pasted_text(content).columns[2])[::25] == [row[2] for row in rows[::25]]


def test_boolean_column_keeps_its_text():
    content, _ = build_table_text((row, 1, "TRUE" if row % 2 else "false") for row in range(ROW_COUNT))
    assert get_texts(parse_pasted_text(content).columns[1]) == ["false", "TRUE"] * (ROW_COUNT // 2)


def test_later_blocks_resolve_an_ambiguous_decimal_mark():
    content = "id\tx\n" + "".join(f"P{i}\t1.{i % 900 + 100}\n" for i in range(2000))
    content += "".join(f"Q{i}\t{i}.000,5\n" for i in range(6, 1, -1))
    column = parse_pasted_text(content).columns[1]
    assert (get_numbers(column)[1500], get_numbers(column)[-1], column.ambiguous_text) == (1700, 2000.5, "")


def test_skipped_rows_in_later_blocks_are_recorded():
    content, _ = build_table_text([(600, 0, "\nP600"), (900, 0, "id,n,x\nP900")])
    dataset = parse_pasted_text(content + "Mean,,0.5\n")
    assert get_skipped_rows(dataset) == {"empty": (602,), "repeated header": (903,), "summary or footnote": (1204,)}
    assert get_numbers(dataset.columns[1]) == list(range(ROW_COUNT))


@pytest.mark.parametrize("row", range(700, 1000, 37))
@pytest.mark.parametrize(("text", "message"), [("1,5", "more cells"), ('"1', "a quotation mark")])
def test_malformed_rows_in_later_blocks_are_rejected(row, text, message):
    with pytest.raises(DataError, match=f"Row {row + 2} has {message}"):
        parse_pasted_text(build_table_text([(row, 1, text)])[0])


def test_duplicate_identifiers_share_a_code(monkeypatch):
    monkeypatch.setattr(pandas_blocks, "_THREAD_COUNT", 3)
    column = parse_pasted_text(build_table_text([(1150, 0, "P3")])[0]).columns[0]
    assert (len(column.texts.strings), column.codes[1150]) == (ROW_COUNT - 1, column.codes[3])


def test_progress_is_reported_and_reading_can_be_cancelled():
    progress_fractions = []

    def record_progress(progress_fraction):
        if progress_fraction is not None:
            progress_fractions.append(progress_fraction)
        if len(progress_fractions) == 3:
            raise Cancelled

    with use_progress_callback(record_progress), pytest.raises(Cancelled):
        parse_pasted_text(build_table_text()[0])
    assert 0 < progress_fractions[0] < progress_fractions[1] < progress_fractions[2] <= 1
