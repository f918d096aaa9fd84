"""No report quotes a text that could identify a patient."""

import numpy as np
import pytest

from rocdesk.core.privacy import is_quotable_label
from rocdesk.document.manuscript import build_manuscript
from rocdesk.export.text import render_report_text
from rocdesk.project.report import build_report
from rocdesk.study.edits import SetOutcome
from rocdesk.study.spec import BinaryOutcome
from tests.support.projects import (
    add_filter,
    build_test_project,
    compute_records,
    set_design,
    set_options,
    set_predictors,
)

ROWS = np.arange(40)
REMARK = "see notes, Smith 7003"


def render_all_text(project):
    project = set_options(project, "flow")
    report = build_report(project)
    figure_texts = [text for figure in report.figures for text in figure.texts]
    parts = [render_report_text(report, lambda fix: []), build_manuscript(report).text, str(compute_records(project))]
    return " ".join([*parts, *figure_texts])


def build_study(**columns):
    return set_predictors(build_test_project(ROWS % 2, x=ROWS % 7 + ROWS % 2, **columns), "x")


@pytest.mark.parametrize("values", [[f"Name{row}x" for row in ROWS], 770_000 + 7 * ROWS])
def test_filter_on_an_identifier_with_any_header_is_not_quoted(values):
    assert str(values[3]) not in render_all_text(add_filter(build_study(Dossier=values), "Dossier", "!=", values[3]))


def test_filter_on_a_category_is_quoted():
    project = build_study(site=np.where(ROWS < 3, "Leeds", "York"))
    assert "site = Leeds" in render_all_text(add_filter(project, "site", "!=", "Leeds"))


@pytest.mark.parametrize("remark", [REMARK, "Smith", "benign per John Smith", "王小明已转院"])
@pytest.mark.parametrize("role", ["excluded", "negative"])
def test_remark_in_place_of_a_diagnosis_is_not_quoted(role, remark):
    diagnoses = ["Equivocal", remark, *np.where(ROWS[2:] % 2, "ill", "well")]
    labels = {"negative": ("well",), "excluded": ("Equivocal",)}
    labels[role] += (remark,)
    outcome = BinaryOutcome(column="dx", positive=("ill",), **labels)
    text = render_all_text(build_study(dx=diagnoses).apply_edit(SetOutcome(outcome)))
    assert "Smith" not in text
    assert remark not in text
    assert "Equivocal" in text


@pytest.mark.parametrize("label", ["benign", "male", "B", "Centre A", "Stage IIIa", "40-49", "Lymphoma", "In situ"])
def test_ordinary_label_of_one_patient_is_quotable(label):
    assert is_quotable_label(label, 1)


@pytest.mark.parametrize(("label", "patient_count"), [("Chioma", 1), ("J S", 2), ("2/3/53", 3), ("4471923", 9)])
def test_rare_name_date_or_number_is_not_quotable(label, patient_count):
    assert not is_quotable_label(label, patient_count)


def test_filter_on_a_remark_among_categories_is_not_quoted():
    project = build_study(site=[REMARK, *np.where(ROWS[1:] < 20, "Leeds", "York")])
    text = render_all_text(add_filter(project, "site", "!=", REMARK))
    assert "Smith" not in text
    assert "by a filter on site" in text


@pytest.mark.parametrize("value_format", ["195{}-03-02", "Smith{}"])
def test_filter_on_a_value_in_many_rows_of_one_patient_is_not_quoted(value_format):
    project = build_study(patient=ROWS // 10, detail=[value_format.format(row // 10) for row in ROWS])
    value = value_format.format(3)
    assert value not in render_all_text(add_filter(set_design(project, patient="patient"), "detail", "!=", value))


@pytest.mark.parametrize(
    ("header", "values", "threshold", "is_quoted"),
    [
        ("Akte", 4_471_900 + 7 * ROWS, 4_471_907, False),
        ("Akte", 4_471_900 + 7 * ROWS, 4_471_908, False),
        ("DOB", 19_500_302 + 10_000 * ROWS, 19_530_302, False),
        ("age", 50 + ROWS, 65, True),
        ("platelets", 140_000 + 2_000 * ROWS, 150_000, True),
        ("enrolled", 20_190_101 + ROWS % 20 + 100 * (ROWS // 20), 20_190_105, True),
    ],
)
def test_threshold_is_quoted_unless_it_may_identify(header, values, threshold, is_quoted):
    text = render_all_text(add_filter(build_study(**{header: values}), header, ">=", threshold))
    assert (f"{header} ≥ {threshold}" in text) == is_quoted
    assert (f"by a filter on {header}" in text) != is_quoted


@pytest.mark.parametrize("row_count", [1, 2])
def test_remark_in_place_of_a_group_label_is_not_quoted(row_count):
    sites = [REMARK] * row_count + ["Centre C", *np.where(ROWS[row_count + 1 :] < 20, "Leeds", "York")]
    text = render_all_text(set_design(build_study(site=sites), group="site"))
    assert "Smith" not in text
    assert all(name in text for name in ("Unnamed group 1", "Centre C", "Leeds", "York"))
