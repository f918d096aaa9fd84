"""The one normalisation of cells into labels and identifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints
from rocdesk.core.text import format_exact_number, normalize_text
from rocdesk.table.cell_parser import parse_texts
from rocdesk.table.column import CellKind, Column, DecimalMark
from rocdesk.table.vocabulary import DASH_TEXTS, MERGED_SUFFIX, PLACEHOLDER_TEXTS

MAX_LABELS = 30
_INCLUSIVE_SIGNS = frozenset("=＝≤≥⩽⩾≦≧")


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of some rows, most frequent first. `codes` has each row's index in `names`, or -1 if it is missing.

    A label's name is its most frequent spelling.
    """

    names: tuple[str, ...]
    codes: Ints
    counts: tuple[int, ...]
    spellings: tuple[tuple[str, ...], ...]
    numbers: tuple[float, ...]
    decimal: DecimalMark

    def find(self, text: str) -> int | None:
        """Return the index of the label that the user means: by its name, its number or its stored code."""
        for index, name in enumerate(self.names):
            if normalize_text(name) == normalize_text(text):
                return index
        number = parse_typed_number(text, self.decimal)
        return self.numbers.index(number) if number in self.numbers else None

    def find_all(self, texts: Sequence[str]) -> list[int]:
        """Return the distinct indices of those `texts` that name a label."""
        indices = dict.fromkeys(self.find(text) for text in texts)
        return [index for index in indices if index is not None]


def parse_typed_number(text: str, decimal: DecimalMark) -> float | None:
    """Parse a number that the user typed: with a decimal point, or else with the column's `decimal` mark."""
    marks: Sequence[DecimalMark] = (decimal,) if "," in text else tuple(dict.fromkeys((".", decimal)))
    for mark in marks:
        parsed = parse_texts([text], mark)
        if parsed.kinds[0] == CellKind.NUMBER:
            return float(parsed.numbers[0])
    return None


