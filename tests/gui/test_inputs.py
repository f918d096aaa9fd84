from tests.support.gui_driver import WindowDriver
from tests.support.input_cases import (
    INPUTS_DIRECTORY,
    assert_contains_words,
    assert_expected_records,
    list_reversed_predictors,
    parametrize_input_cases,
)
from tests.support.projects import join_note_texts

LAYOUT_LABELS = {
    "two_columns": "One column of results for each class",
    "counts": "A table of counts: a row for each rating, a column for each class",
}


def open_with_layout(driver: WindowDriver, case):
    driver.trigger_action("Open", INPUTS_DIRECTORY / case["file"])
    driver.trigger_action("Another layout")
    dialog = driver.active_dialog
    driver.select_item(dialog.layout_combo, LAYOUT_LABELS[case["layout"]])
    driver.select_item(dialog.positive_combo, case["positive"])
    driver.select_item(dialog.negative_combo, case["negative"])
    if case["layout"] == "counts":
        driver.select_item(dialog.ratings_combo, case["tests"][0])
    driver.click_button("OK", dialog)


def resolve_prompts(driver: WindowDriver, case):
    """Resolve each prompt that `case` causes by clicking the corresponding button."""
    if "like a reader study" in driver.prompt_text:
        driver.click_button("Analyse as a reader study")
    if "exclude" in case:
        driver.click_button(f"Leave “{case['exclude'][0]}” out")
    if "order" in case:
        driver.set_grade_order(case["order"])
    if "tie_below" in case:
        driver.click_button(f"Tie all results <{case['tie_below']}")
    if "patient" in case:
        driver.click_button("several rows a patient" if "n_patients" in case["expect"] else "Join each patient's rows")
    if "missing_codes" in case and driver.prompt_text:
        driver.click_button("missing")
    if "specificity_range" in case:
        driver.select_item(driver.window.setup_panel.quick_option_rows["partial"].mode_combo, "Specificity")
    if "youden" in case["expect"]:
        driver.select_item(driver.window.setup_panel.quick_option_rows["cutoff"].mode_combo, "Youden index")


@parametrize_input_cases
def test_input_case_gives_expected_outcome(case, driver: WindowDriver):
    if case.get("layout") in LAYOUT_LABELS:
        open_with_layout(driver, case)
    else:
        driver.set_up_study(INPUTS_DIRECTORY / case["file"], case["truth"], case["positive"], *case["tests"])
    for predictor in list_reversed_predictors(case):
        driver.select_predictor(predictor, is_lower_positive=True)
    resolve_prompts(driver, case)
    expected_error_phrases = case["expect"].get("refusal")
    if expected_error_phrases:
        assert_contains_words(expected_error_phrases, driver.prompt_text)
        assert (driver.get_results_text(), driver.window.plot_panel.main_view.isVisible()) == ("", False)
        return
    assert driver.prompt_text == ""
    assert_expected_records(case, driver.get_records(), join_note_texts(driver.session.results.sections))
    auc_texts = [f"{auc:.3f}" for auc in case["expect"]["auc"].values()]
    assert_contains_words([*case["expect"].get("notice", []), *auc_texts], driver.get_results_text())
