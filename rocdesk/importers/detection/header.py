"""Detection of the start of a table: its titles, its header and a row of units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rocdesk.importers.detection.profile import (
    CellType,
    Row,
    TableProfile,
    classify_cell,
    count_filled_cells,
    find_first_filled_index,
)

# A row that starts with "# exported today" or "Site:" is a comment, however many cells follow.
_COMMENT = re.compile(r"\s*(?:#+ .*|//.*|.*[:：]\s*)", re.DOTALL)
_UNITS_LABEL = re.compile(r"\s*(?:units?:?|einheit|[(\[].*[)\]]|[-–—])?\s*", re.IGNORECASE)
_UNIT = re.compile(
    r"\s*(?!#|n/)(?:.*[/%(\[=°µμ].*|[cm]?m[23²³]?|[km]?g|[mf]?l|mm ?hg|kpa|hu|bpm|m?s|min|h|points?"
    r"|y(?:ea)?rs?|y|months?|weeks?|days?|jahre|ans|años|:?-{3,}:?)\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """Row indices are zero-based. `row_index` is None if the table has no header; `names` may be empty strings."""

    row_index: int | None
    names: list[str]
    first_data_row: int
    # The other rows that belong to the header, each with the reason for skipping it.
    extra_rows: Mapping[int, str]


def detect_header(rows: Mapping[int, Row], profile: TableProfile, requested_row_number: int | None) -> Header:
    """Detect the header in `rows`, the first non-empty rows by index.

    `requested_row_number` is `ReadOptions.header_row`: one-based, 0 for no header, or None for detection.
    """
    if requested_row_number is None:
        index = _find_header_index(rows, profile)
    else:
        index = requested_row_number - 1 if requested_row_number else None
    if index is None:
        data_rows = (row for row, cells in rows.items() if requested_row_number == 0 or not _is_title(cells, profile))
        return Header(None, [""] * len(profile.column_types), next(data_rows, min(rows)), {})
    names = _clean_names(rows[index])
    previous_row = rows.get(index - 1)
    next_row = rows.get(index + 1)
    can_merge_previous = requested_row_number is None and not _has_distinct_names(names)
    if previous_row and can_merge_previous and count_filled_cells(previous_row) > 1:
        merged_names = _merge_header_rows(_clean_names(previous_row), names)
        if _has_distinct_names(merged_names):
            return Header(index, merged_names, index + 1, {index - 1: "part of the header"})
    if next_row and not "".join(next_row).strip("-–— "):
        return Header(index, names, index + 2, {index + 1: "units"})
    if next_row and _is_header_continuation(next_row, profile):
        if any(not name and text for name, text in zip(names[1:], next_row[1:], strict=True)):
            merged_names = _merge_header_rows(names, _clean_names(next_row))
            return Header(index, merged_names, index + 2, {index + 1: "part of the header"})
        if _is_description_row(next_row):
            return Header(index, names, index + 2, {index + 1: "units"})
    return Header(index, names, index + 1, {})


def _find_header_index(rows: Mapping[int, Row], profile: TableProfile) -> int | None:
    """Return the index of the row that names the most columns, among those above the first regular data row."""
    typical_count = profile.median_filled_count
    best_index: int | None = None
    best_count = 0
    data_row_count = 0
    for index, row in rows.items():
        filled_count = sum(bool(text) and is_used for text, is_used in zip(row, profile.is_column_used, strict=True))
        is_first_candidate = best_count < 2 and _is_header_candidate(row, profile)
        if profile.is_data_row(row) and not _is_comment(row) and not is_first_candidate:
            # A line of a title block, such as "Patients, 120", resembles a data row with empty cells.
            if filled_count * 2 > typical_count:
                data_row_count += 1
            is_after_header = best_index == index - 1 and best_count >= max(2, typical_count) and index + 1 in rows
            if filled_count >= typical_count or is_after_header or data_row_count > 2:
                break
        elif best_index is None or _is_better_header(
            rows, best_index, profile, row, filled_count / max(best_count, 0.5)
        ):
            best_index = index
            best_count = filled_count
    if best_index is not None and best_count < min(2, typical_count) and _is_title(rows[best_index], profile):
        return None
    return best_index


def _is_header_candidate(row: Row, profile: TableProfile) -> bool:
    """Allow for names that resemble the cells below them: "Cancer" above Cancer and Benign, "R1" above codes."""
    return profile.count_votes(row).mismatch_count > 0 and CellType.NUMBER not in map(classify_cell, row)


def _is_better_header(
    rows: Mapping[int, Row], best_index: int, profile: TableProfile, row: Row, filled_ratio: float
) -> bool:
    """Return whether `row`, which names `filled_ratio` times as many columns, should replace `rows[best_index]`."""
    best_row = rows[best_index]
    # A comma in a title splits it into cells that start with a space.
    first_text = best_row[find_first_filled_index(best_row)]
    is_prose = not first_text.startswith(" ") and any(text.startswith(" ") for text in best_row)
    has_value = any(classify_cell(text) in (CellType.NUMBER, CellType.DATE) for text in best_row)
    is_title_like = best_index + 1 not in rows or _is_comment(best_row) or is_prose or has_value
    # A first data row with a word instead of a result must not replace the header.
    if profile.count_votes(row).match_count:
        return filled_ratio >= 2 or (filled_ratio > 1 and is_title_like)
    return filled_ratio > 1 or (filled_ratio == 1 and is_title_like)


def _is_comment(row: Row) -> bool:
    return bool(_COMMENT.fullmatch(row[find_first_filled_index(row)]))


def _is_title(row: Row, profile: TableProfile) -> bool:
    is_single_cell = count_filled_cells(row) == 1 and find_first_filled_index(row) <= profile.first_used_column
    return _is_comment(row) or (is_single_cell and not profile.is_data_row(row))


def _is_header_continuation(row: Row, profile: TableProfile) -> bool:
    """Return whether `row` has words above numeric columns and no cell of a data row, not even a patient's name."""
    match_count, mismatch_count = profile.count_votes(row)
    first_index = profile.first_used_column
    has_text_above_numbers = any(
        column_type is CellType.NUMBER and profile.is_type_mismatch(index, row[index])
        for index, column_type in enumerate(profile.column_types)
    )
    is_full_description = mismatch_count > 1 and count_filled_cells(row) >= profile.median_filled_count
    has_no_identifier = bool(_UNITS_LABEL.fullmatch(row[first_index])) or (
        is_full_description and profile.is_type_mismatch(first_index, row[first_index])
    )
    return not match_count and has_text_above_numbers and has_no_identifier


def _is_description_row(row: Row) -> bool:
    """Return whether `row` has units, or a different description for each column. "ND, ND" is a data row."""
    return any(map(_UNIT.fullmatch, row)) or (count_filled_cells(row) > 2 and _has_distinct_names(row))


def _clean_names(row: Row) -> list[str]:
    return [" ".join(text.replace("\ufeff", "").replace("\u200b", "").split()) for text in row]


def _has_distinct_names(row: Row) -> bool:
    return len(set(filter(None, row))) == count_filled_cells(row)


def _merge_header_rows(upper_row: Row, lower_row: Row) -> list[str]:
    """Combine two header rows. A name in `upper_row` spans the columns up to the next one, as a merged cell does."""
    names = []
    group_name = ""
    for upper_name, lower_name in zip(upper_row, lower_row, strict=True):
        group_name = upper_name or group_name
        if lower_name and lower_name != group_name:
            names.append(f"{group_name} {lower_name}".strip())
        else:
            names.append(lower_name or upper_name)
    return names
