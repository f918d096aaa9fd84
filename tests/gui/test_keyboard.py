"""Keyboard navigation, and the layout on a small screen."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QStyleOptionComboBox

from rocdesk.gui.widgets.basic import ComboBox
from rocdesk.gui.widgets.focus import FocusRing
from rocdesk.study.edits import AddPredictor
from tests.support.gui_driver import WindowDriver
from tests.support.tables import EXAMPLE_PATH, read_results, write_csv


def test_f6_focuses_pending_prompt_then_cycles_through_panels(driver: WindowDriver, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("ill,x\n1,5\n1,n.d.\n1,3\n0,4\n0,n.d.\n0,1\n1,7\n0,2\n")
    driver.set_up_study(path, "ill", "1", "x")
    window = driver.window
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    assert "“n.d.” (row 3 and 1 more)" in driver.prompt_text
    QTest.keyClick(window, Qt.Key.Key_F6)
    assert [ring.parent().text() for ring in window.findChildren(FocusRing) if ring.isVisible()] == [
        "Too low to measure"
    ]
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_Space)
    driver.wait_until_idle()
    assert driver.get_records("auc")[0]["estimate"] == 11.5 / 16
    assert window.focusWidget() is window.setup_panel.test_list
    for panel in (window.data_panel, window.plot_panel, window.results_panel, window.setup_panel):
        QTest.keyClick(window, Qt.Key.Key_F6)
        assert panel.isAncestorOf(window.focusWidget())


def test_combo_box_elides_long_text(driver: WindowDriver):
    combo_box = ComboBox("Test")
    option = QStyleOptionComboBox()
    combo_box.set_items([("a", "NT-proBNP at admission (pg/mL)")], "a")
    for width, is_elided in ((90, True), (400, False)):
        combo_box.resize(width, 24)
        combo_box.initStyleOption(option)
        assert option.currentText.endswith("…") == is_elided


def test_added_analysis_scrolls_into_view(driver: WindowDriver):
    driver.window.resize(1366, 700)
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius", "Texture", "Symmetry", "Concavity")
    driver.session.update_analysis_options("cutoff", {})
    driver.wait_until_idle()
    QTest.qWait(50)
    panel = driver.window.results_panel
    assert 0 <= panel.section_views["cutoff"].y() - panel.verticalScrollBar().value() < 20


def iter_tab_stops(window, count):
    for _ in range(count):
        control = window.focusWidget()
        yield control.accessibleName() or control.text()
        QTest.keyClick(control, Qt.Key.Key_Tab)


def test_dialog_focuses_first_control_and_tabs_in_reading_order(driver: WindowDriver):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    driver.trigger_action("Export report")
    assert list(iter_tab_stops(driver.active_dialog, 5)) == [
        "Format",
        "Title",
        "Author",
        "Paper",
        "Area under the curve",
    ]
    driver.active_dialog.reject()


def test_added_section_is_in_tab_order_at_its_position(driver: WindowDriver):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    driver.session.apply_edits(AddPredictor("Texture"))
    driver.wait_until_idle()
    driver.window.results_panel.section_views["auc"].text_views[0].setFocus()
    tab_stops = list(iter_tab_stops(driver.window, 7))
    assert tab_stops.index("Comparison of AUCs") < tab_stops.index("Patients")


def test_focus_stays_on_consecutive_prompts(driver: WindowDriver, tmp_path):
    truth = ["Yes", "No"] * 4 + ["Y", "N", "?"]
    driver.set_up_study(
        write_csv(tmp_path / "a.csv", ill=truth, x=[9, 1, 8, 2, 7, 3, 6, 4, 0.5, 5, 5.5]), "ill", "Yes", "x"
    )
    QTest.keyClick(driver.window, Qt.Key.Key_F6)
    assert driver.window.focusWidget().text() == "Choose for each label…"
    QTest.keyClick(driver.window.focusWidget(), Qt.Key.Key_Tab)
    for button_text in ("Count “Y” positive, “N” negative", "Leave “?” out"):
        assert driver.window.focusWidget().text() == button_text
        QTest.keyClick(driver.window.focusWidget(), Qt.Key.Key_Space)
        driver.wait_until_idle()
        QTest.qWait(20)
    assert driver.get_records("auc")[0]["estimate"] == pytest.approx(0.8)


def test_shortcut_commits_pending_text_input(driver: WindowDriver, tmp_path):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    driver.trigger_action("Cut-off")
    cutoff_input = next(
        line_edit for line_edit in driver.window.setup_panel.findChildren(QLineEdit) if line_edit.text() == "15.05"
    )
    cutoff_input.setFocus()
    cutoff_input.selectAll()
    QTest.keyClicks(cutoff_input, "14")
    driver.stub_file_dialogs(tmp_path / "a.csv")
    QTest.keyClick(cutoff_input, Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    driver.select_item(driver.active_dialog.format_combo, "CSV of the results")
    driver.click_button("Export", driver.active_dialog)
    assert [row["estimate"] for row in read_results(tmp_path / "a.csv") if row["quantity"] == "cutoff"] == [14]


def test_save_commits_pending_cell_edit_and_keeps_table_focus(driver: WindowDriver, tmp_path):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    view = driver.window.data_panel.view
    view.setFocus()
    view.setCurrentIndex(view.model().index(0, 1))
    QTest.keyClick(view, Qt.Key.Key_7)
    driver.trigger_action("Save", tmp_path / "a.rocdesk")
    assert (driver.session.project.dataset.by_key["Radius"].numbers[0], driver.session.has_unsaved_changes) == (
        7,
        False,
    )
    assert driver.window.focusWidget() is view
