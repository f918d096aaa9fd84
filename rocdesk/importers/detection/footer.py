"""Detection of the non-data rows below a header: summaries, footnotes and repeated headers.

An ambiguous row is treated as data: the user is asked about a stray word later, but would not notice a lost patient.
"""

import math
import re
from collections.abc import Mapping

import numpy as np

from rocdesk.core.arrays import Ints
from rocdesk.core.text import normalize_text
from rocdesk.importers.detection.profile import (
    CellType,
    Row,
    TableProfile,
    classify_cell,
    count_filled_cells,
    find_first_filled_index,
)
from rocdesk.importers.grid import Grid
from rocdesk.table.cell_parser import parse_cell

# These can also be grades: a total occlusion, average risk.
_TOTAL = r"(?:grand |sub-?)?totals?|totale|totaal|summe|gesamt|somme|suma|итого|всего|合计|总计|合計|합계|average"
_STATISTIC = (
    r"means?|avg|median[ae]?|médiane?|mittelwert|moyenne|promedio|média|gemiddelde|среднее|平均[值値]?|평균"
    r"|variance|st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?|err(?:or)?)|standardabweichung|minimum|maximum"
)
# These are also names, initials or labels: Max, N for no, SD for stable disease.
_AMBIGUOUS = (
    r"n|s\.?d|std|sem?|min|max|sum|count|range|iqr|cv|all|overall|media|mw|mode|d[eps]|[ée]cart.type"
    r"|q[13]|(?:\w+ )?(?:quartile|percentile)(?: \d+)?"
)
SUMMARY_LABEL = re.compile(
    rf"\s*(?:(?:(?P<total>{_TOTAL})|(?P<statistic>{_STATISTIC}))(?:[\s.:(/±=,].*)?"
    rf"|(?P<ambiguous>{_AMBIGUOUS})\.?\s*(?:[:=(].*)?)",
    re.IGNORECASE,
)
STATISTIC_WORD = re.compile(rf"(?<![^\W_])(?:{_STATISTIC}|average)(?![^\W_])", re.IGNORECASE)
_FOOTNOTE_PREFIX = re.compile(
    r"\s*(?:[*†‡§¹²³※\x1a]|```|#+ |//|\(?\d+ (?:rows?|records?)\b|end of\b"
    r"|(?:foot)?notes?\b|注|[^\W\d][\w .]*(?::\s|\s=\s))",
    re.IGNORECASE,
)
_TAIL_ROW_COUNT = 100
# Summary labels are searched for in this many columns from the left.
_MAX_LABEL_COLUMNS = 30
# A column with more distinct texts than this is searched only in its last `_TAIL_ROW_COUNT` text cells.
MAX_SCAN_SIZE = 20_000


def find_repeated_headers(grid: Grid, header: Row, body_rows: Ints) -> list[int]:
    text_indices = [index for index, text in enumerate(header) if classify_cell(text) in (CellType.WORD, CellType.CODE)]
    if not text_indices:
        return []
    normalized_header = list(map(normalize_text, header))
    # The column with the fewest text cells is the fastest to search.
    column_index = min(text_indices, key=lambda index: len(grid.columns[index].text_rows))
    column = grid.columns[column_index]
    match_mask = np.array([normalize_text(text) == normalized_header[column_index] for text in column.strings], bool)
    rows = column.text_rows[match_mask[column.text_codes]]
    rows = rows[rows >= body_rows[0]]
    return [
        row
        for row, cells in zip(rows.tolist(), grid.get_row_texts(rows), strict=True)
        if list(map(normalize_text, cells)) == normalized_header
    ]


