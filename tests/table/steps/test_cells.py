import math

import pandas as pd
import pyreadstat
import pytest

from rocdesk.project.opening import open_project
from rocdesk.project.saving import ProjectFile
from rocdesk.table.column import CellKind
from rocdesk.table.source import ReadOptions
from rocdesk.table.steps.append import parse_pasted_rows
from rocdesk.table.steps.cells import EnterText, SetCells
from tests.support.table_files import parse_pasted_text


def test_entered_text_is_resolved_but_a_recorded_step_is_not():
    dataset = parse_pasted_text("id;x\nA;500,25\nB;2.107,5\n")
    assert EnterText("x", (0,), "1.250").build_step(dataset).apply(dataset).by_key["x"].numbers[0] == 1250
    assert SetCells(column="x", rows=(0,), text="1.250").apply(dataset).by_key["x"].numbers[0] == 1.25


@pytest.mark.parametrize(
    ("text", "is_missing"), [("9", True), ("99.9", True), ("-1", True), ("-700", True), ("8", False)]
)
def test_declared_missing_codes_apply_to_entered_cells_of_a_saved_project(tmp_path, text, is_missing):
    path = tmp_path / "a.sav"
    frame = pd.DataFrame({"x": [2.5, 3.5, 99.9], "y": [2.5, 3.5, 4.5]})
    pyreadstat.write_sav(frame, path, missing_ranges={"x": [9, 99.9], "y": [{"lo": -math.inf, "hi": -1}]})
    ProjectFile().save_project(open_project(path, ReadOptions()), tmp_path / "a.rocdesk")
    key = "y" if text.startswith("-") else "x"
    dataset = open_project(tmp_path / "a.rocdesk", ReadOptions()).dataset
    dataset = parse_pasted_rows("1\t1", dataset.columns).apply(dataset)
    dataset = parse_pasted_rows(f"{text}\t{text}", dataset.columns).apply(dataset)
    dataset = EnterText(key, (0,), text).build_step(dataset).apply(dataset)
    assert dataset.by_key[key].get_kind_mask(CellKind.MISSING)[[0, -1]].tolist() == [is_missing] * 2
