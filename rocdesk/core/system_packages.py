"""The system libraries that Qt needs on Linux, and the commands that install them.

packaging/bootstrap.py loads this file before any dependency is installed, so it imports only the standard library.
"""

import ctypes
import shlex
import shutil
import sys
from typing import NamedTuple


class SystemPackage(NamedTuple):
    debian_name: str
    fedora_name: str


# The shared libraries that Qt loads on Linux.
_QT_PACKAGES_BY_LIBRARY = {
    "libEGL.so.1": SystemPackage("libegl1", "libglvnd-egl"),
    "libGL.so.1": SystemPackage("libgl1", "libglvnd-glx"),
    "libglib-2.0.so.0": SystemPackage("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": SystemPackage("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": SystemPackage("libfontconfig1", "fontconfig"),
    "libX11-xcb.so.1": SystemPackage("libx11-xcb1", "libX11-xcb"),
    "libxkbcommon-x11.so.0": SystemPackage("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": SystemPackage("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": SystemPackage("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": SystemPackage("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": SystemPackage("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": SystemPackage("libxcb-randr0", "libxcb"),
    "libxcb-render-util.so.0": SystemPackage("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": SystemPackage("libxcb-shape0", "libxcb"),
    "libxcb-xkb.so.1": SystemPackage("libxcb-xkb1", "libxcb"),
}
# A system without Qt's libraries usually has no font for Chinese, Japanese and Korean either.
_CJK_FONT_PACKAGE = SystemPackage("fonts-wqy-microhei", "google-noto-sans-cjk-fonts")


def find_missing_libraries() -> list[str]:
    """Return the names of Qt's system libraries that cannot be loaded. Only Linux has such libraries."""
    missing_libraries = []
    for library in _QT_PACKAGES_BY_LIBRARY if sys.platform == "linux" else ():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing_libraries.append(library)
    return missing_libraries


def get_package_names(libraries: list[str]) -> list[str]:
    """Return this distribution's names for the packages that provide `libraries` and the CJK font."""
    packages = [_CJK_FONT_PACKAGE, *(_QT_PACKAGES_BY_LIBRARY[library] for library in libraries)]
    has_apt = shutil.which("apt-get") is not None
    return sorted({package.debian_name if has_apt else package.fedora_name for package in packages})


def build_install_commands(package_names: list[str]) -> list[list[str]]:
    """Return the commands that root runs to install `package_names`; none on a system without apt or dnf."""
    if shutil.which("apt-get"):
        return [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", *package_names]]
    if shutil.which("dnf"):
        return [["dnf", "install", "-y", *package_names]]
    return []


def format_install_instructions(package_names: list[str]) -> str:
    commands = build_install_commands(package_names)
    if not commands:
        return "Install them with your system's package manager."
    return "Install them with:\n\n  " + " && ".join(shlex.join(["sudo", *command]) for command in commands)


def format_missing_libraries(libraries: list[str]) -> str:
    instructions = format_install_instructions(get_package_names(libraries))
    return f"The window needs system libraries that are missing: {', '.join(libraries)}.\n{instructions}\n"
