import stat
from pathlib import Path

import pytest

from rocdesk.project.storage.archive import read_project
from rocdesk.project.used_columns import remove_unused_columns
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.support.project_files import requires_posix
from tests.support.projects import compute_records, parse_project
from tests.support.tables import write_csv

STUDY = ("d.csv", "--truth", "ill", "--positive", "1", "--test", "x")


@pytest.fixture(autouse=True)
def data_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"ill": [1, 1, 1, 0, 0, 0], "x": [6, 5, 2, 4, 3, 1], "site": list("ABAABA"), "n": [2, 1, 1, 3, 1, 1]}
    return write_csv(tmp_path / "d.csv", **columns)


@pytest.mark.parametrize("flag", ["--out", "--points"])
@pytest.mark.parametrize("new_name", ["d.csv", "renamed.csv"])
def test_moved_and_edited_data_file_is_not_replaced(report, data_path, flag, new_name):
    assert report(*STUDY, "--out", "p.rocdesk")[0] == 0
    Path("moved").mkdir()
    moved_path = data_path.rename(Path("moved", new_name))
    expected = moved_path.read_bytes() + b"0,7,B,1\n"
    moved_path.write_bytes(expected)
    assert report("p.rocdesk", flag, moved_path)[0] == 2
    assert moved_path.read_bytes() == expected


def test_exported_csv_files_are_replaced(report):
    assert [report(*STUDY, "--out", "r.csv", "--points", "p.csv")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "arguments", ["--plot roc=f.pdf --plot hull=f.pdf", "--out f.pdf --figure F.pdf", "--out r.csv --out ./r.csv"]
)
def test_two_outputs_with_one_path_are_refused(report, arguments):
    assert "already the name of another output" in report(*STUDY, *arguments.split())[2]


@requires_posix
@pytest.mark.parametrize("source_mode", [0o600, 0o640, 0o400])
def test_project_is_no_more_readable_than_its_source(report, data_path, source_mode):
    data_path.chmod(source_mode)
    Path("shared").mkdir()
    report(*STUDY, "--out", "shared/p.rocdesk")
    report("shared/p.rocdesk", "--out", "q.rocdesk")
    for name in ("shared/p.rocdesk", "q.rocdesk"):
        assert stat.S_IMODE(Path(name).stat().st_mode) & ~source_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("arguments", "expected_keys"),
    [((), ["ill", "x"]), (("--where", "site=A"), ["ill", "x", "site"]), (("--count", "n"), ["ill", "x"])],
)
def test_copy_with_used_columns_gives_the_same_results(report, arguments, expected_keys):
    report(*STUDY, *arguments, "--out", "p.rocdesk")
    report("p.rocdesk", "--out", "q.rocdesk", "--used-columns-only")
    copy = read_project(Path("q.rocdesk"))
    assert list(copy.original_dataset.by_key) == expected_keys
    assert compute_records(copy) == compute_records(read_project(Path("p.rocdesk")))


def test_copy_keeps_the_counts_of_each_patient(report):
    write_csv(Path("d.csv"), id=list("abcdef"), ill=[1, 1, 1, 0, 0, 0], x=[6, 5, 2, 4, 3, 1], n=[2, 1, 1, 3, 1, 1])
    report(*STUDY, "--patient", "id", "--count", "n", "--used-columns-only", "--out", "q.rocdesk")
    # The positives 6, 6 and 5 exceed all 5 negatives, and 2 exceeds one.
    assert compute_records(read_project(Path("q.rocdesk")), "auc")[0]["estimate"] == pytest.approx(16 / 20)


def test_copy_has_no_replaced_text_and_no_path(report):
    write_csv(Path("d.csv"), ill=[1, 1, 1, 0, 0, 0], x=[6, "ask Smith", "<2", 4, 3, 2.5])
    project = parse_project(STUDY).apply_edit(AddStep(SetCells(column="x", rows=(1,), text="5")))
    copy = remove_unused_columns(project).dataset
    assert list(copy.by_key["x"].texts.strings) == ["<2"]
    assert [copy.by_key["x"].get_text(row) for row in range(4)] == ["6", "5", "<2", "4"]
    assert copy.source.path is None


def test_report_with_the_name_of_the_data_file_can_be_rewritten_in_another_directory(report):
    Path("out").mkdir()
    assert [report(*STUDY, "--out", "out/d.csv")[0] for _ in range(2)] == [0, 0]


def test_used_columns_flag_requires_a_project_output(report):
    assert "does not apply" in report(*STUDY, "--out", "r.csv", "--used-columns-only")[2]
