import random

import pytest

from tests.support.table_files import parse_pasted_text


@pytest.mark.parametrize("identifier", ["P{},", "{},", ""])
@pytest.mark.parametrize("line_separator", ["\n", "\n\n"])
@pytest.mark.parametrize("note", ["Mean", "Median", "Average"])
def test_record_with_a_statistic_as_its_note_is_kept(identifier, line_separator, note):
    header = "id,truth,x,note" if identifier else "truth,x,note"
    for seed in range(20):
        generator = random.Random(seed)
        rows = [f"{identifier.format(i)}{i % 2},{generator.gauss(5 + i % 2, 1):.1f}," for i in range(30)]
        rows[15] += note
        assert parse_pasted_text(line_separator.join([header, *rows])).row_count == 30


@pytest.mark.parametrize(("identifier", "expected_row_count"), [("P{},", 30), ("{},", 30), ("", 29)])
def test_class_mean_at_a_class_boundary_is_skipped_unless_it_has_an_identifier(identifier, expected_row_count):
    cells = [*(f"1,{i}.5," for i in range(1, 6)), "1,3.5,Mean", *(f"0,{i}.1," for i in range(24))]
    header = "id,truth,x,note" if identifier else "truth,x,note"
    rows = [identifier.format(i) + text for i, text in enumerate(cells)]
    assert parse_pasted_text("\n".join([header, *rows])).row_count == expected_row_count
