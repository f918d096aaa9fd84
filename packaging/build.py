"""Builds an installer into dist/, from pinned dependencies: python packaging/build.py windows|linux|macos

`python packaging/build.py pin` updates the pinned versions. docs/install.md lists each target's requirements.
"""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from bootstrap import PROJECT_DIRECTORY, create_virtual_environment

_TARGETS = ("windows", "linux", "macos")
_PACKAGING_DIRECTORY = PROJECT_DIRECTORY / "packaging"


def _has_shared_libpython() -> bool:
    return any(Path(sysconfig.get_config_var("LIBDIR")).glob(f"libpython{sysconfig.get_python_version()}.so*"))


def _create_build_environment() -> tuple[Path, list[str]]:
    return create_virtual_environment(PROJECT_DIRECTORY / "build" / f"tools-{sysconfig.get_python_version()}")


def _pin_requirements() -> None:
    python_path, pip_command = _create_build_environment()
    subprocess.run([*pip_command, "install", "--quiet", "uv"], check=True)
    compile_command = [str(python_path), "-m", "uv", "pip", "compile", "pyproject.toml"]
    compile_command += "--universal --python-version 3.15 --generate-hashes --no-header --no-annotate --quiet".split()
    options_by_output = {
        "packaging/requirements.txt": [],
        "packaging/build-requirements.txt": ["--extra", "build", "--constraint", "packaging/requirements.txt"],
    }
    for output_path, options in options_by_output.items():
        subprocess.run([*compile_command, *options, "--output-file", output_path], check=True, cwd=PROJECT_DIRECTORY)


def _build_installer(target: str) -> int:
    """Build the installer of `target`, and return the exit code."""
    if target == "linux" and not _has_shared_libpython():
        fallback_python = shutil.which("python3.14")
        if sys.version_info[:2] == (3, 14) or not fallback_python:
            sys.exit(f"PyInstaller needs the shared library libpython, which {sys.executable} does not have.")
        print("This Python has no shared library, which PyInstaller needs, so the app gets Python 3.14.", flush=True)
        return subprocess.call([fallback_python, __file__, target])
    python_path, pip_command = _create_build_environment()
    requirements_path = _PACKAGING_DIRECTORY / "build-requirements.txt"
    subprocess.run(
        [*pip_command, "install", "--quiet", "--disable-pip-version-check", "--requirement", requirements_path],
        check=True,
    )
    return subprocess.call([python_path, "-m", f"installers.{target}"], cwd=_PACKAGING_DIRECTORY)


def main(arguments: list[str]) -> int:
    if arguments == ["pin"]:
        _pin_requirements()
        return 0
    if len(arguments) == 1 and arguments[0] in _TARGETS:
        return _build_installer(arguments[0])
    sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
