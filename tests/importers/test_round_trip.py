"""Property tests: a table written in any supported format is read back unchanged."""

import csv
import io

import pandas as pd
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rocdesk.importers.delimited import blocks
from rocdesk.importers.delimited import reader as delimited_reader
from rocdesk.importers.loading import read_file
from rocdesk.table.source import ReadOptions
from tests.support.table_files import WORKBOOK_WRITERS, get_column_names, get_numbers, get_texts

# For each encoding, a column name and two labels in a language that uses it.
WESTERN_TEXTS = ("Größe (µg/l)", "auffällig", "unauffällig")
TEXTS_BY_ENCODING = {
    "utf-8": ("β-hCG", "恶性", "سليم"),
    "utf-8-sig": WESTERN_TEXTS,
    "utf-16": ("β-hCG", "恶性", "良性"),
    "cp1252": WESTERN_TEXTS,
    "cp1251": ("Результат анализа", "злокачественная", "доброкачественная"),
    "cp932": ("検査の結果", "がんあり", "がんなし"),
    "gb18030": ("患者诊断", "阳性", "阴性"),
    "cp949": ("검사 결과", "악성 종양", "양성 종양"),
}
COLUMN_NAMES = ["age", "CRP, mg/L", "PSA; total", 'the "gold" test', "D dimer", "<b>x</b>"]
WORDS = ["None", "Mild", "a, b", "x;y|z", 'said "no"', "two\nlines", "5'10\"", "TRUE"]
NUMBER_STRATEGIES = [
    st.integers(-(10**9), 10**9).map(float),
    st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100),
    st.floats(2**-30, 1, exclude_max=True),
]


@st.composite
def generate_tables(
    draw, localized_texts=TEXTS_BY_ENCODING["utf-8"], number_strategies=NUMBER_STRATEGIES, allow_missing=True
):
    row_count = draw(st.integers(3, 25))

    def draw_column(cell_strategy):
        return draw(st.lists(cell_strategy, min_size=row_count, max_size=row_count))

    id_format = draw(st.sampled_from(["P{}", "{:03}", "9007199254740{:03}"]))
    table = {
        "id": [id_format.format(row + 1) for row in range(row_count)],
        localized_texts[0]: draw_column(st.sampled_from(localized_texts[1:])),
    }
    for column_name in draw(st.lists(st.sampled_from(COLUMN_NAMES), min_size=1, max_size=4, unique=True)):
        cell_strategy = draw(st.sampled_from([*number_strategies, st.sampled_from(WORDS)]))
        table[column_name] = draw_column(st.none() | cell_strategy if allow_missing else cell_strategy)
    return table


def build_rows(table):
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def assert_dataset_matches(dataset, table):
    assert get_column_names(dataset) == list(table)
    for column, cells in zip(dataset.columns, table.values(), strict=True):
        if any(isinstance(cell, str) for cell in cells):
            assert get_texts(column) == [cell or "" for cell in cells]
            assert column.texts is None or len(set(column.texts.strings)) == len(column.texts.strings)
        else:
            assert (get_numbers(column), column.texts, column.ambiguous_text) == (cells, None, "")


def format_cell(cell, decimal):
    """Format `cell`, padding exactly three decimals with a zero: they are indistinguishable from a thousands group."""
    if not isinstance(cell, float):
        return cell
    digits = repr(cell).removesuffix(".0")
    if digits[-4:-3] == ".":
        digits += "0"
    return digits.replace(".", decimal)


@pytest.mark.parametrize("use_pandas", [False, True])
# Shrinking a failure would take minutes.
@settings(max_examples=150, phases=[Phase.generate])
@given(data=st.data())
def test_delimited_text_round_trips(tmp_path_factory, use_pandas, data):
    encoding = data.draw(st.sampled_from(list(TEXTS_BY_ENCODING)))
    separator = data.draw(st.sampled_from(",;\t| "))
    decimal = data.draw(st.sampled_from(".,"))
    table = data.draw(generate_tables(TEXTS_BY_ENCODING[encoding], allow_missing=separator != " "))
    title_rows = data.draw(st.sampled_from([[], [["Audit"]], [["Audit of scans"], []]]))
    content = io.StringIO()
    quoting = data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(content, delimiter=separator, quoting=quoting, lineterminator="\n")
    for row in title_rows + build_rows(table):
        writer.writerow([format_cell(cell, decimal) for cell in row])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text(content.getvalue(), encoding, newline=data.draw(st.sampled_from(["\n", "\r\n", "\r"])))
    with pytest.MonkeyPatch.context() as patch:
        if use_pandas:
            patch.setattr(delimited_reader, "_MAX_HEAD_LINES", 10)
            patch.setattr(delimited_reader, "_MIN_HEAD_LINES", 10)
            patch.setattr(blocks, "MIN_PANDAS_CHARACTERS", 1)
        # A few repeated words are not always enough to distinguish legacy encodings.
        dataset = read_file(path, ReadOptions(encoding=None if encoding.startswith("utf") else encoding))
        reloaded_dataset = read_file(path, dataset.source.applied_options)
    assert_dataset_matches(dataset, table)
    assert_dataset_matches(reloaded_dataset, table)
    assert dataset.row_numbers[0] == len(title_rows) + 2


@pytest.mark.parametrize("encoding", TEXTS_BY_ENCODING)
def test_encoding_is_detected(tmp_path, encoding):
    column_name, *labels = TEXTS_BY_ENCODING[encoding]
    table = {column_name: labels * 10, "x": [row + 0.5 for row in range(20)]}
    path = tmp_path / "table.csv"
    path.write_text("".join(f"{label},{x}\n" for label, x in build_rows(table)), encoding)
    assert_dataset_matches(read_file(path), table)


@pytest.mark.parametrize("suffix", WORKBOOK_WRITERS)
@settings(max_examples=25)
# openpyxl writes only 16 digits.
@given(
    table=generate_tables(number_strategies=NUMBER_STRATEGIES[:2]), title_rows=st.sampled_from([[], [["Audit"], []]])
)
def test_workbook_round_trips(tmp_path_factory, suffix, table, title_rows):
    path = WORKBOOK_WRITERS[suffix](
        tmp_path_factory.getbasetemp() / f"table{suffix}", {"Data": title_rows + build_rows(table)}
    )
    assert_dataset_matches(read_file(path, ReadOptions()), table)


@pytest.mark.parametrize(
    ("suffix", "write_file"),
    [(".sav", pyreadstat.write_sav), (".dta", pyreadstat.write_dta), (".xpt", pyreadstat.write_xport)],
)
@settings(max_examples=20)
@given(table=generate_tables())
def test_statistical_file_round_trips(tmp_path_factory, suffix, write_file, table):
    table = {f"v{index}": cells for index, cells in enumerate(table.values())}
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    write_file(pd.DataFrame(table), path)
    assert_dataset_matches(read_file(path), table)


def test_separator_that_splits_all_rows_is_preferred_to_one_that_splits_most(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text('id,note; long\nP1,x;y\nP2,x;y\nP3,"5\'10"""\n')
    assert [column.name for column in read_file(path, ReadOptions()).columns] == ["id", "note; long"]
