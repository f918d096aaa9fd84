"""Builds the .app bundle in a disk image. It is signed if MACOS_IDENTITY names a certificate in the keychain."""

import os
import platform
import plistlib
import sys

from installers.common import (
    DIST_DIRECTORY,
    VERSION,
    create_build_directory,
    remove_paths,
    run_command,
    write_icon,
)
from installers.frozen import freeze_application, get_python_licence
from installers.licences import write_licences

_BUNDLE_IDENTIFIER = "org.rocdesk.ROCDesk"
_PROJECT_TYPE_IDENTIFIER = f"{_BUNDLE_IDENTIFIER}.project"
_INFO_PLIST_ENTRIES = {
    "CFBundleShortVersionString": VERSION,
    "CFBundleVersion": VERSION,
    "LSMinimumSystemVersion": "14.0",
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "ROCDesk project",
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [_PROJECT_TYPE_IDENTIFIER],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": _PROJECT_TYPE_IDENTIFIER,
            "UTTypeDescription": "ROCDesk project",
            "UTTypeConformsTo": ["public.data"],
            "UTTypeTagSpecification": {"public.filename-extension": ["rocdesk"]},
        }
    ],
}


def main() -> None:
    if platform.system() != "Darwin":
        sys.exit("The macOS app can be built only on a Mac. The release workflow does that.")
    build_directory = create_build_directory("macos")
    signing_identity = os.environ.get("MACOS_IDENTITY")
    icon_path = write_icon(build_directory / "rocdesk.icns")
    pyinstaller_options = ["--windowed", "--icon", str(icon_path), "--osx-bundle-identifier", _BUNDLE_IDENTIFIER]
    if signing_identity:
        pyinstaller_options += ["--codesign-identity", signing_identity]
    frozen_directory = freeze_application(build_directory, "ROCDesk", *pyinstaller_options)

    image_directory = build_directory / "image"
    image_directory.mkdir()
    bundle_directory = (frozen_directory / "ROCDesk.app").rename(image_directory / "ROCDesk.app")
    write_licences(bundle_directory / "Contents" / "Resources" / "rocdesk", sys.path, [get_python_licence()])
    remove_paths(path for path in bundle_directory.rglob("*") if path.is_symlink() and not path.exists())
    plist_path = bundle_directory / "Contents" / "Info.plist"
    plist_path.write_bytes(plistlib.dumps(plistlib.loads(plist_path.read_bytes()) | _INFO_PLIST_ENTRIES))

    # Those changes invalidate PyInstaller's signature, and Apple silicon requires at least an ad hoc one ("-").
    if signing_identity:
        codesign_options = ["--options", "runtime", "--timestamp", "--sign", signing_identity]
    else:
        codesign_options = ["--sign", "-"]
    run_command("codesign", "--force", *codesign_options, bundle_directory)

    (image_directory / "Applications").symlink_to("/Applications")
    output_path = DIST_DIRECTORY / f"ROCDesk-{VERSION}-macos-{platform.machine()}.dmg"
    run_command(
        "hdiutil", "create", "-volname", "ROCDesk", "-srcfolder", image_directory, "-format", "ULMO", "-ov", output_path
    )


if __name__ == "__main__":
    main()
