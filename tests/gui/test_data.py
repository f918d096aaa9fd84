import gc
import weakref

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from rocdesk.gui.exception_handler import handle_exception
from tests.support.gui_driver import WindowDriver
from tests.support.tables import write_csv


@pytest.fixture
def csv_path(driver: WindowDriver, tmp_path):
    path = write_csv(tmp_path / "d.csv", ill=[1, 1, 1, 0, 0, 0], x=[6, 5, 2, 4, 3, 1], site=list("ABAABA"))
    driver.set_up_study(path, "ill", "1", "x")
    return path


def get_auc(driver: WindowDriver):
    return driver.get_records("auc")[0]["estimate"]


def get_column_texts(driver: WindowDriver, column):
    table_model = driver.window.data_panel.view.table_model
    return [table_model.index(row, column).data() for row in range(table_model.rowCount())]


def edit_cell(driver: WindowDriver, row, text):
    view = driver.window.data_panel.view
    driver.click_cell(view, row, 1)
    QTest.keyClick(view, Qt.Key.Key_F2)
    driver.enter_text(next(line_edit for line_edit in view.findChildren(QLineEdit) if line_edit.isVisible()), text)


def test_edit_in_sorted_table_changes_the_correct_row_but_not_the_file(driver: WindowDriver, csv_path):
    original_bytes = csv_path.read_bytes()
    driver.click_cell(driver.window.data_panel.view, 0, 1)
    driver.trigger_action("Sort by this column")
    assert get_column_texts(driver, 1) == list("123456")
    edit_cell(driver, 1, "7")
    assert get_auc(driver) == 1
    driver.trigger_action("Undo")
    assert get_auc(driver) == pytest.approx(7 / 9)
    driver.trigger_action("Redo")
    assert (get_auc(driver), csv_path.read_bytes()) == (1, original_bytes)


def test_filtered_and_excluded_rows_are_counted_and_selectable(driver: WindowDriver, csv_path):
    driver.trigger_action("Filter the rows")
    driver.select_item(driver.active_dialog.column_combo, "site")
    driver.select_item(driver.active_dialog.value_combo, "A")
    driver.click_button("OK", driver.active_dialog)
    assert get_auc(driver) == 3 / 4
    driver.click_cell(driver.window.data_panel.view, 3, 0)
    driver.trigger_action("Leave the selected rows out")
    driver.enter_text(driver.active_dialog.reason_input, "clotted")
    assert "file 6 Left out: clotted 1 Left out: not site = A 2" in driver.get_results_text("patients")
    driver.click_link("patients", "2")
    assert driver.window.data_panel.view.get_selected_rows().tolist() == [1, 4]
    driver.click_button("1 left out: clotted")
    assert get_auc(driver) == 3 / 4


def open_grade_filter(driver: WindowDriver, value):
    driver.trigger_action("Filter the rows")
    dialog = driver.active_dialog
    driver.select_item(dialog.column_combo, "grade")
    driver.select_item(dialog.operator_combo, "≥")
    dialog.value_combo.setEditText(value)
    return dialog


def test_filter_accepts_a_grade_and_offers_grades_in_their_order(driver: WindowDriver, tmp_path):
    grades = ["slight", "marked", "gross"] * 4
    path = write_csv(tmp_path / "d.csv", ill=[1, 0] * 6, x=range(12), grade=grades)
    driver.set_up_study(path, "ill", "1", "x")
    dialog = open_grade_filter(driver, "huge")
    driver.click_button("OK", dialog)
    assert dialog.error_label.text() == "≥ needs a number, or a grade that “grade” has."
    dialog.value_combo.setEditText("marked")
    driver.click_button("OK", dialog)
    driver.set_grade_order(["slight", "marked", "gross"])
    assert driver.window.setup_panel.outcome_form.counts_label.text() == "4 positive · 4 negative · 4 left out"
    dialog = open_grade_filter(driver, "huge")
    assert [dialog.value_combo.itemText(index) for index in range(3)] == ["slight", "marked", "gross"]
    driver.click_button("OK", dialog)
    assert dialog.error_label.text() == "≥ needs one of the grades: “slight”, “marked” and “gross”."
    driver.select_item(dialog.column_combo, "x")
    dialog.value_combo.setEditText("high")
    driver.click_button("OK", dialog)
    assert dialog.error_label.text() == "≥ needs a number."
    dialog.reject()


