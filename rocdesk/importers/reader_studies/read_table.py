"""Accumulation of the reads and the truth of any reader-study format into a long table."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rocdesk.core.errors import DataError
from rocdesk.core.progress import checkpoint
from rocdesk.core.text import format_quoted_list
from rocdesk.table import limits
from rocdesk.table.cell_parser import parse_cell
from rocdesk.table.column import CellKind, Column, TextPool
from rocdesk.table.dataset import Dataset
from rocdesk.table.source import Source

# (one-based line number, stripped line)
NumberedLines = Iterator[tuple[int, str]]

COLUMNS = ("reader", "modality", "case", "truth", "rating")

_READS_PER_CHECKPOINT = 10_000


class ReadTableBuilder:
    """Collects a file's reads. A `location` is for messages, as in "line 7"; `notes` become `Source.summary`."""

    def __init__(self, file_name: str, format_name: str) -> None:
        self.file_name = file_name
        self.format_name = format_name
        self.notes = [format_name]
        self.truth_by_case: dict[str, bool] = {}
        # (row number, reader, modality, case, rating)
        self.reads: list[tuple[int, str, str, str, float]] = []

    def build_format_error(self, location: str, description: str) -> DataError:
        return DataError(f"“{self.file_name}” ({self.format_name}) cannot be read: {location} {description}.")

    def parse_number(self, text: str, location: str) -> float:
        """Return the number in `text`, or NaN if `text` is empty or a missing-value token."""
        kind, number = parse_cell(text, ".")
        # These formats have no thousands separator, so a comma can only be an unsupported decimal comma.
        if kind not in (CellKind.NUMBER, CellKind.MISSING) or "," in text:
            raise self.build_format_error(location, f"has “{text}” where a number belongs")
        return number

    def set_truth(self, case: str, is_diseased: bool, location: str) -> None:
        if not case:
            raise self.build_format_error(location, "names no case")
        if self.truth_by_case.setdefault(case, is_diseased) != is_diseased:
            raise DataError(
                f"“{self.file_name}” has conflicting truth: "
                f"case “{case}” is both diseased and not diseased ({location})."
            )

    def add_read(self, row_number: int, reader: str, modality: str, case: str, rating: float, location: str) -> None:
        for column_name, label in ("reader", reader), ("modality", modality), ("case", case):
            if not label:
                raise self.build_format_error(location, f"names no {column_name}")
        self.reads.append((row_number, reader, modality, case, rating))
        if len(self.reads) % _READS_PER_CHECKPOINT == 0:
            checkpoint()
            limits.check_table_shape(len(self.reads), len(COLUMNS))

    def check_truth(self) -> None:
        if not self.reads:
            raise DataError(f"“{self.file_name}” ({self.format_name}) has no ratings.")
        unknown_cases = dict.fromkeys(case for _, _, _, case, _ in self.reads if case not in self.truth_by_case)
        if unknown_cases:
            noun = "case" if len(unknown_cases) == 1 else "cases"
            case_list = format_quoted_list(list(unknown_cases))
            raise DataError(f"“{self.file_name}” has ratings but no truth for {noun} {case_list}.")

    def build_dataset(self, source: Source) -> Dataset:
        self.check_truth()
        row_numbers, readers, modalities, cases, ratings = zip(*self.reads, strict=True)
        notes = list(self.notes)
        unread_count = len(self.truth_by_case) - len(set(cases))
        if unread_count:
            notes.append(f"{unread_count:,} of the cases that have a truth were not read")
        columns = (
            _build_label_column("reader", readers),
            _build_label_column("modality", modalities),
            _build_label_column("case", cases),
            Column("truth", "truth", np.array([self.truth_by_case[case] for case in cases], float)),
            Column("rating", "rating", np.array(ratings, float)),
        )
        return Dataset(columns, np.array(row_numbers), source.replace(summary=", ".join(notes)))


def _build_label_column(name: str, labels: Sequence[str]) -> Column:
    """Store every label as a `CellKind.WORD`: "01" differs from "1", and a reader's initials may be "NA"."""
    code_by_label: dict[str, int] = {}
    codes = np.array([code_by_label.setdefault(label, len(code_by_label)) for label in labels], np.int32)
    kinds = np.full(len(code_by_label), CellKind.WORD, np.int8)
    numbers = np.full(len(code_by_label), math.nan)
    return Column(name, name, numbers[codes], codes, TextPool(np.array(list(code_by_label), object), kinds, numbers))
