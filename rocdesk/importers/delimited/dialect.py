"""Detection of a text file's separator, and splitting of its lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rocdesk.core.errors import DataError
from rocdesk.importers.detection.profile import CellType, classify_cell
from rocdesk.importers.formats import SEPARATORS

_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED_TEXT = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Spaces after a separator are padding, not part of the cell.
    skip_initial_space: bool = False

    def split_lines(self, lines: Iterator[str], *, strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \n") + "\n" for line in lines)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.skip_initial_space, strict=strict)

    def read_rows(self, lines: Iterator[str], line_count: int, first_row_number: int) -> list[list[str]]:
        """Return the rows on the next `line_count` lines. More lines are consumed only to finish a quoted cell."""
        consumed_lines: list[str] = []

        def record_lines() -> Iterator[str]:
            for line in lines:
                consumed_lines.append(line)
                yield line

        rows: list[list[str]] = []
        parsed_line_count = 0
        try:
            for row in self.split_lines(record_lines()):
                is_multiline = len(consumed_lines) > parsed_line_count + 1
                if is_multiline and self._has_stray_quotes(consumed_lines[parsed_line_count:], len(row)):
                    raise csv.Error
                rows.append(row)
                parsed_line_count = len(consumed_lines)
                if parsed_line_count >= line_count:
                    break
        except csv.Error as error:
            raise DataError(
                f'Row {first_row_number + len(rows)} has a quotation mark (") that is not closed, so the rows after '
                "it would be read as part of one cell. Remove it or close it in the file."
            ) from error
        return rows

    def _has_stray_quotes(self, lines: Sequence[str], row_width: int) -> bool:
        """Return whether a quoted cell spans `lines` by mistake. Raise `csv.Error` if its quote is not closed."""
        list(self.split_lines(iter(lines), strict=True))
        # Two stray quotes, such as ditto marks, close each other. Each line is then a full row with a number in it.
        for line in (lines[0], lines[1], lines[-1]):
            cells = line.split(self.separator)
            if len(cells) != row_width or CellType.NUMBER not in map(classify_cell, cells):
                return False
        return True


def parse_separator_directive(line: str) -> str | None:
    """Return the separator that `line` declares, if it is an Excel directive such as "sep=;"."""
    match = _SEPARATOR_DIRECTIVE.fullmatch(line)
    return match[1] if match else None


def detect_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    """Return the dialect of `lines`, trying each of `SEPARATORS` if `separator` is None.

    Library sniffers are not used, because titles and decimal commas mislead them.
    """
    if separator is not None and separator in '"\r\n':
        raise DataError("A quotation mark or a line break cannot be the separator.")
    lines = [line for line in lines if line.strip()]
    return _select_best_dialect(lines) if separator is None else _build_dialect(lines, separator)


def _select_best_dialect(lines: Sequence[str]) -> Dialect:
    candidates = [
        _build_dialect(lines, separator)
        for separator in SEPARATORS
        if separator != "," or not _has_only_decimal_commas(lines)
    ]
    scores = {dialect: _score_dialect(lines, dialect) for dialect in candidates}
    preferred = next(dialect for dialect in candidates if scores[dialect] >= 0.8 * max(scores.values()))
    best_candidates = [dialect for dialect in candidates if scores[dialect] >= scores[preferred] > 0]
    if len(best_candidates) <= 1:
        return preferred
    # A list such as "I10;E11" in every row scores as high as the true separator, but yields fewer numeric cells.
    return max(best_candidates, key=lambda dialect: (_count_numeric_cells(lines, dialect), scores[dialect]))


def _count_numeric_cells(lines: Sequence[str], dialect: Dialect) -> int:
    return sum(classify_cell(text) is CellType.NUMBER for row in dialect.split_lines(iter(lines)) for text in row)


def _build_dialect(lines: Sequence[str], separator: str) -> Dialect:
    text = "".join(lines)
    is_padded = separator == " " or text.count(separator + " ") * 2 > text.count(separator)
    return Dialect(separator, skip_initial_space=is_padded)


def _score_dialect(lines: Sequence[str], dialect: Dialect) -> float:
    """Return the number of rows that split into several cells. A row that lacks the modal width counts half."""
    try:
        rows = list(dialect.split_lines(iter(lines)))
    except csv.Error:
        return 0
    split_rows = [row for row in rows if len(row) > 1]
    width_counts = Counter(map(len, split_rows))
    score = (len(split_rows) + max(width_counts.values(), default=0)) / 2
    # A quotation mark inside a cell means that a quoted cell was split, or was not split from its neighbour.
    score -= sum('"' in "".join(row) for row in split_rows) / 2
    if dialect.separator != " ":
        return max(score, 0)
    # Names and sentences contain spaces too, so a space must split most rows, and ranks below other separators.
    return score / 2 if len(split_rows) * 2 > len(rows) else 0


def _has_only_decimal_commas(lines: Sequence[str]) -> bool:
    """Return whether the first line has no unquoted comma, and the others have them only inside numbers."""
    header, _, body = _QUOTED_TEXT.sub('""', "".join(lines)).partition("\n")
    return "," not in header and all(classify_cell(token) is CellType.NUMBER for token in body.split() if "," in token)
