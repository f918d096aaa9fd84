import pytest
from PySide6.QtWidgets import QApplication

from rocdesk.gui.panels.data_table import DataPanel
from tests.support.gui_driver import WindowDriver
from tests.support.tables import write_csv


@pytest.fixture(autouse=True)
def open_study(driver: WindowDriver, tmp_path):
    path = write_csv(tmp_path / "d.csv", site=list("ABAABA"), x=[6, 5, 2, 4, 3, 1], ill=[1, 1, 1, 0, 0, 0])
    driver.set_up_study(path, "ill", "1", "x")


def paste_text(driver: WindowDriver, text, action_name="Paste"):
    QApplication.clipboard().setText(text)
    driver.trigger_action(action_name)


def test_pasted_rows_follow_the_displayed_columns_and_can_be_undone(driver: WindowDriver):
    paste_text(driver, "0\t7\tB\n")
    assert driver.get_records("auc")[0]["estimate"] == pytest.approx(7 / 12)
    driver.trigger_action("Undo")
    assert driver.get_records("auc")[0]["estimate"] == pytest.approx(7 / 9)


def test_paste_that_does_not_fit_leaves_the_project_unchanged(driver: WindowDriver):
    project = driver.session.project
    paste_text(driver, "0\t7\n")
    assert driver.session.project is project
    assert "needs 3" in str(driver.window.notices.messages_by_topic)


def test_typed_percentage_among_plain_numbers_is_refused(driver: WindowDriver):
    project = driver.session.project
    model = driver.window.findChild(DataPanel).view.table_model
    assert not model.setData(model.index(0, model.column_keys.index("x")), "5%")
    assert driver.session.project is project
    assert "may mean 0.05 or 5" in str(driver.window.notices.messages_by_topic)


def test_pasting_a_new_table_prompts_to_save(driver: WindowDriver):
    project = driver.session.project
    driver.stub_message_box("Cancel")
    paste_text(driver, "a\tb\n1\t2\n0\t3\n", "Paste a table")
    assert driver.session.project is project
    driver.stub_message_box("Discard")
    driver.trigger_action("Paste a table")
    assert list(driver.session.project.dataset.by_key) == ["a", "b"]