def find_summaries_and_footnotes(grid: Grid, profile: TableProfile, body_rows: Ints) -> list[int]:
    """Return the summary and footnote rows among `body_rows`, the non-empty rows below the header."""
    tail_rows = body_rows[-grid.sample_row_count :]
    cells_by_row = dict(zip(tail_rows.tolist(), grid.get_row_texts(tail_rows), strict=True))
    candidates = _find_summary_candidates(grid, profile, body_rows)
    skipped_rows = _select_summary_rows(grid, profile, body_rows, candidates)
    trailing_rows: list[int] = []
    for row in reversed(tail_rows[tail_rows > body_rows[0]].tolist()):
        cells = cells_by_row[row]
        if row not in skipped_rows and _has_data_cells(cells, profile) and not _is_footnote(cells, profile):
            break
        trailing_rows.insert(0, row)
    is_below_table = False
    is_detached = False
    for row in trailing_rows:
        is_detached |= not grid.filled_counts[row - 1]
        is_below_table |= row in skipped_rows or _is_footnote(cells_by_row[row], profile, is_detached=is_detached)
        if is_below_table:
            skipped_rows.add(row)
    last_row = int(body_rows[-1])
    if _is_unlabeled_summary(grid, body_rows, cells_by_row[last_row]):
        skipped_rows.add(last_row)
    return sorted(skipped_rows)


def _find_summary_candidates(grid: Grid, profile: TableProfile, body_rows: Ints) -> dict[int, Row]:
    """Return the rows that start with a label such as "Mean", unless that is a regular value of its column."""
    candidate_rows: set[int] = set()
    for index, column in enumerate(grid.columns[: profile.first_used_column + _MAX_LABEL_COLUMNS]):
        if len(column.strings) > MAX_SCAN_SIZE:
            codes = np.unique(column.text_codes[-_TAIL_ROW_COUNT:])
        else:
            codes = np.arange(len(column.strings))
        label_mask = np.array([bool(SUMMARY_LABEL.fullmatch(text)) for text in column.strings[codes]], bool)
        for code in codes[label_mask]:
            rows = column.text_rows[column.text_codes == code]
            rows = rows[rows >= body_rows[0]]
            is_unexpected = _is_unexpected_cell(profile, index, column.strings[code])
            if len(rows) == 1 or (is_unexpected and len(rows) * 3 < len(body_rows)):
                filled_before_mask = np.zeros(len(rows), bool)
                for left_column in grid.columns[:index]:
                    filled_before_mask |= left_column.get_filled_mask()[rows]
                candidate_rows.update(rows[~filled_before_mask].tolist())
    sorted_rows = sorted(candidate_rows)
    return dict(zip(sorted_rows, grid.get_row_texts(sorted_rows), strict=True))


def _select_summary_rows(grid: Grid, profile: TableProfile, body_rows: Ints, candidates: Mapping[int, Row]) -> set[int]:
    summary_rows = set()
    # For each row with an ambiguous label, whether it differs from a typical data row.
    ambiguous_rows = {}
    for row, cells in candidates.items():
        label_index = find_first_filled_index(cells)
        match = SUMMARY_LABEL.fullmatch(cells[label_index])
        assert match is not None
        is_unexpected = _is_unexpected_cell(profile, label_index, cells[label_index])
        has_empty_cells = grid.filled_counts[row] < profile.median_filled_count
        is_detached = not grid.filled_counts[row - 1]
        later_rows = body_rows[np.searchsorted(body_rows, row) + 1 :][:_TAIL_ROW_COUNT].tolist()
        is_at_end = all(later_row in candidates or grid.filled_counts[later_row] == 1 for later_row in later_rows)
        if is_unexpected and not match["ambiguous"]:
            is_summary = True
        elif _has_data_label(cells, profile):
            is_summary = False
        elif match["statistic"]:
            is_summary = is_at_end or is_detached
        elif match["total"]:
            is_summary = is_at_end and (
                has_empty_cells or is_detached or _count_aggregate_cells(grid, body_rows, row, cells, rtol=0.02) > 0
            )
        else:
            has_digit = any(map(str.isdigit, "".join(cells)))
            is_summary = has_digit and is_unexpected + has_empty_cells + (is_detached and is_at_end) > 1
            ambiguous_rows[row] = is_unexpected or has_empty_cells
        if is_summary:
            summary_rows.add(row)
    # "Max" is not a patient below "Mean", or next to a "Min" row with the same cells filled.
    for row, is_atypical in ambiguous_rows.items():
        filled_mask = list(map(bool, candidates[row]))
        neighbors = (candidates.get(row - 1, ()), candidates.get(row + 1, ()))
        has_similar_neighbor = any(list(map(bool, neighbor)) == filled_mask for neighbor in neighbors)
        if row - 1 in summary_rows or (is_atypical and has_similar_neighbor):
            summary_rows.add(row)
    return summary_rows


