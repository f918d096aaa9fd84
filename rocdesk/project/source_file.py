"""The data file that a project names: its stored path, and its protection from being overwritten."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from rocdesk.core.errors import DataError
from rocdesk.table.source import Source

# UNC and device paths with either separator, NT object paths, and the automounter's directory of hosts.
_NETWORK_PATH_PATTERN = re.compile(r"[\\/]{2}|[\\/]\?\?[\\/]|/net/")


def is_network_path(path: str) -> bool:
    """Decide from the text alone: on Windows, any access to a UNC path sends the user's credentials to its host."""
    return any(_NETWORK_PATH_PATTERN.match(text) for text in (path, os.path.normpath(path)))


def get_local_path(source: Source) -> Path | None:
    """Return the data file's path if it may be accessed without a request from the user."""
    return Path(source.path) if source.path and not is_network_path(source.path) else None


def make_path_relative(source: Source, project_path: Path) -> Source:
    """Return `source` with its path relative to the project's directory, or with none if it is outside of it."""
    if source.path is None:
        return source
    data_path = Path(os.path.normpath(source.path))
    directory = Path(os.path.normpath(project_path.absolute())).parent
    if not data_path.is_relative_to(directory):
        return source.replace(path=None)
    return source.replace(path=data_path.relative_to(directory).as_posix())


def make_path_absolute(source: Source, project_path: Path) -> Source:
    # Format 1 stored absolute paths, and on POSIX one from Windows would be taken for a file name.
    if source.path is None or is_network_path(source.path) or PureWindowsPath(source.path).drive:
        return source
    return source.replace(path=str(project_path.absolute().parent / source.path))


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 of the file, or None if `path` is not a readable regular file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def check_not_source(output_path: Path, source: Source, inputs: Sequence[Path] = ()) -> None:
    """Raise a DataError if `output_path` is the data file, even one that was moved, copied, renamed or edited."""
    digest = compute_file_digest(output_path)
    if digest is None:
        return
    local_path = get_local_path(source)
    is_same_file = local_path is not None and local_path.is_file() and output_path.samefile(local_path)
    # A path that a project file stored may be stale. One that is among the `inputs` is certainly the data file.
    is_path_current = local_path is not None and local_path.resolve() in map(Path.resolve, inputs)
    is_same_name = not is_path_current and output_path.name.casefold() == source.name.casefold()
    if is_same_file or is_same_name or digest == source.sha256:
        raise DataError(f"“{output_path}” is the input file, which ROCDesk never overwrites. Choose another name.")
