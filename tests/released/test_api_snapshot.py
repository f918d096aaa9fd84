"""The released Python functions keep their signatures and result fields."""

import inspect

import pandas as pd
import pytest

import rocdesk
from tests.released.fixtures import DIRECTORY, RELATIVE_TOLERANCE, load_json

SNAPSHOT = load_json("api_snapshot.json")


@pytest.fixture(scope="module")
def reader_study():
    return rocdesk.reader_study(pd.read_csv(DIRECTORY / "data" / "readers.csv"))


def describe_parameter(parameter):
    if parameter.default is parameter.empty:
        return {"kind": parameter.kind.name}
    return {"kind": parameter.kind.name, "default": parameter.default}


def apply_tolerance(expected):
    """Wrap each float of a JSON value in `pytest.approx`, and convert lists to tuples."""
    if isinstance(expected, dict):
        return {key: apply_tolerance(value) for key, value in expected.items()}
    if isinstance(expected, list):
        return tuple(map(apply_tolerance, expected))
    return pytest.approx(expected, rel=RELATIVE_TOLERANCE) if isinstance(expected, float) else expected


@pytest.mark.parametrize("name", SNAPSHOT["signatures"])
def test_function_accepts_released_parameters(name):
    parameters = inspect.signature(getattr(rocdesk, name)).parameters
    actual = {key: describe_parameter(parameter) for key, parameter in parameters.items()}
    expected = SNAPSHOT["signatures"][name]
    assert {key: actual.get(key) for key in expected} == expected

    positional_names = [key for key, parameter in expected.items() if parameter["kind"] != "KEYWORD_ONLY"]
    assert list(actual)[: len(positional_names)] == positional_names
    assert [key for key in actual if key not in expected and "default" not in actual[key]] == []


def test_estimates_have_released_fields():
    patients = pd.read_csv(DIRECTORY / "data" / "patients.csv")
    truth = patients["diagnosis"] == "Cancer"
    estimates = {
        "auc": rocdesk.auc(truth, patients["marker"]),
        "compare": rocdesk.compare(truth, patients["marker"], patients["crp"]),
        "partial_auc": rocdesk.partial_auc(truth, patients["marker"], specificity=(0.8, 1), replicates=100),
    }
    for name, expected in SNAPSHOT["estimates"].items():
        assert isinstance(estimates[name], rocdesk.Estimate)
        actual = {field: getattr(estimates[name], field) for field in expected}
        assert actual == apply_tolerance(expected)


@pytest.mark.parametrize("field", SNAPSHOT["reader_study_fields"])
def test_reader_study_has_released_field(reader_study, field):
    assert isinstance(reader_study, rocdesk.ReaderStudy)
    actual = getattr(reader_study, field)
    expected = SNAPSHOT["reader_study_fields"][field]
    if isinstance(expected, dict):
        actual = {key: actual[key] for key in expected}
    assert actual == apply_tolerance(expected)


@pytest.mark.parametrize("name", SNAPSHOT["reader_study_tables"])
def test_reader_study_table_has_released_columns(reader_study, name):
    table = getattr(reader_study, name)
    expected = SNAPSHOT["reader_study_tables"][name]
    assert list(table.index.names) == expected["index"]
    assert set(expected["columns"]) <= set(table.columns)
