"""Detection of a text file's character encoding, and decoding of the file."""

import codecs
import locale
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rocdesk.core.errors import DataError
from rocdesk.importers.fixes import build_read_option_fix
from rocdesk.importers.formats import ENCODINGS

_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# More candidates would misclassify short samples more often. The user must select any other encoding.
_COMMON_CODE_PAGES = ("cp1251", "cp932", "gb18030", "cp949")
# Large, because the first non-ASCII character may be far into the file.
_SAMPLE_BYTES = 2**22


def normalize_encoding_name(name: str) -> str:
    """Return the canonical form of the encoding alias `name`, as used for the keys of `ENCODINGS`."""
    try:
        "".encode(name)  # also rejects non-text codecs, such as "hex"
        return codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError) as error:
        raise _build_encoding_error(f"“{name}” is not a known encoding.", name) from error


def detect_encoding(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    code_pages = (locale.getencoding(),) if sys.platform == "win32" else _COMMON_CODE_PAGES
    candidates = (*_UNICODE_ENCODINGS, "cp1252", *code_pages)
    result = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=candidates, compat_names=False)
    encoding = result["encoding"]
    if encoding is None:
        raise DataError(f"“{path.name}” is a binary file, not a table in a format that ROCDesk reads.")
    return "utf-8" if encoding == "ascii" else normalize_encoding_name(encoding)


@contextmanager
def open_text_file(path: Path, encoding: str, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding, errors=errors) as file:
            yield file
    except UnicodeError as error:
        message = f"“{path.name}” has text that is not in the encoding {ENCODINGS.get(encoding, encoding)}."
        raise _build_encoding_error(message, encoding) from error


def _build_encoding_error(message: str, failed_encoding: str) -> DataError:
    suggested_encoding = "cp1252" if failed_encoding == "utf-8" else "utf-8"
    fix = build_read_option_fix("Choose the encoding…", "encoding", suggested_encoding, opens_dialog=True)
    return DataError(message, [fix])
