"""Builds the .deb package and the .tar.gz archive."""

import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from bootstrap import install_qt_dependencies

from installers.common import (
    DIST_DIRECTORY,
    ICON_PATH,
    PACKAGING_DIRECTORY,
    SUMMARY,
    VERSION,
    create_build_directory,
    remove_paths,
    require_programs,
    run_command,
)
from installers.frozen import freeze_application, get_python_licence
from installers.licences import write_licences

# These must match the user's graphics drivers and font configuration, so they are loaded from the user's system.
_UNBUNDLED_LIBRARIES = (
    "libstdc++.so.6",
    "libgcc_s.so.1",
    "libfontconfig.so.1",
    "libfreetype.so.6",
    "libglib-2.0.so.0",
    "libgthread-2.0.so.0",
)
_CONTROL_TEMPLATE = """\
Package: rocdesk
Version: {version}
Architecture: {architecture}
Maintainer: The ROCDesk project
Installed-Size: {kilobytes}
Depends: libc6 (>= {libc_version}), libstdc++6, libgl1, libegl1, libfontconfig1, libglib2.0-0, libxcb1
Section: science
Priority: optional
Description: {summary}
 From a spreadsheet to ROC curves, comparisons, reader studies and a report.
"""


def main() -> None:
    require_programs({"dpkg-deb": "dpkg", "objdump": "binutils"})
    install_qt_dependencies(required=True)
    build_directory = create_build_directory("linux")
    app_directory = freeze_application(build_directory, "rocdesk") / "rocdesk"
    internal_directory = app_directory / "_internal"
    _restore_python_libraries(internal_directory)
    remove_paths(internal_directory / name for name in _UNBUNDLED_LIBRARIES)
    extra_licences = [get_python_licence(), *_find_system_licences(internal_directory)]
    licences_path = write_licences(internal_directory / "rocdesk", sys.path, extra_licences)
    shutil.copy(licences_path, app_directory / "LICENSES.txt")
    _build_archive(app_directory)
    _build_deb(app_directory, build_directory / "deb")


def _restore_python_libraries(library_directory: Path) -> None:
    """Use Python's copy of each library that the system has too, such as libexpat: PyInstaller may bundle the older."""
    for python_library in Path(sysconfig.get_config_var("LIBDIR")).glob("lib*.so*"):
        bundled_library = library_directory / python_library.name
        if bundled_library.exists() and not bundled_library.is_symlink():
            shutil.copyfile(python_library, bundled_library)


def _find_system_licences(library_directory: Path) -> list[tuple[str, Path]]:
    """Return the name and the copyright file of each Debian package with a library in `library_directory`."""
    patterns = [f"*/{path.name}" for path in library_directory.glob("lib*.so*") if not path.is_symlink()]
    dpkg_output = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True, check=False).stdout
    package_names = sorted({line.partition(":")[0] for line in dpkg_output.splitlines()})
    licences = [(name, Path("/usr/share/doc", name, "copyright")) for name in package_names]
    return [(name, path) for name, path in licences if path.exists()]


def _build_archive(app_directory: Path) -> None:
    def reset_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    output_path = DIST_DIRECTORY / f"rocdesk-{VERSION}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(output_path, "w:gz", compresslevel=6) as archive:
        archive.add(app_directory, "rocdesk", filter=reset_owner)


def _build_deb(app_directory: Path, staging_directory: Path) -> None:
    shutil.copytree(app_directory, staging_directory / "opt" / "rocdesk", symlinks=True)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control_text = _CONTROL_TEMPLATE.format(
        version=VERSION,
        architecture=architecture,
        kilobytes=sum(path.lstat().st_size for path in staging_directory.rglob("*")) // 1024,
        libc_version=platform.libc_ver()[1],
        summary=SUMMARY,
    )
    contents_by_path = {
        "DEBIAN/control": control_text.encode(),
        "usr/share/applications/rocdesk.desktop": (PACKAGING_DIRECTORY / "linux" / "rocdesk.desktop").read_bytes(),
        "usr/share/mime/packages/rocdesk.xml": (PACKAGING_DIRECTORY / "linux" / "rocdesk.xml").read_bytes(),
        "usr/share/icons/hicolor/scalable/apps/rocdesk.svg": ICON_PATH.read_bytes(),
        "usr/share/doc/rocdesk/copyright": (app_directory / "LICENSES.txt").read_bytes(),
    }
    for relative_path, content in contents_by_path.items():
        path = staging_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    bin_directory = staging_directory / "usr" / "bin"
    bin_directory.mkdir()
    (bin_directory / "rocdesk").symlink_to("/opt/rocdesk/rocdesk")
    run_command("chmod", "-R", "u=rwX,go=rX", staging_directory)
    output_path = DIST_DIRECTORY / f"rocdesk_{VERSION}_{architecture}.deb"
    run_command("dpkg-deb", "--root-owner-group", "-Zxz", "-z3", "--build", staging_directory, output_path)


if __name__ == "__main__":
    main()
