"""The data sets of a SAS transport file. pyreadstat would read a second one as further rows of the first."""

import io
import mmap
import re
from dataclasses import dataclass
from pathlib import Path

from rocdesk.core.errors import DataError
from rocdesk.core.text import format_quoted_list, normalize_text
from rocdesk.importers.detection.columns import deduplicate_names
from rocdesk.importers.fixes import build_read_option_fix

_RECORD_SIZE = 80
_LIBRARY_HEADER_SIZE = 3 * _RECORD_SIZE
_MAX_FIXES = 8
# The name is in the third record of a data set. It has 8 bytes in version 5, and 32 in version 8.
_MEMBER_HEADER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER  .{132}SAS {5}(.{8})|V8  .{132}SAS {5}(.{32}))", re.DOTALL)


@dataclass(frozen=True)
class Member:
    """A data set, and the offsets of its bytes in the file."""

    name: str
    start: int
    stop: int


def find_members(path: Path) -> list[Member]:
    """Return the data sets of `path`; none if it is not a transport file."""
    if path.suffix.lower() != ".xpt":
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        names_by_offset = {
            match.start(): (match[1] or match[2]).decode("latin-1").strip(" \0")
            for match in _MEMBER_HEADER.finditer(content)
            if match.start() % _RECORD_SIZE == 0
        }
        stops = [*names_by_offset, len(content)][1:]
    names = deduplicate_names(list(names_by_offset.values()))
    return [Member(*fields) for fields in zip(names, names_by_offset, stops, strict=True)]


def select_member(path: Path, members: list[Member], requested_name: str | None) -> Member:
    """Return the member called `requested_name`, which only a file with one member may omit."""
    if requested_name is None and len(members) == 1:
        return members[0]
    for member in members:
        if requested_name is not None and normalize_text(member.name) == normalize_text(requested_name):
            return member
    names = [member.name for member in members]
    problem = "has several data sets" if requested_name is None else f"has no data set “{requested_name}”, only"
    fixes = [build_read_option_fix(f"Read “{name}”", "sheet", name) for name in names[:_MAX_FIXES]]
    if len(names) > _MAX_FIXES:
        fixes.append(build_read_option_fix("Choose another…", "sheet", names[_MAX_FIXES], opens_dialog=True))
    raise DataError(f"“{path.name}” {problem}: {format_quoted_list(names, 20)}. Which one has the data?", fixes)


def extract_member(path: Path, member: Member) -> io.BytesIO:
    """Return a transport file that holds only `member`."""
    with path.open("rb") as file:
        library_header = file.read(_LIBRARY_HEADER_SIZE)
        file.seek(member.start)
        content = file.read(member.stop - member.start)
    # Files that were concatenated repeat the library header, which would be read as rows.
    if content[-_LIBRARY_HEADER_SIZE:].startswith(b"HEADER RECORD*******LIB"):
        content = content[:-_LIBRARY_HEADER_SIZE]
    return io.BytesIO(library_header + content)
