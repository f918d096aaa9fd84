"""Classification of a cell's text as a number, a detection limit, a date, a missing value or a word."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.table.column import CellKind, DecimalMark, TextPool

StringArray = NDArray[np.object_]

# Unicode's NFKC normalisation is unsuitable: it would also turn 10² into 102.
_TO_ASCII = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\ufe63", "-")
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", "")
    | {"’": "'", "≤": "<=", "⩽": "<=", "≦": "<=", "≥": ">=", "⩾": ">=", "≧": ">=", "∞": "inf"}
)
_MISSING_TOKENS = frozenset({"na", "n/a", "nan", "#n/a", "<na>", "null", "#null!", "."})
_MONTH = (
    r"(?:jan(?:uary?|v)?|feb(?:ruary?)?|f[eé]vr?|mar(?:ch|s)?|m[aä]rz?|mrz|mrt|apr(?:il)?|a[bv]r|ma[yig]|mei"
    r"|jun[ei]?|juin|giu|jul[yi]?|juil|lug|aug(?:ust)?|ago|août|sep(?:t|tember)?|set|o[ck]t(?:ober)?|o[tu]t"
    r"|nov(?:ember)?|d[eé][cz](?:ember)?|dic|ene|gen|янв|фев|мар|апр|май|июн|июл|авг|сен|окт|ноя|дек)\.?"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|[+-]\d\d:?\d\d)?"
# "1:40" and "1/40" do not match: they are as likely to be titres.
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.]) ?\d\d?\2 ?(?:\d\d){{1,2}}|\d\d?\.\d\d?\."
    rf"|\d\d?[-/. ]+{_MONTH}(?:[-/, ]+\d{{2,4}})?|{_MONTH}[-/ ]\d{{1,4}}(?:,? \d{{4}})?|\d\d{_MONTH}\d{{4}}"
    rf"|(?:\d{{4}}[年년] ?)?\d\d?[月월] ?\d\d?[日일])(?:[t ]{_TIME})?|\d+:\d\d:\d\d(?:\.\d+)?(?: ?[ap]m)?"
)


def _compile_number_pattern(decimal: str, thousands_separator: str) -> re.Pattern[str]:
    integer_part = (
        rf"\d+|[1-9]\d{{0,2}}(?P<group>[{thousands_separator} '])(?:\d\d(?P=group))*\d{{3}}(?:(?P=group)\d{{3}})*"
    )
    magnitude = rf"(?:(?:{integer_part})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"(?P<operator>[<>]=?)? *(?P<number>[+-]?(?:{magnitude}|inf(?:inity)?)) *%?")


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}
# Two integers of more than 15 digits may round to the same float, so such cells keep their text.
_INTEGER = "-?(?:0|[1-9][0-9]{0,14})"
_EXPONENT = "(?:[eE][+-][0-9]{1,2})?"
_PLAIN_NUMBER_PATTERNS = {
    None: re.compile(_INTEGER),
    ".": re.compile(rf"{_INTEGER}(?:\.[0-9]+)?{_EXPONENT}"),
    ",": re.compile(rf"{_INTEGER}(?:,[0-9]+)?{_EXPONENT}"),
}
# A text that starts with an ASCII letter is a `CellKind.WORD` unless it has one of these prefixes.
_NON_WORD_PREFIX = re.compile(rf"n(?:a|/a|ull)|inf|{_MONTH}[-/\s]", re.IGNORECASE)
# Lookup tables, indexed by ASCII code.
_IS_NON_WORD_INITIAL = np.array([chr(code).lower() in "adefgijlmnos" for code in range(128)])
_IS_LETTER = np.array([chr(code).isalpha() for code in range(128)])
_BATCH_SIZE = 50_000


def parse_cell(text: str, decimal: DecimalMark) -> tuple[CellKind, float]:
    """Return the kind of one cell and its number, or NaN if it has none. Blank text is `CellKind.MISSING`."""
    text = (text if text.isascii() else text.translate(_TO_ASCII)).strip().lower()
    if text.isdecimal():
        return CellKind.NUMBER, float(text)
    if not text or text in _MISSING_TOKENS:
        return CellKind.MISSING, math.nan
    match = _NUMBER_PATTERNS[decimal].fullmatch(text)
    if not match:
        return (CellKind.DATE if _DATE.fullmatch(text) else CellKind.WORD), math.nan
    digits = match["number"].replace(match["group"], "") if match["group"] else match["number"]
    number = float(digits.replace(",", "."))
    if math.isinf(number) and "inf" not in digits:
        return CellKind.WORD, math.nan  # a specimen code such as 12E345
    operator = match["operator"]
    if not operator:
        return CellKind.NUMBER, number
    kind = CellKind.BELOW if operator[0] == "<" else CellKind.ABOVE
    if "=" in operator:
        number = math.nextafter(number, math.inf if kind is CellKind.BELOW else -math.inf)
    return kind, number


def parse_texts(strings: Sequence[str] | StringArray, decimal: DecimalMark) -> TextPool:
    """Classify each of `strings`, preserving their order and their original spelling."""
    cells = to_string_array(strings)
    kinds = np.full(len(cells), CellKind.WORD, np.int8)
    numbers = np.full(len(cells), np.nan)
    for start, batch in iter_batches(cells):
        indices = _find_non_word_candidates(batch)
        # Fast path for zero-padded identifiers, of which a column can have millions.
        integer_mask = np.fromiter(map(str.isdecimal, batch[indices]), bool)
        integer_indices = indices[integer_mask]
        kinds[start + integer_indices] = CellKind.NUMBER
        numbers[start + integer_indices] = np.fromiter(map(float, batch[integer_indices]), float)
        for index in (start + indices[~integer_mask]).tolist():
            kinds[index], numbers[index] = parse_cell(cells[index], decimal)
    return TextPool(cells, kinds, numbers)


def parse_plain_numbers(strings: StringArray, decimal: DecimalMark | None) -> Floats:
    """Return the value of each plain number (one whose text need not be stored), and NaN for other strings.

    If `decimal` is None, the decimal mark is not yet known and only integers are plain.
    """
    numbers = np.full(len(strings), np.nan)
    for start, batch in iter_batches(strings):
        first_codes, second_codes = _get_leading_code_points(batch, 2).T
        zero_padded_mask = (first_codes == ord("0")) & (ord("0") <= second_codes) & (second_codes <= ord("9"))
        indices = start + np.flatnonzero(~_IS_LETTER[first_codes] & ~zero_padded_mask)
        indices = indices[np.fromiter(map(_PLAIN_NUMBER_PATTERNS[decimal].fullmatch, strings[indices]), bool)]
        literals = [text.replace(",", ".") for text in strings[indices]] if decimal == "," else strings[indices]
        numbers[indices] = np.fromiter(map(float, literals), float)
    return numbers


def iter_batches(strings: StringArray) -> Iterator[tuple[int, StringArray]]:
    """Yield (start index, batch), with a checkpoint before each, so that the GUI can run or cancel the work."""
    for start in range(0, len(strings), _BATCH_SIZE):
        checkpoint()
        yield start, strings[start : start + _BATCH_SIZE]


def to_string_array(strings: Iterable[str]) -> StringArray:
    return strings if isinstance(strings, np.ndarray) else np.fromiter(strings, object)


def find_non_letter_starts(strings: StringArray) -> Ints:
    """Return the indices of the strings that do not start with an ASCII letter, which skips identifiers cheaply."""
    return np.flatnonzero(~_IS_LETTER[_get_leading_code_points(strings)[:, 0]])


def _get_leading_code_points(strings: StringArray, count: int = 1) -> NDArray[np.uint32]:
    """Return the first `count` code points of each string, with 127 for any non-ASCII character."""
    return np.minimum(strings.astype(f"U{count}").view(np.uint32), np.uint32(127)).reshape(-1, count)


def _find_non_word_candidates(strings: StringArray) -> Ints:
    first_codes = _get_leading_code_points(strings)[:, 0]
    letter_indices = np.flatnonzero(_IS_NON_WORD_INITIAL[first_codes])
    prefix_mask = np.fromiter(map(_NON_WORD_PREFIX.match, strings[letter_indices]), bool)
    return np.concatenate([np.flatnonzero(~_IS_LETTER[first_codes]), letter_indices[prefix_mask]])
