from unittest.mock import Mock

import pytest
from PySide6.QtWidgets import QMessageBox

from rocdesk.core.errors import DataError
from rocdesk.importers.fixes import build_read_option_fix
from rocdesk.project import opening
from rocdesk.project.recovery import RecoveryCopy
from rocdesk.project.storage.archive import read_project
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import RenameColumn
from tests.support.gui_driver import WindowDriver
from tests.support.project_files import build_special_values_project
from tests.support.tables import write_csv


@pytest.fixture
def csv_path(driver: WindowDriver, tmp_path):
    path = write_csv(tmp_path / "d.csv", ill=[1, 1, 1, 0, 0, 0], x=[6, 5, 2, 4, 3, 1], site=list("ABAABA"))
    driver.set_up_study(path, "ill", "1", "x")
    return path


def test_save_asks_before_overwriting_another_windows_save(driver: WindowDriver, csv_path, tmp_path, create_driver):
    path = tmp_path / "p.rocdesk"
    driver.trigger_action("Save", path)
    second_driver: WindowDriver = create_driver()
    second_driver.trigger_action("Open", path)
    for window_driver, name in ((driver, "first"), (second_driver, "second")):
        window_driver.session.apply_edits(AddStep(RenameColumn(column="x", name=name)))
        window_driver.trigger_action("Save")
    assert read_project(path).dataset.by_key["x"].name == "first"
    assert second_driver.session.has_unsaved_changes
    second_driver.click_button("Overwrite it")
    assert read_project(path).dataset.by_key["x"].name == "second"


def test_data_file_replaced_by_rename_is_detected(driver: WindowDriver, csv_path, tmp_path, qtbot):
    backup_path = csv_path.rename(tmp_path / "backup.csv")
    qtbot.wait(50)
    backup_path.write_bytes(backup_path.read_bytes() + b"0,7,B\n")
    backup_path.rename(csv_path)
    qtbot.waitUntil(lambda: "source" in driver.window.notices.messages_by_topic)


def test_data_file_is_not_watched_after_shut_down(driver: WindowDriver, csv_path, qtbot):
    driver.window.shut_down()
    csv_path.write_text("a,b\n1,2\n")
    qtbot.wait(50)
    assert not any(worker.requests for worker in driver.window.workers)


def test_recovery_copy_locked_by_another_host_is_offered(driver: WindowDriver, tmp_path):
    directory = tmp_path / "private" / "recovery" / "crashed"
    directory.mkdir(parents=True)
    RecoveryCopy(directory).write(build_special_values_project())
    (directory / "lock").write_text("1\nrocdesk\nanother-host\n0123456789abcdef\n\n")
    driver.window.recovery_controller.offer_recovery()
    driver.click_button("Restore it")
    assert driver.session.project.dataset.row_count == 6


def test_importer_questions_take_one_click_each_and_survive_reload(
    driver: WindowDriver, csv_path, tmp_path, monkeypatch
):
    read_file = opening.read_file

    def read_with_questions(path, options):
        for name, value in (("short_rows", "pad"), ("decimal", ".")):
            if getattr(options, name) is None:
                raise DataError("Question", [build_read_option_fix(f"Answer {name}", name, value)])
        return read_file(path, options)

    monkeypatch.setattr(opening, "read_file", read_with_questions)
    save_prompt = Mock(return_value=QMessageBox.StandardButton.Discard)
    monkeypatch.setattr(QMessageBox, "question", save_prompt)
    driver.trigger_action("Open", csv_path)
    driver.click_button("Answer short_rows")
    driver.click_button("Answer decimal")
    assert save_prompt.call_count == 1
    project_path = tmp_path / "elsewhere" / "p.rocdesk"
    project_path.parent.mkdir()
    driver.trigger_action("Save", project_path)
    driver.trigger_action("Open", project_path)
    assert driver.session.project.dataset.source.path is None
    # The first reload prompts for the file, and the second does not.
    for selected_path, expected_row_count in ((csv_path, 7), (None, 8)):
        csv_path.write_bytes(csv_path.read_bytes() + b"0,7,B\n")
        driver.trigger_action("Reload", selected_path)
        assert driver.session.project.dataset.row_count == expected_row_count


def test_copy_with_used_columns_leaves_the_open_project_unchanged(driver: WindowDriver, csv_path, tmp_path):
    driver.trigger_action("Save a copy with only the used columns", tmp_path / "copy.rocdesk")
    assert list(read_project(tmp_path / "copy.rocdesk").dataset.by_key) == ["ill", "x"]
    assert (driver.session.path, len(driver.session.project.dataset.columns)) == (None, 3)