def test_renamed_column_keeps_its_role(driver: WindowDriver, csv_path):
    driver.click_cell(driver.window.data_panel.view, 0, 1)
    driver.trigger_action("Rename this column")
    driver.enter_text(driver.active_dialog.name_input, "CRP")
    assert "CRP 0.778" in driver.get_results_text("auc")


def test_read_options_can_be_changed_in_the_preview(driver: WindowDriver, csv_path):
    driver.trigger_action("How the file was read")
    driver.select_item(driver.active_dialog.option_combos["header_row"], "None")
    driver.click_button("OK", driver.active_dialog)
    assert driver.session.project.dataset.row_count == 7
    driver.trigger_action("Undo")
    assert get_auc(driver) == pytest.approx(7 / 9)


def test_modified_source_file_can_be_reloaded(driver: WindowDriver, csv_path, qtbot):
    with csv_path.open("a") as file:
        file.write("0,7,B\n")
    qtbot.waitUntil(lambda: "source" in driver.window.notices.messages_by_topic)
    driver.click_button("Reload", driver.window.notices)
    assert get_auc(driver) == pytest.approx(7 / 12)


def test_close_prompts_to_save_unsaved_changes(driver: WindowDriver, csv_path, tmp_path, create_driver):
    driver.stub_message_box("Cancel")
    assert not driver.window.close()
    driver.stub_message_box("Save")
    driver.trigger_action("Quit", tmp_path / "study.rocdesk")
    driver.wait_until_idle()
    assert not driver.window.isVisible()
    second_driver: WindowDriver = create_driver()
    second_driver.click_button("study.rocdesk")
    assert get_auc(second_driver) == pytest.approx(7 / 9)


def test_recovery_copy_is_offered_after_crash_and_deleted_on_save(
    driver: WindowDriver, csv_path, tmp_path, create_driver
):
    edit_cell(driver, 2, "7")
    driver.window.recovery_controller.update_copy()
    driver.wait_until_idle()
    second_driver: WindowDriver = create_driver()
    second_driver.window.recovery_controller.offer_recovery()
    assert second_driver.window.notices.messages_by_topic == {}
    # Simulate a crash, whose only effect is that the lock is released.
    driver.window.recovery_controller._active_directory.release()
    second_driver.window.recovery_controller.offer_recovery()
    second_driver.click_button("Restore it")
    assert (get_auc(second_driver), second_driver.session.has_unsaved_changes) == (1, True)
    second_driver.trigger_action("Save", tmp_path / "study.rocdesk")
    assert list((tmp_path / "private").rglob("*.rocdesk")) == []


def test_unhandled_exception_saves_recovery_copy_and_logs_no_cell_values(driver: WindowDriver, csv_path, tmp_path):
    try:
        raise KeyError("cell value")
    except KeyError as error:
        handle_exception(driver.window, KeyError, error, error.__traceback__)
    driver.wait_until_idle()
    log = next((tmp_path / "private").rglob("errors.log")).read_text()
    assert ("KeyError" in log, "cell value" in log) == (True, False)
    assert "Your work is still here" in driver.window.notices.messages_by_topic["fault"]
    assert len(list((tmp_path / "private").rglob("*.rocdesk"))) == 1


def test_closed_dataset_is_garbage_collected(driver: WindowDriver, csv_path, tmp_path):
    for name in ("partial", "cutoff", "binormal", "hull"):
        driver.session.update_analysis_options(name, {})
        driver.wait_until_idle()
    driver.trigger_action("Export figure")
    driver.window.findChild(QDialog).reject()
    dataset_reference = weakref.ref(driver.session.project.dataset)
    driver.stub_message_box("Discard")
    driver.trigger_action("Open", write_csv(tmp_path / "next.csv", ill=[1, 0], y=[2, 1]))
    # Each collection frees the keys of the cache entries that the previous collection removed.
    for _ in range(6):
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
    assert dataset_reference() is None
