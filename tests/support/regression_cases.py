"""The outcomes that a regression case accepts."""

import csv

DEFAULT_TOLERANCE = 1e-8


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def is_matching_record(record, expected, tolerance=DEFAULT_TOLERANCE):
    for column, value in ({"group": "", "reader": ""} | expected).items():
        cell = record.get(column, "")
        if isinstance(value, str):
            if cell != value:
                return False
        elif not cell or abs(float(cell) - value) > tolerance:
            return False
    return True


def is_accepted(outcome, records, message):
    if "refusal" in outcome:
        return records is None and all(word.lower() in message.lower() for word in outcome["refusal"])
    tolerance = outcome.get("tolerance", DEFAULT_TOLERANCE)
    return all(
        any(is_matching_record(record, expected, tolerance) for record in records or ()) for expected in outcome["rows"]
    )
