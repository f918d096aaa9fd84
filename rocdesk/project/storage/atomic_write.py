"""Atomic writes: each file is either complete or unchanged."""

import errno
import os
import re
import secrets
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rocdesk.core.errors import DataError
from rocdesk.core.progress import checkpoint
from rocdesk.core.text import format_quoted_list

FileWriter = Callable[[BinaryIO], object]

_TEMPORARY_NAME_PATTERN = re.compile(r"\.rocdesk-([0-9a-f]{8}-)?[0-9a-f]{12}\.tmp")
# A more recent temporary file of another target may belong to a write that is in progress.
_STALE_AGE_SECONDS = 3600


def write_files(
    writers: Mapping[Path, FileWriter],
    *,
    inputs: Iterable[Path] = (),
    private: bool = False,
    permission_sources: Mapping[Path, Sequence[Path]] | None = None,
    before_replace: Callable[[], object] | None = None,
) -> None:
    """Write all files to temporary paths, and then replace the targets. The `inputs` are never overwritten.

    Only its owner can read a `private` file. A path in `permission_sources` is no more readable than any of its
    sources. `before_replace` may raise to leave all targets unchanged.
    """
    existing_inputs = [source for source in inputs if source.exists()]
    temporary_paths: dict[Path, Path] = {}
    try:
        for path in writers:
            _check_target(path, existing_inputs)
        for path, write in writers.items():
            target = path.resolve()
            prefix = f".rocdesk-{zlib.crc32(os.fsencode(target.name)):08x}-"
            _remove_stale_files(target.parent, prefix)
            temporary_path = target.with_name(f"{prefix}{secrets.token_hex(6)}.tmp")
            temporary_paths[path] = temporary_path
            sources = (permission_sources or {}).get(path, ())
            temporary_path.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
            status = temporary_path.stat()
            mode = stat.S_IMODE((target.stat() if target.exists() else status).st_mode)
            mode &= _compute_permission_mask(sources, status.st_gid)
            if mode != stat.S_IMODE(status.st_mode):
                temporary_path.chmod(mode)
            with temporary_path.open("r+b") as file:
                write(file)
                file.flush()
                os.fsync(file.fileno())
        if before_replace:
            before_replace()
        checkpoint()
        _replace_targets(temporary_paths)
    except OSError as error:
        outcome = " No file was written." if len(writers) > 1 else ""
        raise DataError(f"“{path}” was not written: {_describe_error(error)}{outcome}") from error
    finally:
        for temporary_path in temporary_paths.values():
            with suppress(OSError):
                temporary_path.unlink()


def _replace_targets(temporary_paths: Mapping[Path, Path]) -> None:
    """A lock on a target is detected only by replacing it, so the error names the outcome for every path."""
    written_paths = []
    failures = []
    for path, temporary_path in temporary_paths.items():
        try:
            temporary_path.replace(path.resolve())
        except OSError as error:
            failures.append(f"“{path}” was not written: {_describe_error(error)}")
        else:
            written_paths.append(str(path))
    if failures:
        if written_paths:
            failures.append(f"Wrote {format_quoted_list(written_paths, len(written_paths))}.")
        raise DataError(" ".join(failures))


def _remove_stale_files(directory: Path, target_prefix: str) -> None:
    """Remove the temporary files that a crash left: those of this target, and any others that are stale."""
    for path in directory.glob(".rocdesk-*.tmp"):
        with suppress(OSError):
            is_stale = path.name.startswith(target_prefix) or time.time() - path.lstat().st_mtime > _STALE_AGE_SECONDS
            if is_stale and _TEMPORARY_NAME_PATTERN.fullmatch(path.name):
                path.unlink()


def _compute_permission_mask(sources: Sequence[Path], group_id: int) -> int:
    """Return the mode bits that a file of group `group_id` may have without being more readable than `sources`."""
    mask = 0o7777
    for source in filter(Path.exists, sources):
        status = source.stat()
        if not status.st_mode & stat.S_IROTH:
            mask &= ~stat.S_IRWXO
        if not status.st_mode & (stat.S_IRGRP if status.st_gid == group_id else stat.S_IROTH):
            mask &= ~stat.S_IRWXG
    return mask


def _check_target(path: Path, inputs: list[Path]) -> None:
    if not path.exists():
        return
    if any(path.samefile(source) for source in inputs):
        raise DataError(f"“{path}” is the input file, which ROCDesk never overwrites. Choose another name.")
    if not path.is_file():
        raise DataError(f"“{path}” is a folder or a device, not a file. Choose another name.")
    if not os.access(path, os.W_OK):
        raise DataError(f"“{path}” is read-only. Choose another name.")


def _describe_error(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full."
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "its folder does not exist."
    if isinstance(error, PermissionError) or error.errno == errno.EROFS:
        return "the folder is read-only, or the file is open in another program, such as Excel or a PDF viewer."
    return f"{error.strerror or error}."
