"""The numbers in the boxes of the participant flow diagram."""

import random
import re
from collections import Counter

import pytest

from rocdesk.document.figure import TextBox
from rocdesk.project.report import build_report
from tests.support.projects import exclude_rows, parse_project, set_design, set_options
from tests.support.simulated_cohort import PARTITION, SCORES_A, TRUTH, build_study_project
from tests.support.tables import write_csv

ARGUMENTS = "--truth y --positive ill --test marker --where age>=18 --flow".split()
# The title of each side box, in order, and that of the main box that follows it.
MAIN_TITLES = {
    "Excluded": "Eligible",
    "Training set": "Test set",
    "No usable reference standard": "With a reference standard",
    "No test result": "Analysed",
}


def read_boxes(project):
    """Return the text of each box of the diagram, in drawing order."""
    figure = next(figure for figure in build_report(project).figures if figure.key == "flow")
    return [" ".join(" ".join(mark.lines).split()) for mark in figure.marks if isinstance(mark, TextBox)]


def parse_counts(box_text):
    """Return the (label, count) pairs of a box. The first is its heading."""
    return [(label.strip(), int(count)) for label, count in re.findall(r"(.+?) \(n = (\d+)\)", box_text)]


def test_patients_with_several_event_rows_are_counted_once(tmp_path):
    rows = []
    for index in range(40):
        rows.append((index, "baseline", 15 if index < 10 else 40, SCORES_A[index], ""))
        rows.append((index, "visit", "", "", ""))
        rows.append((index, "final", "", "", "well" if index % 2 else "ill"))
    columns = dict(zip(("record_id", "event", "age", "marker", "y"), zip(*rows, strict=True), strict=True))
    project = parse_project([write_csv(tmp_path / "a.csv", **columns), *ARGUMENTS, "--patient", "record_id"])
    assert read_boxes(project) == [
        "Patients in the data (n = 40)",
        "Excluded (n = 10) not age ≥ 18 (n = 10)",
        "Eligible (n = 30)",
        "Analysed (n = 30)",
        "Condition present (n = 15) y: ill",
        "Condition absent (n = 15) y: well",
    ]


def test_training_set_has_separate_box_and_branches_count_test_set():
    project = set_design(build_study_project(("a",), a=SCORES_A, set=PARTITION), split="set")
    override = {"test": "a", "text": "0.5", "is_prespecified": True}
    project = set_options(set_options(project, "flow"), "cutoff", criterion="value", values=(override,))
    counts = Counter(zip((SCORES_A[70:] >= 0.5).tolist(), TRUTH[70:].tolist(), strict=True))
    tp, fp, fn, tn = (counts[predicted, actual] for predicted in (True, False) for actual in (True, False))
    assert read_boxes(project) == [
        "Patients in the data (n = 120)",
        "Training set (n = 70)",
        "Test set (n = 50)",
        "Analysed (n = 50)",
        f"Test positive (n = {tp + fp}) ≥ 0.5 Present: {tp} Absent: {fp}",
        f"Test negative (n = {fn + tn}) < 0.5 Present: {fn} Absent: {tn}",
    ]


def test_reasons_beyond_listed_ones_are_summed():
    project = set_options(build_study_project(("a",), a=SCORES_A), "flow")
    for row in range(11):
        project = exclude_rows(project, [row], f"reason {row}")
    expected = [("Excluded", 11), *((f"reason {row}", 1) for row in range(8)), ("other reasons", 3)]
    assert parse_counts(read_boxes(project)[1]) == expected


def simulate_units(rng, layout):
    """Return one record for each unit of analysis. The first 8 patients put both classes in both sets."""
    missing_rates = {name: rng.choice([0, 0.2]) for name in ("age", "set", "y", "marker")}
    units = []
    for index in range(rng.randint(20, 50)):
        patient = {"id": f"P{index}", "age": 40 + index, "set": "Train" if index // 2 % 2 else "Test"}
        patient["y"] = "ill" if index % 2 else "well"
        is_complete = index < 8
        for name, value in (("age", 15), ("set", ""), ("y", "")):
            if not is_complete and rng.random() < missing_rates[name]:
                patient[name] = value
        row_count = 1
        if layout == "clustered":
            row_count = 2 if is_complete else rng.randint(1, 3)
        for _ in range(row_count):
            is_missing = not is_complete and rng.random() < missing_rates["marker"]
            units.append(patient | {"marker": "" if is_missing else round(rng.gauss(), 4)})
    return units


def spread_over_rows(rng, unit):
    """Return 2 or 3 rows, each of which states some of the patient's values."""
    rows = [dict.fromkeys(unit, "") | {"id": unit["id"]} for _ in range(rng.randint(2, 3))]
    for name, value in unit.items():
        rng.choice(rows)[name] = value
    return rows


def classify_unit(unit, has_split):
    """Return the title of the side box or the final box that counts `unit`."""
    if unit["age"] < 18 or (has_split and not unit["set"]):
        return "Excluded"
    if has_split and unit["set"] == "Train":
        return "Training set"
    if not unit["y"]:
        return "No usable reference standard"
    if unit["marker"] == "":
        return "No test result"
    return "Condition present" if unit["y"] == "ill" else "Condition absent"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("has_split", [False, True])
@pytest.mark.parametrize("layout", ["plain", "clustered", "joined"])
def test_each_box_equals_previous_box_minus_side_box(tmp_path, layout, has_split, seed):
    rng = random.Random(seed)
    units = simulate_units(rng, layout)
    rows = [row for unit in units for row in spread_over_rows(rng, unit)] if layout == "joined" else list(units)
    rng.shuffle(rows)
    arguments = [write_csv(tmp_path / "a.csv", **{name: [row[name] for row in rows] for name in rows[0]}), *ARGUMENTS]
    if layout != "plain":
        arguments += ["--patient", "id"]
    if has_split:
        arguments += ["--split", "set"]
    boxes = [parse_counts(text) for text in read_boxes(parse_project(arguments))]

    counts = Counter(classify_unit(unit, has_split) for unit in units)
    expected = [("Rows in the data" if layout == "clustered" else "Patients in the data", len(units))]
    for side_title, main_title in MAIN_TITLES.items():
        remaining_count = expected[-1][1] - counts[side_title]
        if counts[side_title]:
            expected.append((side_title, counts[side_title]))
        if counts[side_title] or main_title == "Analysed":
            expected.append((main_title, remaining_count))
    expected += [(title, counts[title]) for title in ("Condition present", "Condition absent")]
    assert [box[0] for box in boxes] == expected
    for (_, total_count), *reasons in boxes:
        assert not reasons or sum(count for _, count in reasons) == total_count
