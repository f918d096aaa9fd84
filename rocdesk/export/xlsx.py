"""The report for Excel: a summary sheet, a sheet with numeric cells for each table, and a sheet of all results."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from rocdesk.core.notes import Note
from rocdesk.core.progress import checkpoint
from rocdesk.core.text import format_exact_number
from rocdesk.document.manuscript import build_manuscript
from rocdesk.document.section import Report
from rocdesk.document.table import (
    Cell,
    ConfidenceInterval,
    Field,
    MetadataValue,
    Row,
    Table,
    Undefined,
    is_within_detail,
)
from rocdesk.export.csv import build_results_grid
from rocdesk.export.text import get_display_width, sanitize_text

# A value and its Excel number format.
_SheetCell = tuple[MetadataValue, str]
_GENERAL_FORMAT = "General"


def write_workbook(report: Report, file: BinaryIO) -> None:
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    workbook.properties.creator = sanitize_text(report.options.author)
    workbook.properties.title = sanitize_text(report.title)
    _write_summary(_create_sheet(workbook, "Summary"), report)
    for section in report.sections:
        if section.full_table:
            tables = [section.full_table]
        else:
            tables = [block for block in section.get_blocks("report") if isinstance(block, Table)]
        for table in tables:
            _add_table_sheet(workbook, section.title, table)
    results_grid = []
    for row in build_results_grid(report):
        results_grid.append([(value, _GENERAL_FORMAT) for value in row])
    _write_grid(_create_sheet(workbook, "All results"), 1, results_grid)
    workbook.save(file)


def _add_table_sheet(workbook: Workbook, section_title: str, table: Table) -> None:
    sheet = _create_sheet(workbook, table.title or section_title)
    title = f"{section_title}: {table.title}" if table.title else section_title
    _write_cell(sheet, 1, 1, title).font = Font("Calibri", bold=True, size=12)
    _write_grid(sheet, 3, list(_iter_table_rows(table)))
    footnote_cell = _write_cell(sheet, len(table.rows) + 5, 1, table.format_cells("report").footnote)
    footnote_cell.font = Font("Calibri", italic=True, size=9)


def _create_sheet(workbook: Workbook, title: str) -> Worksheet:
    name = re.sub(r"[\\/*?:\[\]']", " ", sanitize_text(title))[:26].strip()
    sheet: Worksheet = workbook.create_sheet(f"{len(workbook.worksheets)} {name}" if workbook.worksheets else name)
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    sheet.page_setup.fitToHeight = 0
    return sheet


def _write_cell(
    sheet: Worksheet, row: int, column: int, value: MetadataValue, number_format: str = _GENERAL_FORMAT
) -> Any:
    """Write `value` at the 1-based `row` and `column`, and return the openpyxl cell."""
    cell = sheet.cell(row, column)
    if isinstance(value, float) and not math.isfinite(value):
        value = format_exact_number(value).replace("Inf", "∞")
    cell.value = sanitize_text(value) if isinstance(value, str) else value
    cell.number_format = number_format
    if isinstance(value, str):
        # openpyxl would store text that starts with = as a formula, and #N/A as an error.
        cell.data_type = "s"
        cell.quotePrefix = value[:1] in "=+-@"
    return cell


def _write_summary(sheet: Worksheet, report: Report) -> None:
    report_manuscript = build_manuscript(report)
    notes = [block.text for section in report.sections for block in section.blocks if isinstance(block, Note)]
    paragraphs_by_title: dict[str, Sequence[str]] = {
        report.title: [line for line in (report.options.author, report.subtitle) if line],
        "Results": report_manuscript.results,
        "Notes": notes,
        "Methods": report_manuscript.methods,
        "References": report_manuscript.numbered_references,
        "Record": [f"{heading}: {text}" for heading, text in report.provenance],
    }
    sheet.column_dimensions["A"].width = 80
    title_row = 1
    for title, paragraphs in paragraphs_by_title.items():
        if not paragraphs:
            continue
        _write_cell(sheet, title_row, 1, title).font = Font("Calibri", bold=True, size=12)
        for row, paragraph in enumerate(paragraphs, title_row + 1):
            _write_cell(sheet, row, 1, paragraph).alignment = Alignment(wrap_text=True, vertical="top")
            sheet.row_dimensions[row].height = min(15 * (get_display_width(paragraph) // 80 + 1), 409)
        title_row += len(paragraphs) + 2


def _write_grid(sheet: Worksheet, header_row: int, grid: list[list[_SheetCell]]) -> None:
    for row, row_cells in enumerate(grid, header_row):
        checkpoint()
        for column, (value, number_format) in enumerate(row_cells, 1):
            if value is None:
                continue
            cell = _write_cell(sheet, row, column, value, number_format)
            if column > 1 and isinstance(value, str) and header_row > 1:
                cell.alignment = Alignment(horizontal="right")
            if row == header_row:
                cell.font = Font("Calibri", 11, bold=True)
                cell.border = Border(bottom=Side("thin"))
    for column, column_cells in enumerate(zip(*grid[:200], strict=True), 1):
        text_width = max((get_display_width(value) for value, _ in column_cells if isinstance(value, str)), default=0)
        sheet.column_dimensions[get_column_letter(column)].width = min(max(text_width + 3, 11), 60)
    sheet.freeze_panes = f"A{header_row + 1}"


def _iter_table_rows(table: Table) -> Iterator[list[_SheetCell]]:
    """Yield the header and the rows of `table`. An interval takes two columns."""
    visible_fields = {
        index: field for index, field in enumerate(table.fields) if is_within_detail(field.detail, "report")
    }
    titles = [table.row_header]
    for field in visible_fields.values():
        if field.kind == "interval":
            titles += [f"{field.title}, lower", f"{field.title}, upper"]
        else:
            titles.append(field.title)
    yield [(title, _GENERAL_FORMAT) for title in titles]
    for row in table.rows:
        cells: list[_SheetCell] = [(row.label, _GENERAL_FORMAT)]
        for index, field in visible_fields.items():
            cells += _convert_cell(row.cells[index], field, row)
        yield cells


def _convert_cell(cell: Cell, field: Field, row: Row) -> list[_SheetCell]:
    number_format = _get_number_format(field, row)
    if isinstance(cell, ConfidenceInterval):
        return [(cell.low, number_format), (cell.high, number_format)]
    value = cell.cell_text if isinstance(cell, Undefined) else cell
    if field.kind == "interval":
        return [(value, number_format), (None, number_format)]
    return [(value, number_format)]


def _get_number_format(field: Field, row: Row) -> str:
    if field.kind == "count":
        return "#,##0"
    if field.kind == "p":
        return "[<0.001]0.0E+00;0.000"
    digits = row.digits or field.digits
    if digits.significant or digits.decimals is None:
        return _GENERAL_FORMAT
    number_format = "0." + "0" * digits.decimals
    return f"{number_format}%" if digits.percent else number_format
