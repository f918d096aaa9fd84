"""The ROC workbooks of JAFROC and RJafroc. Their headers vary, so columns are identified by position.

The sheet Truth has case, lesion (0 for none) and weight; in the new layout also readers, modalities and paradigm.
FP (or NL) has reader, modality, case and rating. TP (or LL) has a lesion before the rating.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from rocdesk.core.errors import DataError
from rocdesk.importers.loading import read_preview
from rocdesk.importers.reader_studies.read_table import ReadTableBuilder
from rocdesk.table import limits
from rocdesk.table.cell_parser import parse_cell
from rocdesk.table.column import CellKind
from rocdesk.table.source import ReadOptions

_SheetRows = list[list[str]]

_SHEET_ALIASES = (("truth",), ("fp", "nl"), ("tp", "ll"))
_PARADIGM_COLUMN = 5
_UNSUPPORTED_PARADIGMS = {
    "FROC": "a free-response (FROC)",
    "LROC": "a localisation (LROC)",
    "ROI": "a region-of-interest (ROI)",
}


def find_sheets(sheet_names: Sequence[str]) -> list[str]:
    """Return the names of the truth, FP and TP sheets, or an empty list if this is not a JAFROC workbook."""
    selected_names = []
    for aliases in _SHEET_ALIASES:
        matches = [name for name in sheet_names if name.strip().lower() in aliases]
        if len(matches) != 1:
            return []
        selected_names.append(matches[0])
    return selected_names


def read_workbook(path: Path) -> ReadTableBuilder:
    builder = ReadTableBuilder(path.name, "JAFROC workbook")
    sheet_names = find_sheets(read_preview(path, ReadOptions(), 1).sheet_names)
    if not sheet_names:
        raise builder.build_format_error("it", "lacks one of the sheets Truth, FP and TP")
    truth_sheet, fp_sheet, tp_sheet = sheet_names
    truth_rows, fp_rows, tp_rows = (
        read_preview(path, ReadOptions(sheet=name), limits.MAX_ROWS).rows for name in sheet_names
    )
    truth_records = _iter_records(truth_sheet, truth_rows, _PARADIGM_COLUMN + 1)
    paradigm = next((cells[_PARADIGM_COLUMN].upper() for _, _, cells in truth_records), "")
    if paradigm in _UNSUPPORTED_PARADIGMS:
        raise _build_paradigm_error(builder, paradigm, f"its sheet “{truth_sheet}” says")
    is_declared_roc = paradigm == "ROC"
    builder.notes.append("new layout" if is_declared_roc else "old layout")

    _parse_truth(builder, truth_sheet, truth_rows)
    _parse_ratings(builder, fp_sheet, fp_rows, is_diseased=False, is_declared_roc=is_declared_roc)
    _parse_ratings(builder, tp_sheet, tp_rows, is_diseased=True, is_declared_roc=is_declared_roc)
    builder.check_truth()
    if not is_declared_roc:
        _check_one_rating_per_read(builder)
    return builder


def _iter_records(sheet_name: str, rows: _SheetRows, column_count: int) -> Iterator[tuple[int, str, list[str]]]:
    """Yield (row number, location for a message, first `column_count` cells) of each non-empty data row."""
    filled_rows = ((row_number, row) for row_number, row in enumerate(rows, 1) if any(row[:column_count]))
    for index, (row_number, row) in enumerate(filled_rows):
        cells = [cell.strip() for cell in (row + [""] * column_count)[:column_count]]
        # A header contains no number, so a sheet without a header keeps its first row.
        if index or any(parse_cell(cell, ".")[0] == CellKind.NUMBER for cell in cells):
            yield row_number, f"row {row_number} of the sheet “{sheet_name}”", cells


def _parse_truth(builder: ReadTableBuilder, sheet_name: str, rows: _SheetRows) -> None:
    lesion_by_case: dict[str, float] = {}
    for _, location, (case, lesion_text) in _iter_records(sheet_name, rows, 2):
        lesion = builder.parse_number(lesion_text, location)
        if not lesion >= 0:  # negative or NaN
            raise builder.build_format_error(location, "has no lesion number (0 for a non-diseased case)")
        builder.set_truth(case, lesion > 0, location)
        if lesion_by_case.setdefault(case, lesion) != lesion:
            raise _build_paradigm_error(builder, "FROC", f"case “{case}” has several lesions")


def _parse_ratings(
    builder: ReadTableBuilder, sheet_name: str, rows: _SheetRows, *, is_diseased: bool, is_declared_roc: bool
) -> None:
    column_count = 5 if is_diseased else 4
    for row_number, location, cells in _iter_records(sheet_name, rows, column_count):
        reader, modality, case, *_, rating_text = cells
        builder.add_read(row_number, reader, modality, case, builder.parse_number(rating_text, location), location)
        if case in builder.truth_by_case:
            if builder.truth_by_case[case] and not is_diseased and not is_declared_roc:
                evidence = f"the diseased case “{case}” has a false mark in {location}"
                raise _build_paradigm_error(builder, "FROC", evidence)
            builder.set_truth(case, is_diseased, location)


def _check_one_rating_per_read(builder: ReadTableBuilder) -> None:
    """Reject FROC data in the old layout, which declares no paradigm.

    Excluding unmarked cases as unread would bias every AUC.
    """
    rating_counts = Counter((reader, modality, case) for _, reader, modality, case, _ in builder.reads)
    readers = dict.fromkeys(reader for reader, _, _ in rating_counts)
    modalities = dict.fromkeys(modality for _, modality, _ in rating_counts)
    for reader, modality, case in product(readers, modalities, builder.truth_by_case):
        rating_count = rating_counts[reader, modality, case]
        if rating_count != 1:
            count_text = f"{rating_count} ratings" if rating_count else "no rating"
            raise _build_paradigm_error(
                builder,
                "FROC",
                f"reader “{reader}” has {count_text} for case “{case}” in modality “{modality}”",
                " If it is an ROC study after all, save it as one table with a row for each read.",
            )


def _build_paradigm_error(builder: ReadTableBuilder, paradigm: str, evidence: str, advice: str = "") -> DataError:
    return DataError(
        f"“{builder.file_name}” is a JAFROC workbook of {_UNSUPPORTED_PARADIGMS[paradigm]} study, as {evidence}. "
        f"ROCDesk analyses only ROC studies, with one rating for each reader, modality and case.{advice}"
    )
