"""Cases in which two features of the row pipeline meet. Expected values are counted by hand or by brute force."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from rocdesk.core.errors import DataError
from rocdesk.export.command_line import build_command
from rocdesk.project.reload import reload_project
from rocdesk.study.edits import SetDesign
from rocdesk.study.spec import ReaderDesign
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.unpivot import ReadColumn, Unpivot
from rocdesk.table.vocabulary import infer_grade_order
from tests.support.brute_force import compute_pair_scores
from tests.support.project_files import save_project
from tests.support.projects import (
    add_filter,
    assert_command_reproduces,
    build_test_project,
    compute_records,
    exclude_rows,
    get_error,
    list_fix_arguments,
    parse_project,
    set_coding,
    set_design,
    set_predictors,
)
from tests.support.tables import write_csv

ROWS = np.arange(60)
TRUTH = ROWS % 3 == 0
SCORES = (TRUTH + np.random.default_rng(3).normal(10, 1, 60)).round(2)


def build_study(**columns):
    return set_predictors(build_test_project(TRUTH, **({"x": SCORES} | columns)), "x")


def get_analysed_rows(project):
    return project.compute_results(resample=False).sample.audit.analysed_rows.tolist()


def parse_file(path, options):
    return parse_project([path, "--truth", "truth", "--positive", "1", *options.split()])


@pytest.fixture
def wide_path(tmp_path):
    ratings = {f"R{reader}": (SCORES * reader % 5).round() for reader in (1, 2, 3)}
    return write_csv(tmp_path / "wide.csv", truth=TRUTH * 1, site=np.where(ROWS < 30, "A", "B"), **ratings)


def test_flag_on_single_reads_selects_only_those_reads():
    is_good = ROWS % 4 > 0
    project = build_test_project(
        TRUTH[ROWS % 30], x=SCORES, reader=ROWS // 30, case=ROWS % 30, quality=np.where(is_good, "good", "")
    )
    project = set_predictors(project, "x").apply_edit(SetDesign(ReaderDesign(reader="reader", case="case")))
    sample_rows = get_analysed_rows(add_filter(project, "quality", "=", "good"))
    assert sample_rows == ROWS[is_good].tolist()


def test_flag_on_a_patients_rows_is_asked_about():
    is_biopsied = ROWS % 2 == 0
    project = build_study(id=ROWS // 2, biopsied=np.where(is_biopsied, "yes", ""))
    project = add_filter(set_design(project, patient="id"), "biopsied", "=", "yes")
    keep, exclude = get_error(project).fixes
    assert get_analysed_rows(project.apply_edit(keep.edit)) == ROWS.tolist()
    assert get_analysed_rows(project.apply_edit(exclude.edit)) == ROWS[is_biopsied].tolist()


def test_unknown_lesion_size_is_asked_about_if_the_diagnosis_is_the_patients(tmp_path):
    truth = np.where(ROWS % 3 == 0, ROWS // 3 % 2, "")
    size = np.choose(ROWS % 3, ["20", "10", ""])
    path = write_csv(tmp_path / "a.csv", id=ROWS // 3, truth=truth, size=size, x=SCORES)
    options = "--test x --patient id --where size>=15"
    assert list_fix_arguments(parse_file(path, options))[1] == ["--empty-filter-cells", "exclude"]
    assert get_analysed_rows(parse_file(path, f"{options} --empty-filter-cells exclude")) == ROWS[::3].tolist()


def test_outlier_in_a_filtered_row_does_not_hide_a_code():
    scores = np.select([ROWS < 4, ROWS == 59], [999, 1200], SCORES)
    project = add_filter(build_study(x=scores, site=np.where(ROWS < 50, "A", "B")), "site", "=", "A")
    means_missing, is_real = get_error(project).fixes
    assert get_analysed_rows(project.apply_edit(means_missing.edit)) == ROWS[4:50].tolist()
    assert get_analysed_rows(project.apply_edit(is_real.edit)) == ROWS[:50].tolist()


def test_long_decimal_in_an_excluded_row_does_not_hide_noise():
    project = build_test_project([1, 1, 0, 0, 0], x=[0.3, 0.5, 0.1 + 0.2, 0.1, 0.123456789012])
    assert compute_records(exclude_rows(project, [4], "repeat"), "auc")[0]["estimate"] == pytest.approx(3.5 / 4)


def test_reader_layout_refuses_the_group_of_a_saved_project(wide_path, tmp_path):
    path = save_project(parse_file(wide_path, "--test R1 --separate-tests --group site"), tmp_path / "p.rocdesk")
    with pytest.raises(DataError, match="--group"):
        parse_project([path, *"--test R1 --test R2 --layout readers".split()])


def test_numeral_value_label_is_never_matched_by_its_code(tmp_path):
    codes = ROWS // 15 + 1
    labels = {"grade": {code: str(code - 1) for code in range(1, 5)}}
    frame = pd.DataFrame({"truth": TRUTH * 1.0, "x": SCORES, "grade": codes * 1.0})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    assert get_analysed_rows(parse_file(path, "--test x --where grade=1")) == ROWS[codes == 2].tolist()
    assert get_analysed_rows(parse_file(path, "--test x --where grade>=2")) == ROWS[codes >= 3].tolist()
    assert "needs one of the grades" in get_error(parse_file(path, "--test x --where grade>=4")).message


def test_exclusion_follows_a_case_that_is_named_by_its_row(wide_path):
    project = parse_file(wide_path, "--layout readers")
    header, *lines = wide_path.read_text().splitlines()
    wide_path.write_text("\n".join([header, *lines[2:]]))
    for row in range(2, 60, 5):
        (group,) = reload_project(exclude_rows(project, [row], "artefact")).project.spec.selection.excluded_rows
        assert lines[2:][group.rows[0]] == lines[row]


def test_command_is_not_given_for_row_cases_that_it_would_pair(tmp_path):
    columns = {"truth": TRUTH[ROWS % 30] * 1, "target": ROWS % 30, "scan": np.where(ROWS < 30, "CT", "MR")}
    path = write_csv(tmp_path / "a.csv", **columns, R1=SCORES, R2=SCORES[::-1])
    step = Unpivot(columns=tuple(ReadColumn(column=key, reader=key, modality="Rating") for key in ("R1", "R2")))
    project = parse_file(path, "--test R1 --row-per-patient").apply_edit(AddStep(step))
    with pytest.raises(DataError, match="Only a project file"):
        build_command(set_design(project, modality="scan", assume_independent_cases=True), None)


def test_separate_tests_do_not_answer_for_repeated_patients(tmp_path):
    path = write_csv(tmp_path / "a.csv", patient_id=ROWS // 2, truth=TRUTH * 1, R1=SCORES, R2=SCORES[::-1])
    assert list_fix_arguments(parse_file(path, "--test R1 --separate-tests"))[0] == ["--patient", "patient_id"]


def test_meaning_for_one_column_overrides_that_for_all(tmp_path):
    scores = np.where(ROWS < 3, 999, SCORES)
    path = write_csv(tmp_path / "a.csv", truth=TRUTH * 1, x=scores, y=scores[::-1])
    project = parse_file(path, "--test x --test y --missing 999 --genuine x=999")
    assert get_analysed_rows(project) == ROWS[:57].tolist()
    assert_command_reproduces(project)
    with pytest.raises(DataError, match="two meanings"):
        parse_file(path, "--test x --missing 999 --genuine 999")


def test_number_can_mean_too_high_to_measure():
    scores = np.where(ROWS % 7 == 0, 0, SCORES)
    project = set_coding(build_study(x=scores), "x", overrange=("0",))
    expected = compute_pair_scores(TRUTH, np.where(scores == 0, 99, scores)).mean()
    assert compute_records(project, "auc")[0]["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize("options", ["--sheet Data", "--order x=1,2 --tie-below x=2"])
def test_option_that_the_data_leave_without_effect_is_refused(tmp_path, options):
    with pytest.raises(DataError, match=options.split()[-2]):
        parse_file(write_csv(tmp_path / "a.csv", truth=TRUTH * 1, x=ROWS % 2 + 1), f"--test x {options}")


def test_ambiguous_number_in_a_filter_is_refused(tmp_path):
    lines = [f"{int(truth)};{score:.2f}".replace(".", ",") for truth, score in zip(TRUTH, SCORES, strict=True)]
    (path := tmp_path / "a.csv").write_text("\n".join(["truth;x", *lines]))
    assert "two ways" in get_error(parse_file(path, "--test x --where x>=1.500")).message
    assert get_analysed_rows(parse_file(path, "--test x --where x>=9.5")) == ROWS[SCORES >= 9.5].tolist()


@pytest.mark.parametrize("role", ["filter", "group", "split", "patient"])
def test_question_mark_is_asked_about_in_every_role(role):
    project = build_study(z=np.where(ROWS < 4, "?", ROWS if role == "patient" else ROWS // 30))
    project = add_filter(project, "z", "!=", 0) if role == "filter" else set_design(project, **{role: "z"})
    assert list_fix_arguments(project) == [["--missing", "z=?"], ["--genuine", "z=?"]]


def test_dash_beside_a_plus_is_a_label():
    project = set_design(build_study(her2=np.where(ROWS < 30, "+", "-")), group="her2")
    assert {row.get("group") for row in compute_records(project, "auc")} == {None, "+", "-"}


def test_misspelt_label_in_a_filter_is_refused():
    project = build_study(sex=np.where(ROWS < 30, "f", "m"))
    assert "The labels are “f” and “m”" in get_error(add_filter(project, "sex", "!=", "male")).message
    assert get_analysed_rows(add_filter(project, "sex", "!=", "M")) == ROWS[:30].tolist()


def test_filter_reason_names_missing_values():
    project = add_filter(build_study(age=np.where(ROWS < 4, "", ROWS)), "age", ">", 9)
    assert compute_records(project, "n_left_out")[0]["note"] == "not age > 9, or no age"


def test_bands_have_a_proposed_order():
    assert infer_grade_order(["80+", "75-79", "<66", "66-69"]) == ("<66", "66-69", "75-79", "80+")
    assert infer_grade_order(["1 tablet", "2 drops"]) is None
