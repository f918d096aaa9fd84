"""Access to the sheets of a workbook file: their cells from calamine, and their metadata from the format's scanner."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import python_calamine as calamine

from rocdesk.core.errors import DataError
from rocdesk.importers.excel import ods, xlsx
from rocdesk.importers.excel.metadata import SheetMetadata

_OLE2_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")
# The offset of the DOS time and date in a zip member's local header.
_TIMESTAMP_OFFSET = 10
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    KeyError,
    EOFError,
    RuntimeError,
    ValueError,
)


class WorkbookFile:
    def __init__(
        self,
        path: Path,
        workbook: calamine.CalamineWorkbook,
        archive: zipfile.ZipFile | None,
        metadata_by_name: Mapping[str, SheetMetadata],
    ) -> None:
        """`metadata_by_name` is empty for xlsx, whose sheets are scanned one at a time."""
        self.path = path
        self._workbook = workbook
        self._archive = archive
        self._metadata_by_name = metadata_by_name
        self._member_names = archive.namelist() if archive else []
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self.sheet_names = tuple(sheet.name for sheet in sheets)
        self.visible_names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]

    def load_sheet(self, sheet_name: str) -> tuple[calamine.CalamineSheet, SheetMetadata]:
        workbook = self._workbook
        try:
            if self._archive and "xl/workbook.xml" in self._member_names:
                metadata = xlsx.read_metadata(self._archive, sheet_name)
                if metadata.stray_cells:
                    replacements = xlsx.remove_cells(self._archive, sheet_name, metadata.stray_cells)
                    workbook = calamine.CalamineWorkbook.from_filelike(_copy_archive(self._archive, replacements))
            else:
                metadata = self._metadata_by_name.get(sheet_name, SheetMetadata())
        except _ARCHIVE_ERRORS as error:
            raise DataError(f"“{self.path.name}” is damaged: the sheet “{sheet_name}” cannot be read.") from error
        has_merged_ranges = "content.xml" not in self._member_names
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=has_merged_ranges)
        if has_merged_ranges:
            metadata.merged_ranges = sheet.merged_cell_ranges
        return sheet, metadata


@contextmanager
def open_workbook(path: Path) -> Iterator[WorkbookFile]:
    content = bytearray(path.read_bytes())
    password_error = DataError(f"“{path.name}” is protected by a password. Save a copy without it, and open that.")
    damage_error = DataError(f"“{path.name}” is damaged, or is not a workbook.")
    with ExitStack() as stack:
        archive = None
        metadata_by_name = {}
        if not content.startswith(_OLE2_SIGNATURE):
            try:
                archive = stack.enter_context(zipfile.ZipFile(path))
                _synchronize_timestamps(content, archive)
                if ods.is_encrypted(archive):
                    raise password_error
                # calamine loads all sheets of an OpenDocument workbook when it opens the file.
                metadata_by_name = ods.read_metadata(archive)
                if any(metadata.stray_cells for metadata in metadata_by_name.values()):
                    content[:] = _copy_archive(archive, ods.remove_stray_cells(archive, metadata_by_name)).getvalue()
            except (*_ARCHIVE_ERRORS, struct.error) as error:
                raise damage_error from error
        else:
            # Imported on demand, because xlrd takes longer to import than a small xlsx file takes to read.
            from rocdesk.importers.excel import xls

            if xls.is_encrypted(path):
                raise password_error
        try:
            # With a file object, calamine detects the format from the content and not from a possibly wrong suffix.
            workbook = stack.enter_context(calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)))
            if archive is None:
                metadata_by_name = xls.read_metadata(path)
            yield WorkbookFile(path, workbook, archive, metadata_by_name)
        except BaseException as error:
            # A panic in calamine's Rust code is not an Exception, and its class cannot be imported.
            if not isinstance(error, calamine.CalamineError) and type(error).__name__ != "PanicException":
                raise
            # An encrypted xlsx workbook is an OLE2 file with a stream of this name.
            is_encrypted = isinstance(error, calamine.PasswordError) or _ENCRYPTED_STREAM_NAME in content
            raise (password_error if is_encrypted else damage_error) from error


def _synchronize_timestamps(content: bytearray, archive: zipfile.ZipFile) -> None:
    """Copy each member's timestamp from the central directory to its local header: calamine rejects a difference."""
    for member in archive.infolist():
        year, month, day, hour, minute, second = member.date_time
        dos_time = hour << 11 | minute << 5 | second // 2
        dos_date = (year - 1980) << 9 | month << 5 | day
        struct.pack_into("<HH", content, member.header_offset + _TIMESTAMP_OFFSET, dos_time, dos_date)


def _copy_archive(archive: zipfile.ZipFile, content_by_name: Mapping[str, bytes]) -> io.BytesIO:
    """Return a copy of `archive` in which the members in `content_by_name` are replaced."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, content_by_name.get(name) or archive.read(name))
    file.seek(0)
    return file
