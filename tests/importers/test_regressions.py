"""Simulated files that were once misread, refused without need, or quoted in a report."""

import json
from pathlib import Path

import pytest

from tests.support.regression_cases import is_accepted, read_rows

CASES_DIRECTORY = Path(__file__).with_name("regressions")
CASES = json.loads((CASES_DIRECTORY / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case_has_an_accepted_outcome(case, report, tmp_path):
    results_path = tmp_path / "results.csv"
    status, output, message = report(
        CASES_DIRECTORY / case["file"], *case["arguments"], "--text", "--out", results_path
    )
    assert status == (0 if results_path.exists() else 2)
    records = None if status else read_rows(results_path)
    outcomes = [outcome for outcome in case["accept"] if is_accepted({"rows": []} | outcome, records, message)]
    assert outcomes, message
    assert not [text for text in outcomes[0].get("text_lacks", []) if text in f"{output} {records}"]
