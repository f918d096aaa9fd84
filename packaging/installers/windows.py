"""Builds the per-user installer and the portable zip on Linux, from prebuilt Windows binaries.

With WINDOWS_SIGN_COMMAND, the launchers and the installer are signed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

from installers.common import (
    DIST_DIRECTORY,
    PACKAGING_DIRECTORY,
    QT_MODULES,
    SCIPY_SUBPACKAGES,
    SUMMARY,
    VERSION,
    copy_package,
    create_build_directory,
    remove_paths,
    require_programs,
    run_command,
    write_icon,
)
from installers.licences import write_licences

# The latest version that conda-forge has for Windows.
_PYTHON_VERSION = "3.14"
_PYTHON_DLL_STEM = f"python{_PYTHON_VERSION.replace('.', '')}"
_SOURCE_DIRECTORY = PACKAGING_DIRECTORY / "windows"
_TOOLCHAIN_PREFIX = "x86_64-w64-mingw32-"
_UNUSED_FILE_PATTERNS = (
    "Lib/test Lib/idlelib Lib/tkinter Lib/turtledemo Lib/ensurepip Lib/venv Lib/pydoc_data Lib/sqlite3 "
    "DLLs/instrumented DLLs/_tkinter.pyd DLLs/_sqlite3.pyd DLLs/_test*.pyd DLLs/_ctypes_test.pyd DLLs/*.pdb "
    "packages/bin packages/**/tests packages/**/*.pyi packages/**/*.lib packages/**/*.a packages/**/*.h "
    "packages/**/*.pxd "
    "packages/pyqtgraph/examples packages/pyqtgraph/opengl packages/matplotlib/mpl-data/sample_data "
    "packages/PIL/_avif* packages/PIL/_webp* packages/PIL/_imagingtk*"
).split()
_REQUIRED_QT_FILE_PATTERN = re.compile(
    rf"Qt6?({'|'.join(QT_MODULES)})\.(dll|pyd)|.*\.py|(pyside6\.abi3|msvcp140.*|vcruntime140.*)\.dll|plugins|support"
)
_REQUIRED_QT_PLUGINS = (
    "platforms/qwindows.dll",
    "platforms/qoffscreen.dll",
    "iconengines/qsvgicon.dll",
    "imageformats/qsvg.dll",
)


def main() -> None:
    require_programs({"makensis": "nsis", f"{_TOOLCHAIN_PREFIX}gcc": "gcc-mingw-w64-x86-64-win32"})
    if not shutil.which("micromamba"):
        sys.exit("This build needs micromamba, which fetches Python for Windows from conda-forge.")
    build_directory = create_build_directory("windows")
    app_directory = build_directory / "ROCDesk"
    runtime_directory = app_directory / "runtime"
    site_directory = runtime_directory / "packages"
    conda_prefix = build_directory / "python"
    icon_path = write_icon(build_directory / "rocdesk.ico")

    _install_python(conda_prefix, runtime_directory)
    _install_wheels(site_directory)
    package_directory = copy_package(site_directory)
    licences_path = write_licences(package_directory, [str(site_directory)], _find_conda_licences(conda_prefix))
    shutil.copy(licences_path, app_directory / "LICENSES.txt")
    shutil.copy(_SOURCE_DIRECTORY / "user_path.py", runtime_directory)
    _remove_unused_files(runtime_directory)
    _copy_imported_dlls(conda_prefix, runtime_directory)
    _compile_bytecode(build_directory, runtime_directory)
    _build_launchers(build_directory, app_directory)
    archive_stem = DIST_DIRECTORY / f"ROCDesk-{VERSION}-windows-portable"
    shutil.make_archive(str(archive_stem), "zip", build_directory, app_directory.name)
    _build_installer(build_directory, app_directory, icon_path)


def _create_conda_environment(prefix: Path, *arguments: str) -> None:
    run_command(
        *("micromamba", "create", "--yes", "--quiet", "--prefix", prefix),
        *("--override-channels", "--channel", "conda-forge", *arguments),
    )


def _install_python(conda_prefix: Path, runtime_directory: Path) -> None:
    """Install Python for Windows in `conda_prefix`, and copy the interpreter and its standard library."""
    package_specs = (_SOURCE_DIRECTORY / "conda.txt").read_text(encoding="utf-8").split()
    _create_conda_environment(conda_prefix, "--platform", "win-64", "--no-deps", "--no-pyc", *package_specs)
    ignore = shutil.ignore_patterns("site-packages", "__pycache__")
    for directory_name in ("Lib", "DLLs"):
        shutil.copytree(conda_prefix / directory_name, runtime_directory / directory_name, ignore=ignore)
    for file_name in (f"{_PYTHON_DLL_STEM}.dll", "python3.dll", "python.exe"):
        shutil.copy(conda_prefix / file_name, runtime_directory)
    # A ._pth file isolates the interpreter from the packages and the settings of other Python installations.
    (runtime_directory / f"{_PYTHON_DLL_STEM}._pth").write_text("Lib\nDLLs\npackages\n")


def _install_wheels(site_directory: Path) -> None:
    run_command(
        *(sys.executable, "-m", "uv", "pip", "install", "--quiet"),
        *("--requirement", PACKAGING_DIRECTORY / "requirements.txt", "--target", site_directory),
        *("--python-platform", "x86_64-pc-windows-msvc", "--python-version", _PYTHON_VERSION),
        *("--only-binary", ":all:", "--link-mode", "copy"),
    )


def _find_conda_licences(conda_prefix: Path) -> list[tuple[str, Path]]:
    """Return each plain-text licence file of the packages in `conda_prefix`, with its package's name and version."""
    licences = []
    for record_path in sorted((conda_prefix / "conda-meta").glob("*.json")):
        record = json.loads(record_path.read_bytes())
        for path in sorted(Path(record["extracted_package_dir"], "info", "licenses").rglob("*")):
            if path.is_file() and path.suffix.lower() not in (".rtf", ".pdf"):
                licences.append((f"{record['name']} {record['version']}", path))
    return licences


