"""Paths of the bundled files, which are inside the package in a wheel and beside it in a checkout."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def get_resource_path(name: str) -> Path:
    return _find_bundled_directory("resources") / name


def get_manual_directory() -> Path:
    return _find_bundled_directory("docs")


def _find_bundled_directory(name: str) -> Path:
    packaged_directory = _PACKAGE_DIRECTORY / name
    return packaged_directory if packaged_directory.is_dir() else _PACKAGE_DIRECTORY.parent / name
