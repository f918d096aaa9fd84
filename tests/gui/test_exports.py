import shlex

import docx
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from tests.support.gui_driver import WindowDriver
from tests.support.tables import EXAMPLE_PATH


def test_figure_style_updates_preview_and_is_saved_in_project(driver: WindowDriver, tmp_path):
    driver.click_button("Breast cancer cytology")
    driver.trigger_action("Export figure")
    dialog = driver.active_dialog
    initial_preview = dialog.preview.pixmap().toImage()
    editors = {editor.name: editor.widget for editor in dialog.form.editors}
    driver.enter_text(dialog.name_inputs["Radius"], "Mean radius")
    assert dialog.preview.pixmap().toImage() != initial_preview
    driver.select_item(editors["size"], "Two columns (174 mm)")
    driver.enter_text(editors["dpi"], "127")
    driver.click_button("Copy", dialog)
    assert QApplication.clipboard().image().width() == 870
    driver.stub_file_dialogs(tmp_path / "figure.tiff")
    driver.click_button("Export", dialog)
    with Image.open(tmp_path / "figure.tiff") as image:
        assert image.width == 870
    driver.trigger_action("Save", tmp_path / "study.rocdesk")
    driver.trigger_action("Open", tmp_path / "study.rocdesk")
    assert driver.session.project.style.get_series_style("Radius").name == "Mean radius"
    QApplication.clipboard().clear()


def test_word_report_has_title_and_selected_sections(driver: WindowDriver, tmp_path):
    driver.click_button("Breast cancer cytology")
    driver.trigger_action("Participant flow")
    driver.trigger_action("Export report", tmp_path / "report")
    dialog = driver.active_dialog
    driver.select_item(dialog.format_combo, "Word")
    dialog.section_checkboxes["comparison"].click()
    driver.enter_text(dialog.options_form.editors[0].widget, "Nuclei")
    texts = [paragraph.text for paragraph in docx.Document(tmp_path / "report.docx").paragraphs]
    assert (texts[0], "Participant flow" in texts, "Comparison of AUCs" in texts) == ("Nuclei", True, False)


def test_manuscript_text_equals_output_of_copied_command(driver: WindowDriver, report):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    driver.trigger_action("Text for a manuscript")
    driver.click_button("Copy all")
    text = QApplication.clipboard().text()
    assert "The AUC was 0.938 (95% CI 0.914 to 0.955) for Radius." in text
    driver.click_button("Close", driver.active_dialog)
    driver.trigger_action("Copy as command")
    command_line = QApplication.clipboard().text()
    arguments = [token.strip('"') for token in shlex.split(command_line, posix="\\" not in command_line)[2:]]
    assert report(*arguments, "--text")[1].strip() == text


@pytest.mark.parametrize(
    ("entered_name", "expected_name", "expected_format"), [("a", "a.png", "PNG"), ("a.TIF", "a.TIF", "TIFF")]
)
def test_file_suffix_overrides_selected_figure_format(
    driver: WindowDriver, tmp_path, entered_name, expected_name, expected_format
):
    driver.set_up_study(EXAMPLE_PATH, "Diagnosis", "Malignant", "Radius")
    driver.trigger_action("Export figure", tmp_path / entered_name)
    driver.select_item(driver.active_dialog.format_combo, "PNG")
    driver.click_button("Export", driver.active_dialog)
    with Image.open(tmp_path / expected_name) as image:
        assert image.format == expected_format
