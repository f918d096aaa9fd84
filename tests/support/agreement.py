"""The largest differences from the reference cases. `pytest tests/stats --agreement` prints them."""

import re
from collections import defaultdict

import numpy as np

_PEER_PATTERN = "pROC|MRMCaov|RJafroc|iMRMC"
# Analysis name -> case id -> (peer packages, largest difference).
_results_by_analysis = defaultdict(dict)


def record_agreement(case, actual, expected):
    """Record the largest difference, which is relative where the magnitude of `expected` exceeds 1."""
    actual = np.asarray(actual, float)
    expected = np.asarray(expected, float)
    is_finite = np.isfinite(expected)
    differences = np.abs(actual[is_finite] - expected[is_finite]) / np.maximum(np.abs(expected[is_finite]), 1)
    analysis_name = case["analysis"]
    if case["settings"].get("fom") == "binormal_auc":
        analysis_name += ", binormal"
    results = _results_by_analysis[analysis_name]
    _, previous_difference = results.get(case["id"], ((), 0))
    peers = re.findall(_PEER_PATTERN, " ".join([case["source"], *case.get("confirmed_by", ())]))
    results[case["id"]] = peers, max(np.max(differences, initial=0), previous_difference)


def format_agreement_table():
    """Yield the lines of a Markdown table with one row per analysis."""
    yield "| Analysis | Cases | Peers | Largest difference |"
    for analysis_name, results in sorted(_results_by_analysis.items()):
        peer_names = ", ".join(sorted({peer for peers, _ in results.values() for peer in peers}))
        max_difference = max(difference for _, difference in results.values())
        yield f"| {analysis_name} | {len(results)} | {peer_names} | {max_difference:.0e} |"
