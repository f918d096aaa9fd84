"""Ranking of censored results: limits such as "<5", and words that mean too low or too high to measure."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocdesk.core.errors import DataError
from rocdesk.document.manuscript import build_manuscript
from rocdesk.project.opening import open_project
from rocdesk.project.report import build_report
from rocdesk.study.scores import build_scores
from rocdesk.table.source import ReadOptions
from tests.support.brute_force import compute_pair_scores
from tests.support.projects import (
    add_filter,
    build_test_project,
    compute_records,
    get_error,
    join_note_texts,
    list_fix_arguments,
    set_coding,
    set_design,
    set_direction,
    set_options,
    set_predictors,
    set_question,
)
from tests.support.table_files import build_variable

TRUTH = [1, 1, 1, 0, 0, 0]


def compute_dense_ranks(cells, **coding_fields):
    scores = build_scores(build_variable(cells, **coding_fields), np.arange(len(cells)))
    return np.unique(scores.values, return_inverse=True)[1].tolist()


def build_undetected_project(truth, cells, *, is_reversed=False):
    project = set_coding(build_test_project(truth, x=cells), "x", undetected=("nd",))
    return set_direction(project, "x", is_reversed=is_reversed)


def build_split_project(training_rows, test_rows, *, is_reversed=False, **coding_fields):
    """Return a project with a cut-off analysis. Each row is a pair of the truth and the result."""
    truth, cells = zip(*training_rows, *test_rows, strict=True)
    project = build_test_project(truth, x=cells, set=["train"] * len(training_rows) + ["test"] * len(test_rows))
    project = set_design(set_predictors(project, "x"), split="set")
    project = set_direction(set_coding(project, "x", **coding_fields), "x", is_reversed=is_reversed)
    return set_options(project, "cutoff")


@pytest.mark.parametrize(
    ("cells", "coding_fields", "expected_ranks"),
    [
        (["<5", 5, 6], {}, [0, 1, 2]),
        (["≤5", 5, 5.1], {}, [0, 1, 2]),
        (["≤5", "<5", 5, 6], {}, [0, 0, 1, 2]),
        ([7.9, 8, "≥8", ">8"], {}, [0, 1, 2, 2]),
        (["≤5", "nd", 6], {"undetected": ("nd",)}, [0, 0, 1]),
        (["<5", 3, 5, 6], {"tie_below": 5}, [0, 0, 1, 2]),
    ],
)
def test_results_beyond_a_limit_form_one_tie(cells, coding_fields, expected_ranks):
    assert compute_dense_ranks(cells, **coding_fields) == expected_ranks


@pytest.mark.parametrize("cells", [["<5", 3, 6], ["≤5", 3, 6], ["≥8", 9, 6], ["<5", "<3", 6]])
def test_result_beyond_a_limit_raises_until_it_is_tied(cells):
    with pytest.raises(DataError, match="can't be ranked against") as raised:
        compute_dense_ranks(cells)
    coding_fields = raised.value.fixes[0].edit.coding.model_dump(exclude={"column"})
    limit_rank, value_rank, other_rank = compute_dense_ranks(cells, **coding_fields)
    assert limit_rank == value_rank != other_rank


@pytest.mark.parametrize("word", ["n.d.", "ND", "<LOD", "< LLOQ", "BLQ", "Not detected", "undetectable", "neg"])
@pytest.mark.parametrize("has_measured_negative", [True, False])
def test_undetected_word_offers_both_censored_and_missing(word, has_measured_negative):
    project = build_test_project(TRUTH, x=[7.5, 2.5, word, word, word, 3.5 if has_measured_negative else word])
    undetected_arguments, _, missing_arguments = list_fix_arguments(project)[:3]
    assert undetected_arguments == ["--undetected", f"x={word}"]
    assert missing_arguments == ["--missing", f"x={word}"]
    fixed_project = project.apply_edit(get_error(project).fixes[0].edit)
    expected_auc = (6 if has_measured_negative else 7.5) / 9
    assert compute_records(fixed_project, "auc")[0]["estimate"] == pytest.approx(expected_auc)
    assert f"“{word}” counted as too low to measure" in join_note_texts(fixed_project.compute_results().sections)


def test_other_words_raise_a_separate_error():
    project = build_test_project(TRUTH, x=[7.5, 2.5, "haemolysed", "ND", "nd", 3.5])
    project = project.apply_edit(get_error(project).fixes[0].edit)
    assert list_fix_arguments(project)[0] == ["--missing", "x=haemolysed"]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["nd", "<5", 5, 6, 8, ">9"]))), st.booleans())
def test_undetected_results_tie_with_left_censored_ones_below_all_others(rows, is_reversed):
    truth, cells = zip((True, 7), (False, "nd"), *rows, strict=True)
    project = build_undetected_project(truth, cells, is_reversed=is_reversed)
    ranks = np.array([{"nd": 0, "<5": 0, ">9": 10}.get(cell, cell) for cell in cells])
    expected_auc = compute_pair_scores(np.array(truth), -ranks if is_reversed else ranks).mean()
    assert compute_records(project, "auc")[0]["estimate"] == pytest.approx(expected_auc)


def test_cutoff_at_undetected_results_is_reported_as_their_limit():
    project = build_undetected_project(TRUTH, ["nd", "nd", "nd", 2.5, 3.5, 7.5], is_reversed=True)
    assert compute_records(set_options(project, "cutoff"), "cutoff")[0]["positive_if"] == "<2.5"


def test_column_of_only_undetected_results_raises():
    assert "“nd”" in get_error(build_undetected_project(TRUTH, ["nd"] * 6)).message


def test_methods_describe_censoring_but_not_skipped_rows():
    project = set_question(open_project("Audit\n\ntruth\tx\n1\t7.5\n1\tnd\n0\t2.5\n0\tnd\n", ReadOptions()), "x")
    report = build_report(set_coding(project, "x", undetected=("nd",)))
    manuscript_text = build_manuscript(report).text
    assert "Not read as patients" in join_note_texts(report.sections)
    assert "too low to measure" in manuscript_text
    assert "Not read as patients" not in manuscript_text


@pytest.mark.parametrize("is_reversed", [False, True])
def test_undetected_results_rank_equally_in_training_and_test_sets(is_reversed):
    high_class = not is_reversed
    low_class = is_reversed
    training_rows = [(low_class, "nd"), (low_class, "nd"), (high_class, 1), (high_class, 2)]
    test_rows = [(low_class, "nd"), (low_class, 6), (high_class, 5), (high_class, 7)]
    project = build_split_project(training_rows, test_rows, undetected=("nd",), is_reversed=is_reversed)
    row = compute_records(project, "cutoff")[0]
    assert [row[key] for key in ("tp", "fp", "fn", "tn")] == ([1, 0, 1, 2] if is_reversed else [2, 1, 0, 1])


def test_undetected_results_pass_an_upper_bound_filter():
    project = add_filter(build_undetected_project(TRUTH, [20, 5, 7, "nd", "nd", 6]), "x", "<", 15)
    assert compute_records(project, "auc")[0]["estimate"] == pytest.approx(5 / 6)


def test_binary_scores_in_the_test_set_do_not_override_the_training_cutoff():
    project = build_split_project([(0, 1), (0, 2), (0, 2), (1, 3), (1, 3)], [(0, 1), (0, 2), (1, 2), (1, 2)])
    assert compute_records(project, "cutoff")[0]["positive_if"] == "≥ 3"


@pytest.mark.parametrize(("name", "word"), [("Ct", "not detected"), ("N gene Cq", "neg"), ("x", "Undetermined")])
def test_first_fix_ranks_an_unreached_cycle_threshold_highest(name, word):
    project = set_direction(build_test_project(TRUTH, **{name: [21.5, 30.5, word, word, word, 35.5]}), name)
    fixed_project = project.apply_edit(get_error(project).fixes[0].edit)
    assert compute_records(fixed_project, "auc")[0]["estimate"] == pytest.approx(7 / 9)
