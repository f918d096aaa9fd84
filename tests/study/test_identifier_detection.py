"""Repeated patients under any header, and no question about columns that repeat by chance."""

import numpy as np
import pytest

from tests.support.projects import build_test_project, compute_records, get_error, set_predictors

SEEDS = range(5)


def build_study(truth, rng, **columns):
    scores = (truth + rng.normal(size=len(truth))).round(3)
    return set_predictors(build_test_project(truth, **columns, x=scores), "x")


def draw_names(rng, count):
    return np.array(["".join(rng.choice(list("abcdefghijklmnop"), 7)).title() for _ in range(count)])


IDENTIFIER_FACTORIES = {
    "sequence": lambda rng, count: np.arange(1, count + 1),
    "record_number": lambda rng, count: rng.choice(np.arange(4_000_000, 7_000_000), count, replace=False),
    "code": lambda rng, count: np.array([f"患者{number:03}" for number in rng.permutation(count)]),
    "name": draw_names,
}
MEASUREMENT_FACTORIES = {
    "age": lambda rng, truth: rng.normal(60 + 5 * truth, 12).round().clip(18),
    "perfect_marker": lambda rng, truth: rng.integers(1, 40, len(truth)) + 40 * truth,
    "platelets": lambda rng, truth: rng.normal(250, 60, len(truth)).round().clip(20) * 1000,
    "survival_days": lambda rng, truth: rng.exponential(1500, len(truth)).round(),
    "blood_pressure": lambda rng, truth: [f"{rng.integers(100, 170)}/{rng.integers(60, 100)}" for _ in truth],
    "ward": lambda rng, truth: rng.choice([f"Ward {letter}" for letter in "ABCDEFGHIJKL"], len(truth)),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("kind", IDENTIFIER_FACTORIES)
def test_repeated_identifier_is_asked_about_under_any_header(kind, is_shuffled, seed):
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(60), rng.integers(1, 4, 60))
    if is_shuffled:
        patients = rng.permutation(patients)
    truth = (rng.random(60) < 0.4)[patients]
    project = build_study(truth, rng, Numéro=IDENTIFIER_FACTORIES[kind](rng, 60)[patients])
    answered = project.apply_edit(get_error(project).fixes[0].edit)
    assert compute_records(answered, "n_patients")[0]["estimate"] == 60


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("row_count", [40, 300])
def test_columns_that_repeat_by_chance_raise_no_question(row_count, seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(row_count) < 0.4
    columns = {f"v{index}": factory(rng, truth) for index, factory in enumerate(MEASUREMENT_FACTORIES.values())}
    assert compute_records(build_study(truth, rng, **columns), "n_positive")[0]["estimate"] == truth.sum()


def test_identifier_in_each_patients_first_row_only_is_asked_about():
    rows = np.arange(60)
    project = build_study(rows // 3 % 2 == 0, np.random.default_rng(0), id=np.where(rows % 3, "", rows // 3))
    patient_above, leave_out, separate = (project.apply_edit(fix.edit) for fix in get_error(project).fixes)
    assert compute_records(patient_above, "n_patients")[0]["estimate"] == 20
    assert compute_records(leave_out, "n_left_out")[0]["estimate"] == 40
    assert compute_records(separate, "n_positive")[0]["estimate"] == 30


def draw_measurements(rng, row_count):
    return {f"v{index}": rng.normal(size=row_count).round(3) for index in range(5)}


def assert_no_question(project, truth):
    assert compute_records(project, "n_positive")[0]["estimate"] == truth.sum()


@pytest.mark.parametrize("shared_column", [None, "constant", "correlated"])
def test_shuffled_text_is_an_identifier_only_if_its_rows_are_similar(shared_column):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(60), np.tile([1, 1, 2, 3], 15)))
    truth = rng.random(len(groups)) < 0.4
    columns = draw_measurements(rng, len(groups))
    if shared_column:
        columns["v0"] = rng.normal(size=60).round(3)[groups] + (shared_column == "correlated") * columns["v0"] / 3
    project = build_study(truth, rng, Nom=draw_names(rng, 60)[groups], **columns)
    if shared_column:
        assert "“Nom” repeats" in str(get_error(project))
    else:
        assert_no_question(project, truth)


@pytest.mark.parametrize("value_range", [10_000, 3_000_000])
def test_single_tie_among_record_numbers_is_asked_about(value_range):
    rng = np.random.default_rng(0)
    truth = rng.random(150) < 0.4
    values = value_range + rng.choice(value_range, 150, replace=False)
    values[100] = values[20]
    project = build_study(truth, rng, **draw_measurements(rng, 150), Kode=values)
    assert "“Kode” repeats" in str(get_error(project))


def test_sorted_measurement_with_digit_preference_raises_no_question():
    rng = np.random.default_rng(0)
    amounts = np.sort([*rng.integers(6, 60, 60) * 5, *rng.integers(30, 300, 20)])
    truth = rng.random(80) < 0.4
    assert_no_question(build_study(truth, rng, amount=amounts), truth)


@pytest.mark.parametrize("is_same_person", [False, True])
def test_repeated_first_name_is_asked_about_unless_birth_dates_differ(is_same_person):
    rng = np.random.default_rng(0)
    names = np.arange(33) % 30
    truth = names % 2 == 0
    years = 1950 + (names if is_same_person else np.arange(33))
    project = build_study(truth, rng, name=draw_names(rng, 30)[names], birthyear=years)
    if is_same_person:
        assert "“name” repeats" in str(get_error(project))
    else:
        assert_no_question(project, truth)


def test_identifier_sorted_within_each_side_is_asked_about():
    dogs = np.tile(np.repeat(np.arange(1, 11), [7, 7, 7, 7, 5, 5, 4, 4, 2, 3]), 2)
    project = build_study(np.arange(102) < 51, np.random.default_rng(0), Dog=dogs)
    assert "“Dog” repeats" in str(get_error(project))


@pytest.mark.parametrize("has_shared_outcome", [False, True])
def test_identifier_with_replicate_suffix_is_asked_about_if_prefixes_share_outcomes(has_shared_outcome):
    rng = np.random.default_rng(0)
    mice, replicates = np.divmod(np.arange(150), 5)
    truth = (rng.random(150) < 0.4)[mice if has_shared_outcome else np.arange(150)]
    labels = [f"{300 + mouse}_{replicate + 1}" for mouse, replicate in zip(mice, replicates, strict=True)]
    project = build_study(truth, rng, MouseID=labels)
    if has_shared_outcome:
        assert "begin with “300”" in str(get_error(project))
    else:
        assert_no_question(project, truth)
