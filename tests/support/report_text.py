"""A project's report as the command line prints it."""

from functools import partial

from rocdesk.export.command_line import format_fix_arguments
from rocdesk.export.text import render_report_text
from rocdesk.project.project import Project
from rocdesk.project.report import build_report


def render_project_text(project: Project) -> str:
    return render_report_text(build_report(project), partial(format_fix_arguments, project=project))
