import struct

import pandas as pd
import pyreadstat
import pytest

from rocdesk.core.errors import DataError
from rocdesk.importers.loading import read_file, read_preview
from rocdesk.importers.weights import get_weight_step
from rocdesk.project.reload import reload_project
from rocdesk.table.source import ReadOptions
from tests.support.projects import assert_command_reproduces, compute_records, parse_project
from tests.support.table_files import get_numbers


def write_weighted_file(directory, weights, note="a", weight_record_number=2):
    path = directory / "study.sav"
    frame = pd.DataFrame({"note": note, "Anzahl": weights, "rating": [1.0, 2, 3, 4], "truth": [0.0, 1, 0, 1]})
    pyreadstat.write_sav(frame, path, column_labels={"note": "Label"}, missing_ranges={"Anzahl": [99]})
    content = bytearray(path.read_bytes())
    struct.pack_into("=i", content, 76, weight_record_number)
    path.write_bytes(content)
    return path


# A string has a variable record for each 8 bytes. One of 300 bytes is stored as segments of 255 and 48.
@pytest.mark.parametrize(("note_length", "weight_record_number"), [(1, 2), (20, 4), (300, 39)])
def test_whole_weights_repeat_the_rows(tmp_path, note_length, weight_record_number):
    dataset = read_file(write_weighted_file(tmp_path, [2.0, 0, 1, 3], "a" * note_length, weight_record_number))
    assert get_numbers(get_weight_step(dataset).apply(dataset).by_key["rating"]) == [1, 1, 3, 4, 4, 4]
    assert "weighted by Anzahl" in dataset.source.summary


def test_rows_with_a_missing_or_negative_weight_are_skipped(tmp_path):
    dataset = read_file(write_weighted_file(tmp_path, [99, None, 2, -1]))
    assert get_numbers(get_weight_step(dataset).apply(dataset).by_key["rating"]) == [3, 3]
    assert dataset.source.skipped_rows[0].rows == (1, 2, 4)


@pytest.mark.parametrize(
    ("weights", "weight_record_number", "message"),
    [([1, 0.5, 1, 2], 2, "“Anzahl”, which has 0.5 in row 2"), ([1e9] * 4, 2, "rows"), ([1.0] * 4, 50, "not among")],
)
def test_unusable_weights_can_only_be_ignored(tmp_path, weights, weight_record_number, message):
    with pytest.raises(DataError, match=message) as raised:
        read_file(path := write_weighted_file(tmp_path, weights, weight_record_number=weight_record_number))
    (fix,) = raised.value.fixes
    dataset = read_file(path, fix.edit.options)
    assert (dataset.row_count, dataset.source.applied_options.weights, get_weight_step(dataset)) == (4, "ignore", None)
    assert read_preview(path, fix.edit.options).used_options.weights == "ignore"


def test_file_without_weights_has_no_step(tmp_path):
    path = write_weighted_file(tmp_path, [2.0] * 4, weight_record_number=0)
    assert get_weight_step(read_file(path, ReadOptions(weights="apply"))) is None


@pytest.mark.parametrize("arguments", [[], ["--count", "Anzahl"]])
def test_project_applies_the_weights_once_until_they_are_ignored(tmp_path, arguments):
    path = write_weighted_file(tmp_path, [5.0, 2, 3, 4])
    project = parse_project([path, "--truth", "truth", "--test", "rating", *arguments])
    assert compute_records(project, "auc")[0]["estimate"] == pytest.approx((2 * 5 + 4 * 8) / (6 * 8))
    assert_command_reproduces(project)
    assert reload_project(project).project.dataset.row_count == 14
    unweighted_project = reload_project(project, ReadOptions(weights="ignore")).project
    assert unweighted_project.dataset.row_count == 4
    assert reload_project(unweighted_project, ReadOptions(weights="apply")).project.dataset.row_count == 14
