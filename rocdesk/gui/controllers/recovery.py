"""Crash recovery: autosaves unsaved changes, and offers to restore the copies left by a crashed process."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from rocdesk.core.errors import DataError
from rocdesk.gui.controllers.files import FileController
from rocdesk.gui.session import Session
from rocdesk.gui.widgets.notices import NoticeArea
from rocdesk.gui.worker import Worker
from rocdesk.project.project import Project
from rocdesk.project.recovery import RecoveryCopy

_AUTOSAVE_DELAY_MS = 1500


def ensure_private_directory(name: str) -> Path:
    """Return the subdirectory `name` of the application's data directory, creating it with owner-only access."""
    directory = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)) / name
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


class _RecoveryDirectory:
    """A recovery directory and its lock file. If `has_lock` is true, no other running window uses the directory."""

    def __init__(self, directory: Path) -> None:
        self.recovery_copy = RecoveryCopy(directory)
        self._lock = QLockFile(str(directory / "lock"))
        self._lock.setStaleLockTime(0)
        # Qt never considers a lock from another host stale. The removal fails while any process holds the lock.
        self.has_lock = self._lock.tryLock(0) or (self._lock.removeStaleLockFile() and self._lock.tryLock(0))

    def release(self) -> None:
        self._lock.unlock()

    def delete(self) -> None:
        self.release()
        shutil.rmtree(self.recovery_copy.directory, ignore_errors=True)


class RecoveryController(QObject):
    def __init__(self, session: Session, file_controller: FileController, notices: NoticeArea) -> None:
        super().__init__(session)
        self._session = session
        self._file_controller = file_controller
        self._notices = notices
        self.worker = Worker(self)
        self._active_directory: _RecoveryDirectory | None = None
        self._orphaned_directories: list[_RecoveryDirectory] = []
        self._autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_DELAY_MS)
        self._autosave_timer.timeout.connect(self.update_copy)
        session.project_changed.connect(self._schedule_update)
        session.save_state_changed.connect(self._schedule_update)

    def offer_recovery(self) -> None:
        """Show a notice for each recovery copy that no running window has locked."""
        with suppress(OSError):
            for path in sorted(ensure_private_directory("recovery").iterdir()):
                directory = _RecoveryDirectory(path)
                if not directory.has_lock:
                    continue
                if not directory.recovery_copy.exists:
                    directory.delete()
                    continue
                self._orphaned_directories.append(directory)
                modified_time = datetime.fromtimestamp(max(file.stat().st_mtime for file in path.glob("[ws]*")))
                message = f"ROCDesk closed on {modified_time:%d %B at %H:%M} with work that was not saved."
                restore_copy = partial(self._file_controller.prompt_to_save, partial(self._restore_copy, directory))
                self._notices.show_notice(
                    path.name, message, [("Restore it", restore_copy), ("Discard it", directory.delete)]
                )

    def update_copy(self) -> None:
        """Write the recovery copy if the session has unsaved changes, and remove it otherwise."""
        self._autosave_timer.stop()
        if not self._session.has_unsaved_changes:
            if self._active_directory:
                self.worker.cancel_requests()
                self._submit_job(self._active_directory.recovery_copy.remove)
            return
        if self._active_directory is None:
            try:
                path = Path(tempfile.mkdtemp(dir=ensure_private_directory("recovery")))
                self._active_directory = _RecoveryDirectory(path)
            except OSError as error:
                self._show_error(DataError(f"{error.strerror}."))
                return
        self._submit_job(partial(self._active_directory.recovery_copy.write, self._session.project))

    def close(self) -> None:
        self._autosave_timer.stop()
        self.worker.shut_down()
        if self._active_directory:
            self._active_directory.delete()
        for directory in self._orphaned_directories:
            directory.release()

    def _schedule_update(self) -> None:
        if not self._session.has_unsaved_changes:
            self.update_copy()
        elif not self._autosave_timer.isActive():
            self._autosave_timer.start()

    def _restore_copy(self, directory: _RecoveryDirectory) -> None:
        def on_success(project: Project) -> None:
            # This window takes over the restored directory, so that a recovery copy exists at all times.
            previous_directory = self._active_directory
            self._active_directory = directory
            if previous_directory:
                self._submit_job(previous_directory.delete)
            self._file_controller.set_project(project, is_saved=False)

        self._file_controller.submit_load(directory.recovery_copy.read, on_success)

    def _submit_job(self, job: Callable[[], object]) -> None:
        self.worker.submit("", job, lambda _: None, self._show_error)

    def _show_error(self, error: DataError) -> None:
        self._notices.show_notice(
            "recovery", f"No recovery copy of your work can be kept, so save often. {error.message}"
        )
