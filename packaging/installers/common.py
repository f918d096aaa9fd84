"""The build steps that all installers share: the package's files and the icon."""

import io
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import typst
from bootstrap import PROJECT_DIRECTORY, install_system_packages
from PIL import Image

_VERSION_PATH = PROJECT_DIRECTORY / "rocdesk" / "core" / "version.py"
VERSION = re.findall(r'__version__ = "(.*)"', _VERSION_PATH.read_text(encoding="utf-8"))[0]
DIST_DIRECTORY = PROJECT_DIRECTORY / "dist"
PACKAGING_DIRECTORY = PROJECT_DIRECTORY / "packaging"
ICON_PATH = PROJECT_DIRECTORY / "resources" / "icons" / "rocdesk.svg"
SUMMARY = "ROC analysis for clinical researchers"
# The parts of the two largest dependencies that ROCDesk imports, directly or indirectly.
QT_MODULES = ("Core", "Gui", "Widgets", "Svg", "OpenGL", "OpenGLWidgets", "Test")
SCIPY_SUBPACKAGES = ("special", "linalg", "_lib", "_external")

_ICON_TYPST_SOURCE = b"""#set page(width: 1024pt, height: 1024pt, margin: 0pt, fill: none)
#image(bytes(sys.inputs.svg), width: 100%)"""


def run_command(*command: object, cwd: Path | None = None) -> None:
    subprocess.run([str(argument) for argument in command], check=True, cwd=cwd)


def require_programs(debian_packages_by_program: dict[str, str]) -> None:
    """Install the package of each program that is not on the PATH, and exit if any is still missing."""
    packages = {package for program, package in debian_packages_by_program.items() if not shutil.which(program)}
    if not packages:
        return
    instructions = install_system_packages(sorted(packages))
    missing_programs = [program for program in debian_packages_by_program if not shutil.which(program)]
    if missing_programs:
        sys.exit(f"This build needs {', '.join(missing_programs)}.\n{instructions}")


def create_build_directory(target: str) -> Path:
    """Return build/`target` as an empty directory, and create dist/."""
    directory = PROJECT_DIRECTORY / "build" / target
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    DIST_DIRECTORY.mkdir(exist_ok=True)
    return directory


def remove_paths(paths: Iterable[Path]) -> None:
    """Remove files, symbolic links and directory trees. `paths` is evaluated first, so it may be a glob."""
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def copy_package(parent_directory: Path) -> Path:
    """Copy the rocdesk package into `parent_directory` with the layout of a wheel, and return its directory."""
    package_directory = parent_directory / "rocdesk"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PROJECT_DIRECTORY / "rocdesk", package_directory, ignore=ignore)
    for name in ("resources", "docs"):
        shutil.copytree(PROJECT_DIRECTORY / name, package_directory / name, ignore=ignore)
    return package_directory


def write_icon(path: Path) -> Path:
    """Write the icon in the format of the suffix of `path` (.png, .ico or .icns), and return `path`."""
    svg_text = ICON_PATH.read_text(encoding="utf-8")
    png_bytes = typst.compile(_ICON_TYPST_SOURCE, format="png", ppi=72, sys_inputs={"svg": svg_text})
    assert isinstance(png_bytes, bytes)
    Image.open(io.BytesIO(png_bytes)).save(path)
    return path
