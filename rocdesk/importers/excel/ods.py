"""The `SheetMetadata` of an OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Mapping
from itertools import chain, product
from xml.etree import ElementTree

from rocdesk.core.progress import checkpoint
from rocdesk.importers.excel.metadata import PERCENT_FORMAT, UNCALCULATED_TEXT, CellIndex, NumberFormat, SheetMetadata
from rocdesk.importers.excel.stray_cells import record_stray_cells
from rocdesk.table import limits

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_MAX_COLUMN_COUNT = 2**14


def read_metadata(archive: zipfile.ZipFile) -> dict[str, SheetMetadata]:
    """Return the metadata of each sheet, by name."""
    metadata_by_name = {}
    styles = _StyleTable()
    scanner = _SheetScanner(styles.format_by_name)
    for member_name in ("styles.xml", "content.xml"):
        if member_name not in archive.namelist():
            continue
        with archive.open(member_name) as member:
            for _, element in ElementTree.iterparse(member):
                if element.tag == _TABLE + "table-row":
                    checkpoint()
                    scanner.add_row(element)
                    element.clear()
                elif element.tag == _TABLE + "table-column":
                    scanner.add_column(element)
                elif element.tag == _TABLE + "table":
                    sheet_name = element.get(_TABLE + "name", "")
                    metadata_by_name[sheet_name] = scanner.build_metadata(sheet_name)
                    scanner = _SheetScanner(styles.format_by_name)
                elif element.tag in (_OFFICE + "styles", _OFFICE + "automatic-styles"):
                    styles.add_styles(element)
    return metadata_by_name


def remove_stray_cells(archive: zipfile.ZipFile, metadata_by_name: Mapping[str, SheetMetadata]) -> dict[str, bytes]:
    """Return the name of the archive member that has the sheets, mapped to its XML without the stray cells."""
    root = ElementTree.fromstring(archive.read("content.xml"))
    for sheet in root.iter(_TABLE + "table"):
        stray_cells = metadata_by_name[sheet.get(_TABLE + "name", "")].stray_cells
        row = 0
        for element in sheet.iter(_TABLE + "table-row"):
            for cell, columns in _iter_filled_cells(element):
                if (row, columns.start) in stray_cells:
                    cell.clear()
                    cell.set(_TABLE + "number-columns-repeated", str(len(columns)))
            row += _get_row_count(element)
    # calamine matches elements by their conventional prefixes.
    for prefix, namespace in (("table", _TABLE), ("office", _OFFICE), ("style", _STYLE), ("text", _TEXT)):
        ElementTree.register_namespace(prefix, namespace.strip("{}"))
    return {"content.xml": ElementTree.tostring(root, encoding="utf-8")}


def is_encrypted(archive: zipfile.ZipFile) -> bool:
    manifest_name = "META-INF/manifest.xml"
    return manifest_name in archive.namelist() and b"encryption-data" in archive.read(manifest_name)


def _get_row_count(row: ElementTree.Element) -> int:
    return int(row.get(_TABLE + "number-rows-repeated", 1))


def _iter_filled_cells(row: ElementTree.Element) -> Iterator[tuple[ElementTree.Element, range]]:
    """Yield each cell element that has content, with the columns over which it is repeated."""
    column_count = 0
    for cell in row:
        columns = range(column_count, column_count + int(cell.get(_TABLE + "number-columns-repeated", 1)))
        column_count = columns.stop
        if _OFFICE + "value-type" in cell.attrib or _TABLE + "formula" in cell.attrib:
            yield cell, columns


class _StyleTable:
    """Resolves the names of cell styles to the formats that pad with zeros."""

    def __init__(self) -> None:
        self.format_by_name: dict[str, NumberFormat] = {}
        self._digit_count_by_data_style: dict[str | None, int] = {}

    def add_styles(self, parent: ElementTree.Element) -> None:
        for style in parent.iterfind(_NUMBER + "number-style"):
            for number in style.iterfind(_NUMBER + "number"):
                if number.get(_NUMBER + "decimal-places", "0") == "0":
                    digit_count = int(number.get(_NUMBER + "min-integer-digits", 1))
                    self._digit_count_by_data_style[style.get(_STYLE + "name", "")] = digit_count
        for style in parent.iterfind(_STYLE + "style"):
            digit_count = self._digit_count_by_data_style.get(style.get(_STYLE + "data-style-name"), 1)
            if digit_count > 1:
                self.format_by_name[style.get(_STYLE + "name", "")] = NumberFormat(min_digit_count=digit_count)


class _SheetScanner:
    def __init__(self, format_by_style: Mapping[str, NumberFormat]) -> None:
        self._metadata = SheetMetadata()
        self._format_by_style = format_by_style
        self._style_by_column: dict[int, str] = {}
        self._row_count = 0
        # The rows of each element with content, and the ranges of its filled columns.
        self._filled_ranges: list[tuple[range, list[range]]] = []

    def add_column(self, element: ElementTree.Element) -> None:
        start = len(self._style_by_column)
        stop = min(start + int(element.get(_TABLE + "number-columns-repeated", 1)), _MAX_COLUMN_COUNT)
        self._style_by_column |= dict.fromkeys(range(start, stop), element.get(_TABLE + "default-cell-style-name", ""))

    def add_row(self, element: ElementTree.Element) -> None:
        rows = range(self._row_count, self._row_count + _get_row_count(element))
        self._row_count = rows.stop
        cells = list(_iter_filled_cells(element))
        if not cells:
            return
        limits.check_table_shape(len(rows), cells[-1][1].stop)
        self._filled_ranges.append((rows, [columns for _, columns in cells]))
        for cell, columns in cells:
            for column in columns:
                self._add_cell(cell, rows, column)
        if element.get(_TABLE + "visibility", "visible") != "visible":
            self._metadata.hidden_rows.extend(rows)

    def build_metadata(self, sheet_name: str) -> SheetMetadata:
        if self._filled_ranges:
            shape = (self._filled_ranges[-1][0].stop, max(ranges[-1].stop for _, ranges in self._filled_ranges))
            filled_count = sum(len(rows) * sum(map(len, ranges)) for rows, ranges in self._filled_ranges)
            record_stray_cells(self._metadata, sheet_name, shape, filled_count, self._iter_cell_indices)
        return self._metadata

    def _iter_cell_indices(self) -> Iterator[CellIndex]:
        for rows, ranges in self._filled_ranges:
            yield from product(rows, chain.from_iterable(ranges))

    def _add_cell(self, cell: ElementTree.Element, rows: range, column: int) -> None:
        row_span = int(cell.get(_TABLE + "number-rows-spanned", 1))
        if row_span > 1:
            last_column = column + int(cell.get(_TABLE + "number-columns-spanned", 1)) - 1
            self._metadata.merged_ranges.append(((rows.start, column), (rows.start + row_span - 1, last_column)))
        value_type = cell.get(_OFFICE + "value-type")
        if _TABLE + "formula" in cell.attrib:
            # The stored value of an error is 0 or an empty string; only the displayed text identifies it.
            text = cell.findtext(_TEXT + "p")
            if text and text.startswith(("#", "Err:")) and text.strip("#"):
                self._metadata.error_texts[column] |= dict.fromkeys(rows, text)
            elif value_type is None and text is None:
                self._metadata.error_texts[column] |= dict.fromkeys(rows, UNCALCULATED_TEXT)
        if value_type == "percentage":
            self._metadata.formatted_rows[column, PERCENT_FORMAT].extend(rows)
        elif value_type == "float":
            style_name = cell.get(_TABLE + "style-name") or self._style_by_column.get(column, "")
            if number_format := self._format_by_style.get(style_name):
                self._metadata.formatted_rows[column, number_format].extend(rows)