def _is_unexpected_cell(profile: TableProfile, column_index: int, text: str) -> bool:
    return profile.is_type_mismatch(column_index, text) or not profile.is_column_used[column_index]


def _has_data_label(row: Row, profile: TableProfile) -> bool:
    """Return whether a non-numeric cell after the first matches the data rows, as in "Max, Cancer, 5.2"."""
    later_indices = range(find_first_filled_index(row) + 1, len(row))
    non_numeric_indices = (index for index in later_indices if classify_cell(row[index]) is not CellType.NUMBER)
    return profile.count_votes(row, non_numeric_indices).match_count > 0


def _count_aggregate_cells(grid: Grid, body_rows: Ints, row: int, cells: Row, *, rtol: float) -> int:
    """Count the numbers in `cells` that equal the sum or the mean of the cells above `row`, within `rtol`."""
    if len(body_rows) > MAX_SCAN_SIZE:
        return 0
    count = 0
    for column, text in zip(grid.columns, cells, strict=True):
        if classify_cell(text) is CellType.NUMBER:
            values = np.array([parse_number(cell) for cell in column.get_texts(body_rows[body_rows < row])])
            values = values[np.isfinite(values)]
            is_varying = len(values) > 1 and values.min() < values.max()
            if is_varying and np.isclose(parse_number(text), [values.sum(), values.mean()], rtol=rtol, atol=0).any():
                count += 1
    return count


def parse_number(text: str) -> float:
    _, number = parse_cell(text, ".")
    if math.isnan(number):
        _, number = parse_cell(text, ",")
    return number


def _is_unlabeled_summary(grid: Grid, body_rows: Ints, cells: Row) -> bool:
    """Return whether the last row follows an empty row and has only sums or means.

    In a table with one column for each class, such a row would otherwise be read as patients.
    """
    row = int(body_rows[-1])
    if grid.filled_counts[row - 1]:
        return False
    return bool(_count_aggregate_cells(grid, body_rows, row, cells, rtol=1e-7) == grid.filled_counts[row])


def _has_data_cells(row: Row, profile: TableProfile) -> bool:
    first_index = find_first_filled_index(row)
    filled_count = count_filled_cells(row)
    if profile.is_type_mismatch(first_index, row[first_index]) and filled_count < profile.median_filled_count:
        return _has_data_label(row, profile)
    return profile.count_votes(row).match_count > 0 or filled_count >= max(2, profile.median_filled_count)


def _is_footnote(row: Row, profile: TableProfile, *, is_detached: bool = False) -> bool:
    """Return whether `row` is a footnote. `is_detached` is True if an empty row separates it from the data rows."""
    first_index = find_first_filled_index(row)
    text = row[first_index]
    # Commas in a sentence split it into further cells, which start with a space.
    other_cells = [cell for cell in row[first_index + 1 :] if cell]
    if any(not cell.startswith(" ") or classify_cell(cell) is CellType.NUMBER for cell in other_cells):
        is_phrase = profile.is_type_mismatch(first_index, text) and " " in text.strip()
        is_short = len(other_cells) + 1 < profile.median_filled_count and not _has_data_label(row, profile)
        return is_detached and (text.rstrip().endswith(":") or (is_phrase and is_short))
    if classify_cell(text) not in (CellType.WORD, CellType.CODE):
        return False
    if _FOOTNOTE_PREFIX.match(text) and (classify_cell(text) is CellType.WORD or is_detached):
        return True
    word_count = len(text.split())
    if _is_unexpected_cell(profile, first_index, text):
        return is_detached or (word_count > 2 and profile.median_filled_count > 1)
    return word_count > (3 if is_detached else 5)
