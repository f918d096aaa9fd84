"""The released options, CSV columns, figure names and section names still exist."""

import re

import pytest

from tests.released.fixtures import get_project_path, load_json, read_columns, run_report

SNAPSHOT = load_json("cli_snapshot.json")
# An option's line in --help: an optional short flag, the long flag, and an optional metavar.
_OPTION_LINE = re.compile(r"^  (?:-\w, )?(--[\w-]+)(?: (\S+))?", re.MULTILINE)


def get_value_kind(metavar):
    if not metavar:
        return "none"
    return "optional" if re.fullmatch(r"\[[^]]*\]", metavar) else "required"


def test_help_lists_every_released_option(capsys, monkeypatch):
    monkeypatch.setenv("PYTHON_COLORS", "0")
    assert run_report("--help") == 0
    actual = {flag: get_value_kind(metavar) for flag, metavar in _OPTION_LINE.findall(capsys.readouterr().out)}
    expected = {flag: option["value"] for flag, option in SNAPSHOT["options"].items()}
    assert {flag: actual.get(flag) for flag in expected} == expected


@pytest.mark.parametrize("flag", [flag for flag, option in SNAPSHOT["options"].items() if "choices" in option])
def test_option_accepts_every_released_choice(flag):
    # The parser validates arguments in order, so an invalid choice exits with status 2 before --help is reached.
    arguments = [f"{flag}={choice}" for choice in SNAPSHOT["options"][flag]["choices"]]
    assert run_report(*arguments, "--help") == 0


def test_results_csv_has_released_columns(tmp_path):
    """The columns that depend on the analysis are checked with the frozen results."""
    results_path = tmp_path / "results.csv"
    assert run_report(get_project_path("filters"), "--out", results_path) == 0
    columns = read_columns(results_path)
    expected = SNAPSHOT["result_columns"]
    assert columns[: len(expected["leading"])] == expected["leading"]
    assert set(expected["always"]) <= set(columns)


@pytest.mark.parametrize("name", SNAPSHOT["point_columns"])
def test_points_csv_has_released_columns(name, tmp_path):
    points_path = tmp_path / "points.csv"
    assert run_report(get_project_path(name), "--points", points_path) == 0
    assert set(SNAPSHOT["point_columns"][name]) <= set(read_columns(points_path))


@pytest.mark.parametrize("name", SNAPSHOT["figures"])
def test_plot_writes_every_released_figure(name, tmp_path):
    figures = SNAPSHOT["figures"][name]
    arguments = [f"--plot={figure}={tmp_path / figure}.svg" for figure in figures]
    assert run_report(get_project_path(name), *arguments) == 0
    assert {path.stem for path in tmp_path.glob("*.svg")} == set(figures)


def test_omit_accepts_every_released_section():
    arguments = [f"--omit={section}" for section in SNAPSHOT["sections"]]
    assert run_report(get_project_path("filters"), *arguments) == 0
