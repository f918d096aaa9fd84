import math

import pytest

from rocdesk.table.cell_parser import parse_texts
from rocdesk.table.column import CellKind


def parse_single_text(text, decimal="."):
    result = parse_texts([text], decimal)
    assert result.strings.tolist() == [text]
    return CellKind(result.kinds[0]), float(result.numbers[0])


@pytest.mark.parametrize(
    ("text", "decimal", "expected_number"),
    [
        ("007", ".", 7),
        ("45%", ".", 45),
        ("12,5 %", ",", 12.5),
        ("1,250", ".", 1250),
        ("1,250", ",", 1.25),
        ("1.250.000,5", ",", 1250000.5),
        ("1 250,5", ",", 1250.5),
        ("1\u202f250", ".", 1250),
        ("1’250.5", ".", 1250.5),
        ("1,25,000", ".", 125000),
        ("−3.5", ".", -3.5),
        ("１２．５", ".", 12.5),
        ("+3", ".", 3),
        ("\u00a04.2 ", ".", 4.2),
        (".5", ".", 0.5),
        ("1,5E-03", ",", 0.0015),
        ("0.9999999999999998", ".", 0.9999999999999998),
        ("Inf", ".", math.inf),
        ("-inf", ",", -math.inf),
        ("∞", ".", math.inf),
    ],
)
def test_number_formats_are_parsed(text, decimal, expected_number):
    assert parse_single_text(text, decimal) == (CellKind.NUMBER, expected_number)


@pytest.mark.parametrize(
    ("text", "decimal", "expected_kind", "expected_limit"),
    [
        ("<0.01", ".", CellKind.BELOW, 0.01),
        ("< 0,01", ",", CellKind.BELOW, 0.01),
        (">1,000", ".", CellKind.ABOVE, 1000),
        ("＜5", ".", CellKind.BELOW, 5),
        ("<=5", ".", CellKind.BELOW, 5.000000000000001),
        ("≤5", ".", CellKind.BELOW, 5.000000000000001),
        ("≥ 5", ".", CellKind.ABOVE, 4.999999999999999),
    ],
)
def test_detection_limits_are_parsed(text, decimal, expected_kind, expected_limit):
    assert parse_single_text(text, decimal) == (expected_kind, expected_limit)


DATES = [
    "03-May",
    "3. Mai",
    "May-03",
    "Lug-03",
    "2024-05-03",
    "5/3/2024",
    "03.05.24",
    "2024-05-03 08:30",
    "5月3日",
]
MISSING_TOKENS = ["NA", "n/a", "NaN", "#N/A", "NULL", ".", " na "]
WORDS = [
    "None",
    "-",
    "?",
    "unknown",
    "#DIV/0!",
    "TRUE",
    "4..2",
    "1,5",
    "0,435",
    "1,2345",
    "10²",
    "1:40",
    "5 mg",
    "12E345",
    "1_000",
    "May",
    "Infection",
    "Nasal",
    "1 2",
]


@pytest.mark.parametrize(
    ("texts", "expected_kind"), [(DATES, CellKind.DATE), (MISSING_TOKENS, CellKind.MISSING), (WORDS, CellKind.WORD)]
)
def test_non_numeric_texts_are_classified_and_have_nan_values(texts, expected_kind):
    result = parse_texts(texts, ".")
    assert dict(zip(texts, result.kinds.tolist(), strict=True)) == dict.fromkeys(texts, expected_kind)
    assert all(map(math.isnan, result.numbers))


def test_empty_input_gives_empty_result():
    assert len(parse_texts([], ".").kinds) == 0
