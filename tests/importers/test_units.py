import pytest

from rocdesk.table.column import CellKind
from tests.support.table_files import get_kinds, get_numbers, get_texts, parse_pasted_text


def parse_size_cells(cells):
    return parse_pasted_text("id;truth;size\n" + "".join(f"P{i};{i % 2};{cell}\n" for i, cell in enumerate(cells)))


def test_unit_shared_by_all_numbers_is_stripped():
    dataset = parse_size_cells(["12 mm", "1,5mm", "12mm", "<2 mm", "<2mm", "", "NA", "not seen", "-3\u00a0mm"])
    size = dataset.by_key["size"]
    assert get_numbers(size) == [12, 1.5, 12, 2, 2, None, None, None, -3]
    assert get_kinds(size) == [None] * 3 + [CellKind.BELOW] * 2 + [None, CellKind.MISSING, CellKind.WORD, None]
    assert size.texts.strings.tolist() == ["<2", "NA", "not seen"]
    assert dataset.source.summary.endswith("“size” in mm")


@pytest.mark.parametrize(
    "cells",
    [
        ["12 mm", "1,5 cm", "14 mm"],
        ["12", "2 cm", "3 cm"],
        ["<5", "2 cm", "3 cm"],
        ["2 mg", "3 mg twice", "4 mg"],
        ["3a", "4a", "5a"],
        ["3 May", "4 May", "5 May"],
        ["1st", "2nd", "3rd"],
    ],
)
def test_cells_without_a_shared_unit_are_unchanged(cells):
    assert get_texts(parse_size_cells(cells).by_key["size"]) == cells


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("E6", [1_250_000, 2_500_000]),
        ("e6 copies", [1_250_000, 2_500_000]),
        (" E6", [None, None]),
        ("x10^6", [None, None]),
        (" x10^9/L", [1.25, 2.5]),
    ],
)
def test_power_of_ten_is_not_a_unit(suffix, expected):
    assert (
        get_numbers(parse_pasted_text(f"id,x\nP1,1.25{suffix}\nP2,2.5{suffix}\n", header_row=1).columns[1]) == expected
    )
