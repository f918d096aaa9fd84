"""Parsing of option values that start with a column's name, such as "age>=50" and "crp=999"."""

import re
from contextlib import suppress
from typing import NamedTuple

from rocdesk.core.errors import DataError
from rocdesk.project.project import Project


class ColumnExpression(NamedTuple):
    key: str
    operator: str
    value: str


def find_column(project: Project, flag: str, text: str) -> str:
    """Return the key of the column that `text` names."""
    try:
        return project.dataset.find_key(text)
    except DataError as error:
        if text.strip() in project.original_dataset.by_key:
            raise DataError(f"{flag}: The layout keeps no column “{text.strip()}”.") from None
        raise error.with_prefix(flag) from None


def find_predictor(project: Project, flag: str, text: str) -> str:
    """Return the key of the selected test, or of the fitted model, that `text` names."""
    if text in project.predictor_keys and text not in project.dataset.by_key:
        return text
    key = find_column(project, flag, text)
    if key not in project.predictor_keys:
        raise DataError(f"{flag}: “{text}” is not one of the tests. Add it with --test.")
    return key


def split_expression(project: Project, text: str, operator_pattern: str = "=") -> ColumnExpression | None:
    """A column's name may itself contain an operator, so the longest name that exists is taken."""
    for operator in reversed(list(re.finditer(operator_pattern, text))):
        with suppress(DataError):
            key = project.dataset.find_key(text[: operator.start()])
            return ColumnExpression(key, operator[0], text[operator.end() :])
    return None


def parse_expression(
    project: Project, flag: str, text: str, expected_form: str, operator_pattern: str = "="
) -> ColumnExpression:
    if expression := split_expression(project, text, operator_pattern):
        return expression
    raise build_form_error(project, flag, text, expected_form)


def build_form_error(project: Project, flag: str, text: str, expected_form: str) -> DataError:
    if operator := re.search("[=<>!≤≥≠]", text):
        # Raises the more helpful error if the name is misspelt.
        find_column(project, flag, text[: operator.start()])
    return DataError(f"{flag}: “{text}” should be {expected_form}.")


def split_predictor_assignment(project: Project, text: str) -> tuple[str, str] | None:
    """Split "TEST=VALUE" into the key of one of the predictors and the value."""
    name, _, value = text.partition("=")
    if name in project.predictor_keys and name not in project.dataset.by_key:
        return name, value
    expression = split_expression(project, text)
    return (expression.key, expression.value) if expression and expression.key in project.predictor_keys else None