@dataclass(frozen=True, eq=False)
class CellIndex:
    """Compares the cells of a `column` whose numbers are free of noise. The codes are computed on first use."""

    column: Column
    missing_mask: BoolArray

    @cached_property
    def spelling_codes(self) -> Ints:
        """Equal for cells that read exactly the same."""
        column = self.column
        if column.codes is None or column.texts is None:
            return _factorize_numbers(column.numbers)
        codes = column.codes.astype(np.intp)
        if (is_plain := codes < 0).any():
            codes[is_plain] = len(column.texts.strings) + _factorize_numbers(column.numbers[is_plain])
        return codes

    @cached_property
    def label_codes(self) -> Ints:
        if self.column.texts is None:
            return np.where(self.missing_mask, -1, self.spelling_codes)
        return self._merge_spellings(self.column.texts.kinds == CellKind.NUMBER)

    @cached_property
    def identifier_codes(self) -> Ints:
        texts = self.column.texts
        if texts is None:
            return self.label_codes
        is_number = texts.kinds == CellKind.NUMBER
        for code in np.flatnonzero(is_number).tolist():
            text = self._normalized_texts[code]
            is_number[code] = (text == "0" or text[0] != "0") and text == format_exact_number(texts.numbers[code])
        codes = self._merge_spellings(is_number)
        for row in np.flatnonzero(self.merged_mask[1:]).tolist():
            if self.column.get_text(row + 1) == self.column.get_text(row).removesuffix(MERGED_SUFFIX) + MERGED_SUFFIX:
                codes[row + 1] = codes[row]
        return codes

    @cached_property
    def merged_mask(self) -> BoolArray:
        """A mask of the cells that continue a merged number."""
        texts = self.column.texts
        if texts is None:
            return np.zeros(len(self.missing_mask), bool)
        is_merged = np.fromiter((text.endswith(MERGED_SUFFIX) for text in texts.strings), bool)
        return self.column.expand_text_mask(is_merged) & ~self.missing_mask

    @cached_property
    def has_numeric_labels(self) -> bool:
        """Whether a value label is a number other than its stored code. A typed number then never means a code."""
        texts = self.column.texts
        if texts is None:
            return False
        is_label = texts.kinds == CellKind.LABEL
        parsed = parse_texts(texts.strings[is_label], self.column.decimal)
        return bool(((parsed.kinds == CellKind.NUMBER) & (parsed.numbers != texts.numbers[is_label])).any())

    @cached_property
    def placeholder_mask(self) -> BoolArray:
        """A mask of the cells such as "?", which are labels only if the user says so."""
        if self.column.texts is None:
            return np.zeros(len(self.missing_mask), bool)
        placeholders = PLACEHOLDER_TEXTS if "+" in "".join(self._normalized_texts) else PLACEHOLDER_TEXTS | DASH_TEXTS
        return self.column.expand_text_mask(np.fromiter(map(placeholders.__contains__, self._normalized_texts), bool))

    def get_labels(self, rows: Ints, max_count: int) -> Labels | None:
        example_rows, spelling_counts = self._count_spellings(rows)
        label_codes = self.label_codes[example_rows]
        if len(np.unique(label_codes)) > max_count:
            return None
        spellings_by_label: dict[int, list[int]] = {}
        for index, label_code in enumerate(label_codes.tolist()):
            spellings_by_label.setdefault(label_code, []).append(index)
        groups = list(spellings_by_label.values())
        spellings = tuple(tuple(self.column.get_text(row) for row in example_rows[group]) for group in groups)
        return Labels(
            names=tuple(" ".join(texts[0].split()) for texts in spellings),
            codes=_renumber_codes(self.label_codes[rows], np.array(list(spellings_by_label), np.intp)),
            counts=tuple(int(spelling_counts[group].sum()) for group in groups),
            spellings=spellings,
            numbers=tuple(float(self.column.numbers[example_rows[group[0]]]) for group in groups),
            decimal=self.column.decimal,
        )

    def get_identifier_names(self, rows: Ints) -> tuple[list[str], Ints]:
        example_rows, _ = self._count_spellings(rows)
        distinct_codes, first_indices = np.unique(self.identifier_codes[example_rows], return_index=True)
        names = [" ".join(self.column.get_text(row).split()) for row in example_rows[first_indices]]
        return names, _renumber_codes(self.identifier_codes[rows], distinct_codes)

    def match_texts(self, texts: Sequence[str], *, as_identifier: bool = False) -> BoolArray:
        """Match by text or by number. With `as_identifier`, a number matches other spellings only if none is exact."""
        column = self.column
        numbers = [number for text in texts if (number := self.parse_number(text)) is not None]
        is_number_match = np.isin(column.numbers, numbers)
        if column.codes is None:
            return is_number_match
        targets = {normalize_text(text) for text in texts}
        # A date that a statistics file stores with a time of day is shown with it.
        targets |= {f"{target} 00:00:00" for target in targets}
        targets |= {target + MERGED_SUFFIX for target in (*targets, *map(format_exact_number, numbers))}
        if self.has_numeric_labels:
            is_number_match &= ~column.get_kind_mask(CellKind.LABEL)
        is_text_match = column.expand_text_mask(np.fromiter(map(targets.__contains__, self._normalized_texts), bool))
        if as_identifier:
            is_exact_match = is_text_match
            if targets & set(map(format_exact_number, numbers)):
                is_exact_match = is_text_match | (is_number_match & (column.codes < 0))
            if is_exact_match.any():
                return is_exact_match
        return is_text_match | (is_number_match & ~column.get_kind_mask(CellKind.BELOW, CellKind.ABOVE))

    def parse_number(self, text: str) -> float | None:
        return parse_typed_number(text, self.column.decimal)

    def get_inclusive_limit_mask(self) -> BoolArray:
        """Return a mask of the cells such as “≤5”, which may equal their limit."""
        texts = self.column.texts
        if texts is None:
            return np.zeros(len(self.missing_mask), bool)
        is_inclusive = np.isin(texts.kinds, (CellKind.BELOW, CellKind.ABOVE))
        is_inclusive[is_inclusive] = [not _INCLUSIVE_SIGNS.isdisjoint(text) for text in texts.strings[is_inclusive]]
        return self.column.expand_text_mask(is_inclusive)

    @cached_property
    def _normalized_texts(self) -> list[str]:
        return list(map(normalize_text, self.column.texts.strings)) if self.column.texts else []

    def _merge_spellings(self, is_number_text: BoolArray) -> Ints:
        """Return a code for each cell. Texts are compared as normalised, or by value where `is_number_text` says so."""
        column = self.column
        assert column.codes is not None
        first_codes: dict[str, int] = {}
        text_codes = [first_codes.setdefault(text, code) for code, text in enumerate(self._normalized_texts)]
        codes = np.array([*text_codes, -1], np.intp)[column.codes]
        is_number = ((column.codes < 0) | column.expand_text_mask(is_number_text)) & ~self.missing_mask
        if is_number.any():
            codes[is_number] = len(text_codes) + _factorize_numbers(column.numbers[is_number])
        codes[self.missing_mask] = -1
        return codes

    def _count_spellings(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return an example row and the row count of each spelling in `rows`, most frequent first."""
        rows = rows.compress(~self.missing_mask[rows])
        codes = self.spelling_codes[rows]
        counts = np.bincount(codes)
        example_rows = np.empty(len(counts), np.intp)
        example_rows[codes] = rows
        present_codes = np.flatnonzero(counts)
        present_codes = present_codes[np.argsort(-counts[present_codes], kind="stable")]
        return example_rows[present_codes], counts[present_codes]


def _factorize_numbers(numbers: Floats) -> Ints:
    """Return codes from 0 that ascend with the numbers. All NaNs share one code."""
    probe = np.unique(numbers[:1000])
    if len(probe) <= MAX_LABELS:
        # Sorting the values alone is several times faster than sorting their indices.
        return np.searchsorted(np.unique(numbers), numbers)
    return np.unique(numbers, return_inverse=True)[1]


def _renumber_codes(codes: Ints, distinct_codes: Ints) -> Ints:
    """Return the index of each code in `distinct_codes`. The code -1 is kept."""
    indices = np.full(distinct_codes.max(initial=0) + 2, -1, np.intp)
    indices[distinct_codes] = np.arange(len(distinct_codes))
    return indices[codes]
