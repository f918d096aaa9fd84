"""The reference cases, read from the directory beside the checkout. Its README describes the format."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from rocdesk.core.arrays import BoolArray, Floats
from rocdesk.stats.clusters import Clusters
from rocdesk.stats.roc.curve import Ranking, RocCurve, build_roc_curve, rank_scores
from tests.support import agreement

REFERENCE_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "reference" / "single"


@dataclass(frozen=True)
class ReferenceCase:
    data_path: Path
    settings: dict[str, Any]
    expected: dict[str, Any]
    tolerance: dict[str, Any]
    entry: dict[str, Any]

    @property
    def signs(self) -> list[int]:
        """The factor, 1 or -1, that makes higher values of each test mean positive."""
        return [
            1 if direction == "higher" else -1
            for direction in self.settings.get("directions", ["higher"] * len(self.settings["tests"]))
        ]

    def load_rows(self) -> list[dict[str, str]]:
        settings = self.settings
        with self.data_path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        if subset := settings.get("subset"):
            rows = [row for row in rows if row[subset["column"]] == str(subset["value"])]
        rows = [row for row in rows if all(row[name] for name in (settings["truth"], *settings["tests"]))]
        if count := settings.get("count"):
            rows = [row for row in rows for _ in range(int(row[count]))]
        return rows

    def load_arrays(self) -> tuple[BoolArray, list[Floats]]:
        settings = self.settings
        rows = self.load_rows()
        truth = np.array([row[settings["truth"]] == settings["positive"] for row in rows])
        tests = []
        for name, sign in zip(settings["tests"], self.signs, strict=True):
            tests.append(sign * np.array([float(row[name]) for row in rows]))
        return truth, tests

    def load_curve(self) -> RocCurve:
        truth, (scores,) = self.load_arrays()
        return build_roc_curve(truth, scores)

    def load_rankings(self) -> list[Ranking]:
        truth, tests = self.load_arrays()
        cluster = self.settings.get("cluster")
        clusters = (
            Clusters.from_patient_ids(np.array([row[cluster] for row in self.load_rows()]), truth) if cluster else None
        )
        return [rank_scores(truth, scores, clusters) for scores in tests]

    def assert_matches(self, actual: dict[str, Any], *, ignored_suffixes: tuple[str, ...] = ()) -> None:
        """Compare `actual` with every expected value whose key does not end in one of `ignored_suffixes`."""
        for key, expected in self.expected.items():
            if key.endswith(ignored_suffixes):
                continue
            if expected is None:
                assert actual[key] is None, key
                continue
            assert np.shape(actual[key]) == np.shape(expected), key
            absolute_tolerance = self.tolerance.get("abs_for", {}).get(key, self.tolerance["abs"])
            np.testing.assert_allclose(actual[key], expected, self.tolerance["rel"], absolute_tolerance, err_msg=key)
            agreement.record_agreement(self.entry, actual[key], expected)


def parametrize_reference_cases(analysis: str, **settings: Any) -> pytest.MarkDecorator:
    """Parametrize a test with each `case` of `analysis` that has these `settings`."""
    if not REFERENCE_DIRECTORY.is_dir():
        skip_mark = pytest.mark.skip(reason="shared/reference/single is not beside the checkout")
        return pytest.mark.parametrize("case", [pytest.param(None, marks=skip_mark)])
    parameters = []
    for path in sorted(REFERENCE_DIRECTORY.glob("*.expected.json")):
        data_path = path.with_name(path.name.replace(".expected.json", ".csv"))
        for entry in json.loads(path.read_text(encoding="utf-8")):
            if entry["analysis"] == analysis and settings.items() <= entry["settings"].items():
                case = ReferenceCase(data_path, entry["settings"], entry["expected"], entry["tolerance"], entry)
                parameters.append(pytest.param(case, id=entry["id"]))
    assert parameters, f"no {analysis} case has {settings}"
    return pytest.mark.parametrize("case", parameters)
