"""Freezes the application and its interpreter with PyInstaller, for the host operating system."""

import pkgutil
import sys
import sysconfig
from pathlib import Path

import PySide6
import scipy

from installers.common import QT_MODULES, SCIPY_SUBPACKAGES, copy_package, remove_paths, run_command

_ENTRY_SCRIPT = "import sys\nfrom rocdesk.__main__ import main\nsys.exit(main())\n"
_UNUSED_MODULES = (
    "tkinter",
    "sqlite3",
    "readline",
    "setuptools",
    "pydoc_data",
    "pyqtgraph.opengl",
    "pyqtgraph.examples",
    "PIL.AvifImagePlugin",
    "PIL.WebPImagePlugin",
)
_UNUSED_QT_PATHS = (
    "translations",
    "plugins/egldeviceintegrations",
    "plugins/generic",
    "plugins/platformthemes/libqgtk3.so",
)


def get_python_licence() -> tuple[str, Path]:
    """Return the name and the licence file of the running interpreter."""
    return f"Python {sys.version.split()[0]}", Path(sysconfig.get_path("stdlib")) / "LICENSE.txt"


def freeze_application(build_directory: Path, name: str, *pyinstaller_options: object) -> Path:
    """Return the directory that contains the frozen application `name`."""
    source_directory = build_directory / "source"
    output_directory = build_directory / "frozen"
    package_directory = copy_package(source_directory)
    script_path = source_directory / "start.py"
    script_path.write_text(_ENTRY_SCRIPT)
    run_command(
        *(sys.executable, "-m", "PyInstaller", script_path, "--name", name),
        *("--log-level", "WARN", "--noconfirm", "--noupx"),
        *("--distpath", output_directory, "--workpath", build_directory / "scratch"),
        *("--specpath", build_directory, "--paths", source_directory),
        *(f"--add-data={package_directory / directory}:rocdesk/{directory}" for directory in ("resources", "docs")),
        *(f"--exclude-module={module}" for module in _list_excluded_modules()),
        *(f"--hidden-import=matplotlib.backends.backend_{backend}" for backend in ("agg", "pdf", "ps", "svg")),
        *("--collect-all=chardet", "--collect-all=docx", "--collect-submodules=pyreadstat"),
        *pyinstaller_options,
    )
    for qt_directory in list(output_directory.glob("**/PySide6/Qt")):
        remove_paths(qt_directory / relative_path for relative_path in _UNUSED_QT_PATHS)
    return output_directory


def _list_excluded_modules() -> list[str]:
    qt_modules = [
        f"PySide6.{module.name}"
        for module in pkgutil.iter_modules(PySide6.__path__)
        if module.name.startswith("Qt") and module.name.removeprefix("Qt") not in QT_MODULES
    ]
    scipy_subpackages = [
        f"scipy.{module.name}"
        for module in pkgutil.iter_modules(scipy.__path__)
        if module.ispkg and module.name not in SCIPY_SUBPACKAGES
    ]
    return [*_UNUSED_MODULES, *qt_modules, *scipy_subpackages]
