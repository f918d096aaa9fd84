"""A scan of an xlsx sheet's XML for what calamine does not report, or would crash on.

The scan uses regular expressions, because an XML parser would take several times as long as calamine itself.
"""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from xml.etree import ElementTree

from rocdesk.core.progress import checkpoint
from rocdesk.importers.excel.metadata import (
    PERCENT_FORMAT,
    UNCALCULATED_TEXT,
    CellIndex,
    NumberFormat,
    SheetMetadata,
    parse_number_format,
)
from rocdesk.importers.excel.stray_cells import record_stray_cells
from rocdesk.importers.grid import format_column_letters

_REFERENCE = rb"""\br=["']([A-Za-z]+)(\d+)["']"""
# Only cells with content: formatting alone often extends to the edge of a sheet, and calamine ignores it.
_FILLED_CELL = re.compile(rb"c\s[^<>]*?" + _REFERENCE + rb"[^<>]*(?<!/)><(?!/)")
_CELL_REFERENCE = re.compile(_REFERENCE)
_HIDDEN_ROW = re.compile(rb"""row(?=[^<>]*\shidden=["'](?:1|true))[^<>]*?\sr=["'](\d+)""")
# The end of a formula that no value follows.
_UNCACHED_FORMULA = re.compile(rb"<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<>]*+</[\w:]+>)(<[\w:]+ ?/>|<[\w:]+></[\w:]+>)?</")
_STRING_TYPE = re.compile(rb"""\st=["']str["']""")
_ROW_END = re.compile(rb".*</(?:\w+:)?row>", re.DOTALL)
_BUILTIN_FORMATS: dict[str | None, NumberFormat | None] = {"9": PERCENT_FORMAT, "10": PERCENT_FORMAT}
_CHUNK_BYTES = 2**20


def read_metadata(archive: zipfile.ZipFile, sheet_name: str) -> SheetMetadata:
    metadata = SheetMetadata()
    cell_patterns = _compile_format_patterns(archive)
    row_count = 0
    column_count = 0
    filled_count = 0
    for chunk in _iter_chunks(archive, sheet_name):
        if references := _FILLED_CELL.findall(chunk):
            filled_count += len(references)
            row_count = max(row_count, *map(int, {number for _, number in references}))
            column_count = max(column_count, 1 + max(map(_parse_column_letters, {name for name, _ in references})))
        if b"hidden=" in chunk:
            metadata.hidden_rows.extend(int(number) - 1 for number in _HIDDEN_ROW.findall(chunk))
        for number_format, pattern in cell_patterns.items():
            for letters, number in pattern.findall(chunk):
                metadata.formatted_rows[_parse_column_letters(letters), number_format].append(int(number) - 1)
        if b"<f" in chunk or b":f" in chunk:
            for row, column in _find_uncached_formulas(chunk):
                metadata.error_texts[column][row] = UNCALCULATED_TEXT
    iter_filled_cells = partial(_iter_filled_cells, archive, sheet_name)
    record_stray_cells(metadata, sheet_name, (row_count, column_count), filled_count, iter_filled_cells)
    return metadata


def remove_cells(archive: zipfile.ZipFile, sheet_name: str, cells: Sequence[CellIndex]) -> dict[str, bytes]:
    """Return the name of the sheet's archive member, mapped to its XML without `cells`."""
    member_name = _find_sheet_member(archive, sheet_name)
    references = "|".join(f"{format_column_letters(column)}{row + 1}" for row, column in cells)
    pattern = rf"""(?is)<((?:\w+:)?c)\s[^<>]*?\br=["'](?:{references})["'].*?</\1>"""
    return {member_name: re.sub(pattern.encode(), b"", archive.read(member_name))}


def _iter_chunks(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[bytes]:
    """Yield the sheet's XML in chunks of whole rows."""
    with archive.open(_find_sheet_member(archive, sheet_name)) as member:
        remainder = b""
        while chunk := member.read(_CHUNK_BYTES):
            checkpoint()
            if match := _ROW_END.match(chunk):
                yield remainder + match[0]
                remainder = chunk[match.end() :]
            else:
                remainder += chunk
        yield remainder


def _iter_filled_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[CellIndex]:
    for chunk in _iter_chunks(archive, sheet_name):
        for letters, number in _FILLED_CELL.findall(chunk):
            yield int(number) - 1, _parse_column_letters(letters)


def _find_uncached_formulas(chunk: bytes) -> Iterator[CellIndex]:
    for match in _UNCACHED_FORMULA.finditer(chunk):
        cell_tag = chunk[chunk.rfind(b"<", 0, match.start()) : match.start()]
        # An empty value of type "str" is the saved result "".
        is_empty_string = match[1] and _STRING_TYPE.search(cell_tag)
        if not is_empty_string and (reference := _CELL_REFERENCE.search(cell_tag)):
            yield int(reference[2]) - 1, _parse_column_letters(reference[1])


def _compile_format_patterns(archive: zipfile.ZipFile) -> Mapping[NumberFormat, re.Pattern[bytes]]:
    """Return, for each `NumberFormat` in the workbook, a pattern that captures the references of its cells."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    format_by_id = _BUILTIN_FORMATS | {
        element.get("numFmtId"): parse_number_format(element.get("formatCode", ""))
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    indices_by_format: dict[NumberFormat, list[bytes]] = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        if number_format := format_by_id.get(style.get("numFmtId")):
            indices_by_format.setdefault(number_format, []).append(b"%d" % index)
    return {
        number_format: re.compile(rb"""c(?=\s[^<>]*\bs=["'](?:%b)["'])[^<>]*?%b""" % (b"|".join(indices), _REFERENCE))
        for number_format, indices in indices_by_format.items()
    }


def _find_sheet_member(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    id_by_sheet_name = {}
    for sheet in sheets:
        for attribute, value in sheet.items():
            if attribute.endswith("}id"):
                id_by_sheet_name[sheet.get("name")] = value
    target_by_id = {relationship.get("Id"): relationship.get("Target", "") for relationship in relationships}
    target = target_by_id[id_by_sheet_name[sheet_name]]
    member_by_lowercase_name = {member.lower(): member for member in archive.namelist()}
    return member_by_lowercase_name["xl/" + target.lower().removeprefix("/").removeprefix("xl/")]


@cache
def _parse_column_letters(letters: bytes) -> int:
    """Return the zero-based index of the column named `letters`."""
    return sum((letter - ord("@")) * 26**exponent for exponent, letter in enumerate(letters.upper()[::-1])) - 1
