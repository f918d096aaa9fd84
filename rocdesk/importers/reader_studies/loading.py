"""Reading of other reader-study programs' files as a long table: reader, modality, case, truth (0 or 1), rating."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from rocdesk.core.errors import DataError
from rocdesk.importers.delimited.encoding import detect_encoding, open_text_file
from rocdesk.importers.reader_studies import imrmc, jafroc, lrc
from rocdesk.importers.reader_studies.format_detection import ReaderFileFormat, detect_format
from rocdesk.importers.reader_studies.read_table import NumberedLines, ReadTableBuilder
from rocdesk.table import limits
from rocdesk.table.dataset import Dataset
from rocdesk.table.source import ReadOptions, Source

_LINE_PARSERS: dict[ReaderFileFormat, Callable[[NumberedLines, str], ReadTableBuilder | None]] = {
    "imrmc": imrmc.parse_lines,
    "imrmc_table": imrmc.parse_table_lines,
    "lrc": lrc.parse_lines,
}


def read_reader_file(path: Path) -> Dataset | None:
    """Read a reader-study file, or return None if the start of `path` shows another format.

    Higher ratings indicate disease. Duplicate and missing reads are preserved, to be validated as in any long table.
    """
    try:
        file_format = detect_format(path)
    except OSError:
        return None  # `read_file` reports the error
    if file_format is None:
        return None
    try:
        limits.check_file_size(path.stat().st_size)
        builder, used_options = _parse_file(path, file_format)
        if builder is None:
            return None
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"“{path}” cannot be read: {error.strerror or error}.") from error
    return builder.build_dataset(
        Source(name=path.name, path=str(path.absolute()), sha256=sha256, applied_options=used_options)
    )


def _parse_file(path: Path, file_format: ReaderFileFormat) -> tuple[ReadTableBuilder | None, ReadOptions]:
    if file_format == "jafroc":
        return jafroc.read_workbook(path), ReadOptions()
    encoding = detect_encoding(path)
    with open_text_file(path, encoding) as file:
        lines = enumerate((line.removeprefix("\ufeff").strip() for line in file), 1)
        return _LINE_PARSERS[file_format](lines, path.name), ReadOptions(encoding=encoding)
