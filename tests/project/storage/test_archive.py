import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocdesk.core.errors import DataError
from rocdesk.project.storage.archive import CURRENT_FORMAT, read_project
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.support.project_files import build_special_values_project, save_project
from tests.support.projects import build_test_project, compute_records
from tests.support.table_files import get_texts


@given(st.lists(st.one_of(st.floats().map(repr), st.text(max_size=8)), min_size=1, max_size=6))
def test_edited_cells_survive_a_round_trip(tmp_path_factory, texts):
    project = build_test_project([1, 0] * 3, x=range(6))
    for row, text in enumerate(texts):
        project = project.apply_edit(AddStep(SetCells(column="x", rows=(row,), text=text)))
    expected = project.dataset.by_key["x"]
    actual = read_project(save_project(project, tmp_path_factory.mktemp("cells") / "p.rocdesk")).dataset.by_key["x"]
    assert get_texts(actual) == get_texts(expected)
    np.testing.assert_array_equal(actual.numbers, expected.numbers)


def test_corrupt_file_raises_or_gives_the_same_results(tmp_path):
    project = build_special_values_project()
    path = save_project(project, tmp_path / "p.rocdesk")
    content = path.read_bytes()
    expected = compute_records(project)
    error_count = 0
    for offset in range(0, len(content), 7):
        truncated_content = content[:offset]
        modified_content = truncated_content + bytes([content[offset] ^ 0x55]) + content[offset + 1 :]
        for corrupt_content in (truncated_content, modified_content):
            path.write_bytes(corrupt_content)
            try:
                assert compute_records(read_project(path)) == expected
            except DataError:
                error_count += 1
    assert error_count > len(content) / 7


def test_newer_format_raises_a_specific_error(tmp_path):
    path = tmp_path / "p.rocdesk"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": CURRENT_FORMAT + 1, "anything": "new"}))
    with pytest.raises(DataError, match="newer ROCDesk"):
        read_project(path)
