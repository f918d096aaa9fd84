"""A private copy of unsaved work. The data are written once, and after that only the settings."""

from functools import partial
from pathlib import Path

from rocdesk.project.project import Project
from rocdesk.project.storage.archive import read_project, write_project
from rocdesk.project.storage.atomic_write import write_files
from rocdesk.project.storage.format2 import serialize_settings
from rocdesk.table.dataset import Dataset


class RecoveryCopy:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._project_path = directory / "work.rocdesk"
        self._settings_path = directory / "settings.json"
        self._written_dataset: Dataset | None = None

    @property
    def exists(self) -> bool:
        return self._project_path.is_file()

    def write(self, project: Project) -> None:
        if project.original_dataset is self._written_dataset:
            write_files({self._settings_path: lambda file: file.write(serialize_settings(project))}, private=True)
            return
        # The settings of the previous data must never be applied to the new data, even after a crash at this point.
        self._settings_path.unlink(missing_ok=True)
        self._written_dataset = None
        write_files({self._project_path: partial(write_project, project, path=None)}, private=True)
        self._written_dataset = project.original_dataset

    def read(self) -> Project:
        settings_json = self._settings_path.read_bytes() if self._settings_path.exists() else None
        return read_project(self._project_path, settings_json)

    def remove(self) -> None:
        self._written_dataset = None
        for path in (self._project_path, self._settings_path):
            path.unlink(missing_ok=True)