def _remove_unused_files(runtime_directory: Path) -> None:
    remove_paths(path for pattern in _UNUSED_FILE_PATTERNS for path in runtime_directory.glob(pattern))
    scipy_directory = runtime_directory / "packages" / "scipy"
    remove_paths(path for path in scipy_directory.iterdir() if path.is_dir() and path.name not in SCIPY_SUBPACKAGES)
    qt_directory = runtime_directory / "packages" / "PySide6"
    remove_paths(path for path in qt_directory.iterdir() if not _REQUIRED_QT_FILE_PATTERN.fullmatch(path.name))
    plugin_directory = qt_directory / "plugins"
    required_plugins = {plugin_directory / relative_path for relative_path in _REQUIRED_QT_PLUGINS}
    remove_paths(path for path in plugin_directory.glob("*/*") if path not in required_plugins)


def _copy_imported_dlls(conda_prefix: Path, runtime_directory: Path) -> None:
    """Copy the DLLs that the binaries import, transitively. Exit if one is in neither `conda_prefix` nor Windows 10."""
    conda_dlls = [*conda_prefix.glob("*.dll"), *conda_prefix.glob("Library/bin/*.dll")]
    conda_dlls_by_name = {path.name.lower(): path for path in conda_dlls}
    system_dll_names = set((_SOURCE_DIRECTORY / "system-libraries.txt").read_text(encoding="utf-8").split())
    pending_binaries = [path for path in runtime_directory.rglob("*") if path.suffix in (".dll", ".pyd", ".exe")]
    visited_names = {path.name.lower() for path in pending_binaries}
    missing_dlls = []
    while pending_binaries:
        binary_path = pending_binaries.pop()
        for name in _read_imported_dll_names(binary_path):
            if name in visited_names or name in system_dll_names or name.startswith("api-ms-win-"):
                continue
            visited_names.add(name)
            if name in conda_dlls_by_name:
                pending_binaries.append(Path(shutil.copy(conda_dlls_by_name[name], runtime_directory)))
            else:
                missing_dlls.append(f"{name} (imported by {binary_path.name})")
    if missing_dlls:
        sys.exit(f"These DLLs are missing from the app: {', '.join(missing_dlls)}.")


