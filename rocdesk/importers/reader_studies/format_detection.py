"""Detection of reader-study file formats. It runs for every opened file, so it reads only the start."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Literal

from rocdesk.core.errors import DataError
from rocdesk.importers.reader_studies import imrmc, jafroc, lrc
from rocdesk.table.limits import check_zip

ReaderFileFormat = Literal["imrmc", "imrmc_table", "lrc", "jafroc"]

_FORMAT_BY_SUFFIX: dict[str, ReaderFileFormat] = {".imrmc": "imrmc", ".lrc": "lrc"}
_TEXT_HEAD_BYTES = 2**15
# An xls workbook lists its sheets near the start, after its fonts and formats.
_WORKBOOK_HEAD_BYTES = 2**20
_XLSX_SHEET_NAME = re.compile(rb"""<(?:\w+:)?sheet\s[^<>]*?\bname=["']([^"']*)""")
# A BoundSheet8 record: its type, eight bytes, the length of the name, and one or two bytes per character.
_XLS_SHEET_NAME = re.compile(rb"\x85\x00.{8}[\x02-\x1f](?:\x00([ A-Za-z]+)|\x01((?:[ A-Za-z]\x00)+))", re.DOTALL)


def detect_format(path: Path) -> ReaderFileFormat | None:
    # Opening a pipe would block indefinitely.
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(_TEXT_HEAD_BYTES)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            matches = _XLS_SHEET_NAME.findall(head + file.read(_WORKBOOK_HEAD_BYTES))
            return _detect_workbook_format([narrow_name or wide_name for narrow_name, wide_name in matches])
    if head.startswith(b"PK\x03\x04"):
        return _detect_workbook_format(_read_xlsx_sheet_names(path))
    # The markers of both text formats are ASCII in every encoding.
    lines = [_decode_ascii(line).strip() for line in head.replace(b"\0", b"").splitlines()]
    if any(map(imrmc.BEGIN_DATA_LINE.fullmatch, lines)):
        return "imrmc"
    if lines and imrmc.find_table_separator(lines[0]):
        return "imrmc_table"
    if lrc.has_lrc_header(lines):
        return "lrc"
    return _FORMAT_BY_SUFFIX.get(path.suffix.lower())


def _decode_ascii(data: bytes) -> str:
    return data.replace(b"\0", b"").decode("ascii", "ignore")


def _detect_workbook_format(sheet_names: list[bytes]) -> ReaderFileFormat | None:
    return "jafroc" if jafroc.find_sheets([_decode_ascii(name) for name in sheet_names]) else None


def _read_xlsx_sheet_names(path: Path) -> list[bytes]:
    """Read the names without calamine, which loads all of a workbook's text when it opens the file."""
    try:
        check_zip(path)
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as member:
            return _XLSX_SHEET_NAME.findall(member.read(_WORKBOOK_HEAD_BYTES))
    except DataError, zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError:
        return []
