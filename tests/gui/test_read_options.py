from rocdesk.gui.dialogs.read_options import ReadOptionsDialog
from rocdesk.table.source import ReadOptions
from tests.support.gui_driver import WindowDriver
from tests.support.tables import write_csv


def open_dialog(driver: WindowDriver, qtbot, path, options, on_accept):
    dialog = ReadOptionsDialog(driver.window, path, options, on_accept)
    dialog.open()
    qtbot.waitUntil(lambda: not dialog.worker.requests)
    return dialog


def get_visible_names(dialog):
    return {name for name, editor in (dialog.option_combos | dialog.option_inputs).items() if editor.isVisible()}


def test_answers_are_shown_only_once_given_and_can_be_changed(driver: WindowDriver, qtbot, tmp_path):
    path = write_csv(tmp_path / "d.csv", ill=[1, 1, 0, 0], x=[6, 5, 2, 4])
    accepted_options = []
    expected_names = {"header_row", "last_row", "column_range", "separator", "decimal", "encoding"}
    dialog = open_dialog(driver, qtbot, path, ReadOptions(), accepted_options.append)
    assert get_visible_names(dialog) == expected_names
    dialog.reject()
    dialog = open_dialog(driver, qtbot, path, ReadOptions(short_rows="pad"), accepted_options.append)
    assert get_visible_names(dialog) == expected_names | {"short_rows"}
    driver.select_item(dialog.option_combos["short_rows"], "Skip them")
    dialog.option_inputs["last_row"].setText("4")
    dialog.option_inputs["column_range"].setText("1-2")
    dialog.accept()
    assert "as in A:F" in dialog.error_label.text()
    dialog.option_inputs["column_range"].setText("A:B")
    dialog.accept()
    assert accepted_options == [ReadOptions(short_rows="skip", last_row=4, column_range="A:B")]