def _read_imported_dll_names(binary_path: Path) -> list[str]:
    headers = subprocess.check_output([f"{_TOOLCHAIN_PREFIX}objdump", "-p", binary_path], text=True, errors="replace")
    return [name.lower() for name in re.findall(r"DLL Name: (\S+)", headers)]


def _compile_bytecode(build_directory: Path, runtime_directory: Path) -> None:
    """Compile the bytecode, without which the first start takes several times as long."""
    compiler_prefix = build_directory / "compiler"
    _create_conda_environment(compiler_prefix, f"python={_PYTHON_VERSION}")
    # The installer changes modification times, which would invalidate timestamp-based bytecode.
    options = ("-q", "-j", "0", "--invalidation-mode", "unchecked-hash", "-s", runtime_directory)
    run_command(compiler_prefix / "bin" / "python", "-W", "ignore", "-m", "compileall", *options, runtime_directory)


def _build_launchers(build_directory: Path, app_directory: Path) -> None:
    version_numbers = ",".join([*VERSION.split("."), "0"])
    resource_template = (_SOURCE_DIRECTORY / "launcher.rc").read_text(encoding="utf-8")
    resource_script = resource_template.format(version=VERSION, numbers=version_numbers, summary=SUMMARY)
    (build_directory / "launcher.rc").write_text(resource_script, encoding="utf-8")
    windres_command = (f"{_TOOLCHAIN_PREFIX}windres", "--include-dir", _SOURCE_DIRECTORY, "launcher.rc", "launcher.o")
    run_command(*windres_command, cwd=build_directory)
    # File names are case-insensitive on Windows, so the console launcher needs its own directory.
    (app_directory / "bin").mkdir()
    flags_by_launcher = {app_directory / "ROCDesk.exe": "-mwindows", app_directory / "bin" / "rocdesk.exe": "-DCONSOLE"}
    for launcher_path, subsystem_flag in flags_by_launcher.items():
        run_command(
            *(f"{_TOOLCHAIN_PREFIX}gcc", "-O2", "-s", "-municode", "-Wl,--stack,4194304"),
            *(f'-DPYTHON=L"{_PYTHON_DLL_STEM}.dll"', subsystem_flag),
            *(_SOURCE_DIRECTORY / "launcher.c", build_directory / "launcher.o", "-o", launcher_path),
        )
        _sign_executable(launcher_path)


def _build_installer(build_directory: Path, app_directory: Path, icon_path: Path) -> None:
    # The uninstaller deletes only the installed paths, children first, so that it keeps any other file.
    installed_paths = sorted(app_directory.rglob("*"), reverse=True)
    removal_commands = []
    for path in installed_paths:
        instruction = "RMDir" if path.is_dir() else "Delete"
        windows_path = PureWindowsPath("$INSTDIR", path.relative_to(app_directory))
        removal_commands.append(f'{instruction} "{windows_path}"')
    removal_script_path = build_directory / "remove.nsh"
    removal_script_path.write_text("\n".join(removal_commands), encoding="utf-8-sig")
    output_path = DIST_DIRECTORY / f"ROCDesk-{VERSION}-windows-setup.exe"
    definitions = {
        "VERSION": VERSION,
        "APP": app_directory,
        "ICON": icon_path,
        "TARGET": output_path,
        "REMOVE": removal_script_path,
        "KILOBYTES": sum(path.stat().st_size for path in installed_paths) // 1024,
    }
    definition_flags = [f"-D{name}={value}" for name, value in definitions.items()]
    run_command("makensis", "-V2", *definition_flags, _SOURCE_DIRECTORY / "installer.nsi")
    _sign_executable(output_path)


def _sign_executable(path: Path) -> None:
    """Run WINDOWS_SIGN_COMMAND, if it is set: a bash command that signs the file "$1" in place.

    Issuers keep the private key in a hardware token or a signing service, and each has its own client.
    """
    sign_command = os.environ.get("WINDOWS_SIGN_COMMAND")
    if not sign_command:
        return
    unsigned_bytes = path.read_bytes()
    run_command("bash", "-e", "-o", "pipefail", "-c", sign_command, "sign", path)
    if path.read_bytes() == unsigned_bytes:
        sys.exit(f'WINDOWS_SIGN_COMMAND did not change {path}. It must sign the file "$1" in place.')


if __name__ == "__main__":
    main()
