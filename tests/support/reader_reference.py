"""The reference reader studies, read from a directory beside the checkout. Its README describes the format."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rocdesk.stats.readers.study import Study

READER_REFERENCE_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "reference" / "readers"
requires_reader_reference = pytest.mark.skipif(
    not READER_REFERENCE_DIRECTORY.is_dir(), reason="shared/reference/readers is not beside the checkout"
)

_UNSUPPORTED_MERITS = ("proper_binormal_auc", "wafroc", "afroc", "wafroc1", "highest_rating_auc")


@dataclass(frozen=True)
class LabelledStudy:
    study: Study
    readers: list[str]
    modalities: list[str]


def read_reference_rows(filename: str) -> list[dict[str, str]]:
    with (READER_REFERENCE_DIRECTORY / filename).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def load_reference_study(name: str) -> LabelledStudy:
    rows = read_reference_rows(f"{name}.csv")
    reader_labels, reader_codes = np.unique([row["reader"] for row in rows], return_inverse=True)
    modality_labels, modality_codes = np.unique([row["modality"] for row in rows], return_inverse=True)
    case_labels, case_codes = np.unique([row["case"] for row in rows], return_inverse=True)
    truth = np.zeros(len(case_labels), bool)
    truth[case_codes] = [row["truth"] == "1" for row in rows]
    ratings = np.array([float(row["rating"]) for row in rows])
    study = Study.from_reads(reader=reader_codes, modality=modality_codes, case=case_codes, rating=ratings, truth=truth)
    return LabelledStudy(study, reader_labels.tolist(), modality_labels.tolist())


def parametrize_reference_cases(analysis: str) -> pytest.MarkDecorator:
    """Parametrize a test's `case` argument with the reference cases of `analysis`."""
    if not READER_REFERENCE_DIRECTORY.is_dir():
        return pytest.mark.parametrize("case", [pytest.param(None, marks=requires_reader_reference)])
    parameters = []
    for path in sorted(READER_REFERENCE_DIRECTORY.glob("*.expected.json")):
        if "_froc" in path.name:
            continue
        for case in json.loads(path.read_text(encoding="utf-8")):
            if case["analysis"] == analysis and case["settings"]["fom"] not in _UNSUPPORTED_MERITS:
                parameters.append(pytest.param(case, id=case["id"]))
    assert parameters, f"no reference case has analysis={analysis!r}"
    return pytest.mark.parametrize("case", parameters)
