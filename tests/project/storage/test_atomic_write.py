import errno
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from rocdesk.core.errors import DataError
from rocdesk.core.progress import Cancelled, use_progress_callback
from rocdesk.project.storage.archive import read_project
from rocdesk.project.storage.atomic_write import write_files
from tests.support.project_files import build_special_values_project, requires_posix, save_project
from tests.support.projects import compute_records


def test_process_killed_while_saving_preserves_the_existing_file(tmp_path):
    project = build_special_values_project()
    path = save_project(project, tmp_path / "p.rocdesk")
    script = """
import sys, time, pathlib
from rocdesk.project.storage.atomic_write import write_files
def write_partially(file):
    file.write(b"half")
    file.flush()
    print("writing", flush=True)
    time.sleep(60)
write_files({pathlib.Path(sys.argv[1]): write_partially})
"""
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"writing"
        process.kill()
    assert compute_records(read_project(path)) == compute_records(project)
    save_project(project, path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("function_name", "error_number", "expected_message"),
    [("fsync", errno.ENOSPC, "disk is full"), ("open", errno.EROFS, "read-only")],
)
def test_full_or_read_only_disk_preserves_the_existing_file(
    tmp_path, monkeypatch, function_name, error_number, expected_message
):
    project = build_special_values_project()
    path = tmp_path / "p.rocdesk"
    path.write_bytes(b"existing")

    def raise_os_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    with monkeypatch.context() as patch, pytest.raises(DataError, match=expected_message):
        patch.setattr(os, function_name, raise_os_error)
        save_project(project, path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"existing")


@requires_posix
def test_read_only_directory_is_reported(tmp_path):
    tmp_path.chmod(0o555)
    # File permissions don't apply to root, so the process drops its privileges first.
    # It may then be unable to read the standard library, so glob, which pathlib imports lazily, is imported before.
    script = """
import glob, os, pathlib
from rocdesk.project.storage.atomic_write import write_files
if os.getuid() == 0:
    os.setuid(65534)
write_files({pathlib.Path("p.rocdesk"): print})
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    tmp_path.chmod(0o755)
    assert "was not written: the folder is read-only" in process.stderr
    assert list(tmp_path.iterdir()) == []


def test_no_file_is_replaced_if_any_write_fails(tmp_path):
    existing_path = tmp_path / "a.csv"
    existing_path.write_bytes(b"existing")
    with pytest.raises(DataError, match="folder does not exist"):
        write_files(dict.fromkeys((existing_path, tmp_path / "none" / "b.csv"), lambda file: file.write(b"new")))
    assert (list(tmp_path.iterdir()), existing_path.read_bytes()) == ([existing_path], b"existing")


def write_new_content(file):
    file.write(b"new")


def test_cancellation_after_the_last_write_preserves_the_existing_file(tmp_path):
    path = tmp_path / "a.pdf"
    path.write_bytes(b"existing")
    with use_progress_callback(Mock(side_effect=Cancelled)), pytest.raises(Cancelled):
        write_files({path: write_new_content})
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"existing")


def test_error_names_the_locked_file_and_the_written_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replace_file = Path.replace

    def replace_unless_locked(source, target):
        if target.name == "b":
            raise PermissionError
        return replace_file(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    with pytest.raises(DataError, match=r"^“b” was not written: .* Wrote “a” and “c”\.$"):
        write_files(dict.fromkeys(map(Path, "abc"), write_new_content))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]


def test_only_stale_temporary_files_of_other_targets_are_removed(tmp_path):
    names = [".rocdesk-0123456789ab.tmp", ".rocdesk-notes.tmp", ".rocdesk-00000000-0123456789ab.tmp"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[:2]:
        os.utime(tmp_path / name, (0, 0))
    write_files({tmp_path / "a": write_new_content})
    assert {path.name for path in tmp_path.iterdir()} == {"a", *names[1:]}
