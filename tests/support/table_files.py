"""Writers of small tables in each format, and accessors that return a dataset's contents as plain lists."""

import math

import openpyxl
import xlwt
from odf import opendocument, table, text

from rocdesk.importers.loading import read_text
from rocdesk.table.coding import ColumnCoding
from rocdesk.table.column import CellKind
from rocdesk.table.decoding import decode_column
from rocdesk.table.source import ReadOptions


def parse_pasted_text(content, **options):
    return read_text(content, "Pasted", ReadOptions(**options))


def build_variable(cells, **coding_fields):
    """Return the variable "x" that `cells` decode to, with these fields of its `ColumnCoding`."""
    lines = [f"{index}\t{cell}\t0" for index, cell in enumerate(cells)]
    dataset = parse_pasted_text("\n".join(["index\tx\tpadding", *lines]), header_row=1, decimal=".")
    assert dataset.row_count == len(cells)
    return decode_column(dataset.by_key["x"], ColumnCoding(column="x", **coding_fields), dataset.row_numbers)


def get_column_names(dataset):
    return [column.name for column in dataset.columns]


def get_texts(column):
    return [column.get_text(row) for row in range(len(column.numbers))]


def get_numbers(column):
    return [None if math.isnan(number) else number for number in column.numbers.tolist()]


def get_kinds(column):
    """Return each cell's `CellKind`, or None for a plain number or an empty cell."""
    return [None if code < 0 else CellKind(column.texts.kinds[code]) for code in column.codes]


def get_skipped_rows(dataset):
    return {entry.reason: entry.rows for entry in dataset.source.skipped_rows}


def write_xlsx(path, sheets, modify_workbook=None):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for sheet_name, rows in sheets.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
    if modify_workbook:
        modify_workbook(workbook)
    workbook.save(path)
    return path


def write_xls(path, sheets):
    workbook = xlwt.Workbook()
    for sheet_name, rows in sheets.items():
        sheet = workbook.add_sheet(sheet_name)
        for row, cells in enumerate(rows):
            for column, value in enumerate(cells):
                if value is not None:
                    sheet.write(row, column, value)
    workbook.save(str(path))
    return path


def write_ods(path, sheets):
    workbook = opendocument.OpenDocumentSpreadsheet()
    for sheet_name, rows in sheets.items():
        sheet = table.Table(name=sheet_name)
        for cells in rows:
            row = table.TableRow()
            for value in cells or [None]:
                row.addElement(_build_ods_cell(value))
            sheet.addElement(row)
        workbook.spreadsheet.addElement(sheet)
    workbook.save(str(path))
    return path


def _build_ods_cell(value):
    if value is None:
        return table.TableCell()
    if not isinstance(value, str):
        return table.TableCell(valuetype="float", value=repr(value))
    cell = table.TableCell(valuetype="string")
    for line in value.split("\n"):
        cell.addElement(text.P(text=line))
    return cell


WORKBOOK_WRITERS = {".xlsx": write_xlsx, ".xls": write_xls, ".ods": write_ods}
