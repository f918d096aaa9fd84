"""The `SheetMetadata` of an xls workbook, read with xlrd."""

import io
from pathlib import Path

import xlrd

from rocdesk.core.errors import DataError
from rocdesk.core.progress import checkpoint
from rocdesk.importers.excel.metadata import SheetMetadata, parse_number_format


def read_metadata(path: Path) -> dict[str, SheetMetadata]:
    """Return the metadata of each sheet, by name."""
    try:
        workbook = _open_workbook(path, on_demand=False)
    except Exception as error:  # xlrd reports malformed records with many built-in exception types
        raise DataError(f"“{path.name}” is damaged. Open it in a spreadsheet program and save it as xlsx.") from error
    format_by_key = {key: parse_number_format(entry.format_str or "") for key, entry in workbook.format_map.items()}
    format_by_style = {index: format_by_key.get(style.format_key) for index, style in enumerate(workbook.xf_list)}
    metadata_by_name = {}
    for sheet in workbook.sheets():
        metadata = SheetMetadata()
        metadata.hidden_rows = [row for row, entry in sheet.rowinfo_map.items() if entry.hidden]
        for row in range(sheet.nrows):
            checkpoint()
            for column, cell_type in enumerate(sheet.row_types(row)):
                if cell_type != xlrd.XL_CELL_NUMBER:
                    continue
                if number_format := format_by_style.get(sheet.cell_xf_index(row, column)):
                    metadata.formatted_rows[column, number_format].append(row)
        metadata_by_name[sheet.name] = metadata
    return metadata_by_name


def is_encrypted(path: Path) -> bool:
    try:
        _open_workbook(path, on_demand=True)
    except Exception as error:  # as in `read_metadata`
        return "encrypted" in str(error)
    return False


def _open_workbook(path: Path, *, on_demand: bool) -> xlrd.Book:
    return xlrd.open_workbook(
        file_contents=path.read_bytes(),
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=on_demand,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
