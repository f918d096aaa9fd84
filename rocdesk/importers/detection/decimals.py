"""Inference of each column's decimal mark: from its own cells, then the other columns, then the separator."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rocdesk.importers.grid import RawColumn
from rocdesk.table.cell_parser import StringArray, find_non_letter_starts, iter_batches, parse_cell
from rocdesk.table.column import DecimalMark

_MARK_CHARACTERS = ".,．，"
_MARK_PATTERN = re.compile(f"[{_MARK_CHARACTERS}]")
_SCORE_LIST = re.compile(r"\s*\d\d?(?:[,，] ?\d\d?)+\s*")
_DEFAULT_MARK_BY_SEPARATOR: dict[str | None, DecimalMark] = {",": ".", ";": ","}
# The scan of a column stops when one mark has this many more votes than the other.
_DECISIVE_VOTE_MARGIN = 5


@dataclass(frozen=True)
class DecimalDecision:
    mark: DecimalMark
    # A cell whose value depends on the mark, if `mark` is only the more likely one.
    ambiguous_text: str = ""
    # There is evidence for `mark`: it is not merely the default for a column without a decimal so far.
    is_confirmed: bool = True


@dataclass(frozen=True)
class _DecimalEvidence:
    # For each mark, the number of texts that parse as a number with that mark only.
    votes: Counter[DecimalMark]
    # A text that parses as a different number with each mark, such as "1,286".
    ambiguous_text: str
    # The votes may be typos: one ".5" must not turn the commas of a column like "5,836" into thousands separators.
    is_weak: bool = False

    @property
    def majority_mark(self) -> DecimalMark:
        return self.votes.most_common(1)[0][0]


def infer_decimal_marks(
    columns: Sequence[RawColumn], separator: str | None, requested_mark: DecimalMark | None
) -> tuple[DecimalMark, list[DecimalDecision]]:
    """Return the decimal mark of the whole file, and a decision for each of `columns`."""
    column_evidence = [_collect_evidence(column) for column in columns]
    confirmed_marks = Counter(
        evidence.majority_mark for evidence in column_evidence if evidence.votes and not evidence.is_weak
    )
    list_texts = _find_score_lists(columns, column_evidence, separator)
    file_mark: DecimalMark
    if requested_mark:
        file_mark = requested_mark
    elif list_texts:
        file_mark = "."
    elif confirmed_marks:
        file_mark = confirmed_marks.most_common(1)[0][0]
    else:
        file_mark = _DEFAULT_MARK_BY_SEPARATOR.get(separator, ".")
    decisions = []
    for index, (column, evidence) in enumerate(zip(columns, column_evidence, strict=True)):
        if column.decimal:
            decision = DecimalDecision(column.decimal)
        elif index in list_texts:
            ambiguous_text = "" if requested_mark else list_texts[index]
            decision = DecimalDecision(requested_mark or ",", ambiguous_text, is_confirmed=bool(requested_mark))
        elif len(evidence.votes) == 1 and not evidence.is_weak:
            # This overrides `requested_mark`, which may be the user's answer for another column.
            decision = DecimalDecision(evidence.majority_mark)
        elif evidence.votes and not requested_mark:
            decision = DecimalDecision(evidence.majority_mark, evidence.ambiguous_text, is_confirmed=False)
        elif requested_mark or not evidence.ambiguous_text:
            is_confirmed = (
                bool(requested_mark) or len(confirmed_marks) == 1 or (separator == "," and not confirmed_marks)
            )
            decision = DecimalDecision(file_mark, is_confirmed=is_confirmed)
        else:
            decision = _infer_ambiguous_mark(column, evidence.ambiguous_text, separator, list(confirmed_marks))
        decisions.append(decision)
    if not requested_mark and not confirmed_marks:
        for decision, evidence in zip(decisions, column_evidence, strict=True):
            if evidence.ambiguous_text:
                return decision.mark, decisions
    return file_mark, decisions


def _find_score_lists(
    columns: Sequence[RawColumn], column_evidence: Sequence[_DecimalEvidence], separator: str | None
) -> dict[int, str]:
    """Return a cell such as "3,2" for each column index where it may be two scores instead of a decimal."""
    comma_indices = [index for index, evidence in enumerate(column_evidence) if set(evidence.votes) == {","}]
    if not comma_indices:
        return {}
    has_point = any(evidence.votes and evidence.majority_mark == "." for evidence in column_evidence)
    if separator is None:
        # A workbook stores a decimal as a number, whichever mark it displays.
        has_point |= any((column.numbers > np.floor(column.numbers)).any() for column in columns)
    list_texts = {}
    for index in comma_indices:
        column = columns[index]
        is_mostly_integer = np.count_nonzero(~np.isnan(column.numbers)) > len(column.text_rows)
        is_unexpected = has_point or (separator in (",", None) and is_mostly_integer)
        if is_unexpected and not column.decimal:
            texts = [text for text in _iter_texts_with_mark(column.strings) if not math.isnan(parse_cell(text, ",")[1])]
            if all(map(_SCORE_LIST.fullmatch, texts)):
                list_texts[index] = texts[0]
    return list_texts if has_point or len(list_texts) == len(comma_indices) else {}


def _collect_evidence(column: RawColumn) -> _DecimalEvidence:
    if column.decimal:
        return _DecimalEvidence(Counter([column.decimal]), "")
    votes: Counter[DecimalMark] = Counter()
    ambiguous_text = ""
    ambiguous_count = 0
    has_grouped_number = False
    for text in _iter_texts_with_mark(column.strings):
        _, point_value = parse_cell(text, ".")
        _, comma_value = parse_cell(text, ",")
        if math.isnan(point_value) != math.isnan(comma_value):
            votes["," if math.isnan(point_value) else "."] += 1
            # Unlike ".5", a valid number with two marks, such as "1,390,800", is not a plausible typo.
            has_grouped_number |= len(_MARK_PATTERN.findall(text)) > 1
            if abs(votes["."] - votes[","]) >= _DECISIVE_VOTE_MARGIN:
                return _DecimalEvidence(votes, ambiguous_text)
        elif point_value != comma_value and not math.isnan(point_value):
            ambiguous_text = ambiguous_text or text
            ambiguous_count += 1
    is_mostly_ambiguous = ambiguous_count >= _DECISIVE_VOTE_MARGIN * votes.total() > 0
    is_weak = is_mostly_ambiguous and not has_grouped_number and not votes[_get_contained_mark(ambiguous_text)]
    return _DecimalEvidence(votes, ambiguous_text, is_weak)


def _get_contained_mark(ambiguous_text: str) -> DecimalMark:
    """Return the mark that `ambiguous_text` contains, which is the one that gives the smaller magnitude."""
    _, point_value = parse_cell(ambiguous_text, ".")
    _, comma_value = parse_cell(ambiguous_text, ",")
    return "." if abs(point_value) < abs(comma_value) else ","


def _iter_texts_with_mark(strings: StringArray) -> Iterator[str]:
    for _, batch in iter_batches(strings):
        batch_text = "".join(batch)
        if any(mark in batch_text for mark in _MARK_CHARACTERS):
            yield from filter(_MARK_PATTERN.search, batch[find_non_letter_starts(batch)])


def _infer_ambiguous_mark(
    column: RawColumn, ambiguous_text: str, separator: str | None, confirmed_marks: Sequence[DecimalMark]
) -> DecimalDecision:
    """Decide for a column with exactly three digits after every mark. `confirmed_marks` are from other columns."""
    contained_mark = _get_contained_mark(ambiguous_text)
    opposite_mark: DecimalMark = "," if contained_mark == "." else "."
    # In a column with 850 and 920, "1,286" is probably 1286; in one with 2 and 3, it is probably 1.286.
    magnitudes = np.abs(column.numbers[~np.isnan(column.numbers)])
    magnitude_mark: DecimalMark | None = None
    if len(magnitudes):
        magnitude_mark = opposite_mark if np.median(magnitudes) > 30 else contained_mark
    default_mark = _DEFAULT_MARK_BY_SEPARATOR.get(separator)
    if len(confirmed_marks) == 1:
        mark = confirmed_marks[0]
        # Another column's "1,2" may be a typo or a list of codes: too little evidence to overrule `default_mark`.
        is_confirmed = magnitude_mark in (None, mark) and not (default_mark == contained_mark != mark)
    elif not confirmed_marks and contained_mark == default_mark:
        if separator == ",":
            mark = contained_mark
            is_confirmed = True
        else:
            mark = magnitude_mark or contained_mark
            is_confirmed = magnitude_mark != opposite_mark
    else:
        mark = magnitude_mark or (opposite_mark if contained_mark == separator else contained_mark)
        is_confirmed = False
    return DecimalDecision(mark, "" if is_confirmed else ambiguous_text, is_confirmed)
