import shlex

import pytest

from rocdesk.core.errors import DataError
from rocdesk.export.command_line import build_command
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.support.input_cases import build_case_arguments, parametrize_input_cases
from tests.support.projects import assert_command_reproduces, parse_project
from tests.support.tables import EXAMPLE_ARGUMENTS, write_csv


@parametrize_input_cases
def test_command_reproduces_each_input_case(case):
    project = parse_project(build_case_arguments(case))
    if "refusal" in case["expect"]:
        with pytest.raises(DataError):
            build_command(project, None)
    else:
        assert_command_reproduces(project)


@pytest.mark.parametrize(
    "options",
    [
        "--level 0.9 --seed 3 --replicates 200 --ci bootstrap --bands --partial sensitivity=0.875:1 --at "
        "sensitivity=0.8",
        "--cutoff cost --cost-fn 2.5 --prevalence 0.1 --cutoff 'Texture=>20' --proportion-ci exact --show-test Texture",
        "--cutoff sensitivity=0.95 --cutoff specificity=0.97 --ratio-ci log --where 'Radius>=8' --where "
        "'Symmetry!=0.18' --flow --hull",
        "--combine --folds 3 --repeats 1 --screen --sample-size pilot --difference 0.1 --non-inferior-to "
        "Radius --margin 0.1",
        "--test Concavity --combine --folds 3 --repeats 1 --calibration markers --decision markers --decision percent",
        "--title \"It's $5 & <more>\" --omit patients --figure-width 99 --greyscale --name 'Radius=a=b' "
        "--line Texture=dotted",
    ],
)
def test_command_reproduces_every_option(options):
    assert_command_reproduces(parse_project([*EXAMPLE_ARGUMENTS, *shlex.split(options)]))


def test_special_characters_in_names_are_quoted(tmp_path):
    columns = {"it's": ["-a", "b"] * 4, "-x=1": range(8), 'a "b" & c': ["lo,w", "high"] * 3 + ["high"] * 2}
    arguments = [write_csv(tmp_path / "my data.csv", **columns), "--truth", "it's", "--positive=-a"]
    arguments += ["--test=-x=1", "--lower=-x=1", "--test", 'a "b" & c', "--order", 'a "b" & c="lo,w",high']
    project = parse_project(arguments)
    assert_command_reproduces(project)


def test_command_for_edited_cells_names_the_saved_project(tmp_path):
    project = parse_project(EXAMPLE_ARGUMENTS).apply_edit(AddStep(SetCells(column="Radius", rows=(0,), text="1")))
    with pytest.raises(DataError, match="Save the project"):
        build_command(project, None)
    saved_path = tmp_path / "a b.rocdesk"
    assert build_command(project, saved_path)[2:] == [str(saved_path)]


def test_command_reproduces_column_codings(tmp_path):
    path = write_csv(tmp_path / "a.csv", truth=[1, 0] * 4, x=[5, "n.d.", 7, 2, "n.d.", 3, 4, "lost"])
    options = "--truth truth --positive 1 --test x --undetected n.d. --missing x=lost"
    assert_command_reproduces(parse_project([path, *options.split()]))
