"""Builders of projects for tests, and accessors of their results."""

import pytest

from rocdesk.api.project_builder import build_project
from rocdesk.cli.parser import build_parser
from rocdesk.core.errors import DataError
from rocdesk.core.notes import Note
from rocdesk.core.options import SetOptions, SetSharedOptions
from rocdesk.export.command_line import build_command, format_fix_arguments
from rocdesk.export.csv import collect_records
from rocdesk.project.opening import open_project
from rocdesk.project.project import SHARED_OPTIONS, Project
from rocdesk.project.report import build_report
from rocdesk.study.edits import SetDesign, SetDirection, SetOutcome, SetPredictors, SetSelection
from rocdesk.study.spec import BinaryOutcome, RowFilter
from rocdesk.table.coding import SetCoding
from rocdesk.table.source import ReadOptions


def build_test_project(truth, **columns) -> Project:
    """Return a project with the 0/1 outcome `truth`, in which all `columns` are predictors."""
    rows = [("truth", *columns), *zip(map(int, truth), *columns.values(), strict=True)]
    text = "\n".join("\t".join(map(str, row)) for row in rows)
    return set_question(open_project(text, ReadOptions(header_row=1, decimal=".")), *columns)


def parse_project(arguments) -> Project:
    """Return the project that `rocdesk report` builds from `arguments`, which have no output option."""
    options = vars(build_parser().parse_args([str(argument) for argument in arguments]))
    return build_project(options.pop("file"), options)


def set_question(project: Project, *predictor_keys) -> Project:
    project = project.apply_edit(SetOutcome(BinaryOutcome(column="truth", positive=("1",))))
    return set_predictors(project, *predictor_keys)


def set_predictors(project: Project, *keys) -> Project:
    return project.apply_edit(SetPredictors(keys))


def set_direction(project: Project, key, *, is_reversed=True) -> Project:
    return project.apply_edit(SetDirection(key, is_reversed))


def set_design(project: Project, **values) -> Project:
    return project.apply_edit(SetDesign(project.spec.design.replace(**values)))


def set_coding(project: Project, key, **values) -> Project:
    return project.apply_edit(SetCoding(project.codings.get(key).replace(**values)))


def add_filter(project: Project, key, operator, value) -> Project:
    row_filter = RowFilter(column=key, operator=operator, value=str(value))
    return project.apply_edit(SetSelection(project.spec.selection.add_filter(row_filter)))


def exclude_rows(project: Project, rows, reason) -> Project:
    return project.apply_edit(SetSelection(project.spec.selection.exclude_rows(rows, reason)))


def set_options(project: Project, name, /, **values) -> Project:
    """Set fields of "inference", "style", "report" or an analysis, which enables it."""
    if name in SHARED_OPTIONS.values():
        return project.apply_edit(SetSharedOptions(getattr(project, name).replace(**values)))
    return project.apply_edit(SetOptions(name, project.get_options(name).replace(**values)))


def compute_records(project: Project, quantity=None):
    """Return the rows of the results CSV, or those of one `quantity`."""
    return [row for row in collect_records(build_report(project)) if quantity in (None, row["quantity"])]


def get_error(project: Project) -> DataError:
    """Return the error that the project's report raises."""
    with pytest.raises(DataError) as raised:
        build_report(project)
    return raised.value


def list_fix_arguments(project: Project):
    """Return the command-line arguments of each fix of the project's error."""
    return [format_fix_arguments(fix, project) for fix in get_error(project).fixes]


def join_note_texts(sections):
    return " ".join(block.text for section in sections for block in section.blocks if isinstance(block, Note))


def assert_command_reproduces(project: Project):
    """Assert that "Copy as command" gives the same results and the same export options."""
    reproduced = parse_project(build_command(project, None)[2:])
    assert compute_records(reproduced) == compute_records(project)
    assert (reproduced.style, reproduced.report) == (project.style, project.report)
