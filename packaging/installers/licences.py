"""Generates the third-party notices from the metadata of the packages that an installer contains."""

import io
import json
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from bootstrap import PROJECT_DIRECTORY
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

from installers.common import PACKAGING_DIRECTORY

_QT_NOTICE = """Qt and Qt for Python (PySide6, Shiboken6)

Copyright (C) The Qt Company Ltd. and other contributors. Used unchanged under the GNU Lesser General Public License,
version 3, which follows with the GNU General Public License that it refers to. The libraries are separate files in the
folders PySide6 and shiboken6, and you may replace them with your own builds. The source code of version {} is at
https://download.qt.io/official_releases/ under qt and QtForPython, with the notices of the components within Qt."""
_QT_LICENCE_IDENTIFIERS = ("LGPL-3.0", "GPL-3.0")
_TYPST_ASSETS_NOTICE = """Fonts and data within typst

The fonts' own notices follow. The notices of all of typst's assets are at
https://github.com/typst/typst-assets/blob/main/NOTICE."""
# The fonts' notices name these licences in prose. The GUST Font License is LPPL-1.3c with a non-binding request.
_FONT_LICENCE_IDENTIFIERS = ("OFL-1.1", "LPPL-1.3c", "GPL-3.0")
# An OpenType header: the version, the table count, three search fields, and the tag of the first table.
_FONT_HEADER = re.compile(rb"(OTTO|\x00\x01\x00\x00)\x00[\x05-\x20].{6}(BASE|CFF |DSIG|FFTM|G[A-Z]{3}|OS/2)", re.DOTALL)
_FONT_FAMILY_NAME_ID = 1
# The copyright, the licence and the licence's URL.
_FONT_NOTICE_NAME_IDS = (0, 13, 14)


def write_licences(package_directory: Path, search_path: list[str], extra_licences: Iterable[tuple[str, Path]]) -> Path:
    """Write resources/third-party.txt in `package_directory`, and return its path.

    It has the licences of the pinned packages that are installed in `search_path`, followed by `extra_licences`, each
    a component's name and its licence file.
    """
    sections = [
        f"ROCDesk\n\n{(PROJECT_DIRECTORY / 'LICENSE').read_text(encoding='utf-8')}",
        _QT_NOTICE.format(metadata.version("pyside6-essentials")),
    ]
    sections += map(_format_standard_licence, _QT_LICENCE_IDENTIFIERS)
    licence_identifiers = set(_FONT_LICENCE_IDENTIFIERS)
    requirements_text = (PACKAGING_DIRECTORY / "requirements.txt").read_text(encoding="utf-8")
    for name in re.findall(r"^([\w.-]+)==", requirements_text, re.MULTILINE):
        for distribution in metadata.distributions(name=name, path=search_path):
            sections.append(_format_licence(distribution))
            if expressions_by_crate := _list_crates(distribution):
                lines = [f"{crate}: {expression}" for crate, expression in expressions_by_crate.items()]
                sections.append("\n".join([f"Rust crates within {name}\n", *lines]))
                licence_identifiers.update(re.findall(r"[\w.-]+", " ".join(expressions_by_crate.values())))
            if name == "typst":
                sections.append(_format_font_notices(distribution))
    licence_identifiers -= {"AND", "OR", "WITH", *_QT_LICENCE_IDENTIFIERS}
    sections += map(_format_standard_licence, sorted(licence_identifiers))
    for name, licence_path in extra_licences:
        sections.append(f"{name}\n\n{licence_path.read_text(encoding='utf-8', errors='replace')}")
    output_path = package_directory / "resources" / "third-party.txt"
    output_path.write_text(f"\n\n{'=' * 78}\n\n".join(sections), encoding="utf-8")
    return output_path


def _format_licence(distribution: metadata.Distribution) -> str:
    """Return the name, the version and the distinct licence files or, if there are none, the licence metadata."""
    texts = [file.read_binary().decode(errors="replace") for file in distribution.files or () if _is_licence_file(file)]
    if not texts:
        texts = [distribution.metadata.get("License-Expression") or distribution.metadata.get("License", "")]
    return "\n\n".join([f"{distribution.name} {distribution.version}", *dict.fromkeys(texts)])


def _is_licence_file(file: metadata.PackagePath) -> bool:
    has_licence_name = re.match(r"(?i)licen[cs]e|copying|notice", file.name) is not None
    return has_licence_name and file.suffix not in (".py", ".pyc") and Path(str(file.locate())).is_file()


def _list_crates(distribution: metadata.Distribution) -> dict[str, str]:
    """Return the description and the SPDX expression of each Rust crate in the SBOMs of `distribution` (PEP 770)."""
    expressions_by_crate = {}
    for file in distribution.files or ():
        if not file.match("*.dist-info/sboms/*.json"):
            continue
        for component in json.loads(file.read_binary()).get("components", ()):
            # The scope "excluded" marks a build dependency, which is not in the binary.
            if not component.get("purl", "").startswith("pkg:cargo/") or component.get("scope") == "excluded":
                continue
            name = component["name"]
            version = component["version"]
            description = f"{name} {version}, https://crates.io/crates/{name}/{version}"
            if author := component.get("author"):
                description += f", by {author}"
            expressions = [item.get("expression") or item["license"]["id"] for item in component.get("licenses", ())]
            expressions_by_crate[description] = " AND ".join(expressions)
    return expressions_by_crate


def _format_font_notices(distribution: metadata.Distribution) -> str:
    """Return the notices in the name tables of the fonts in typst's extension module, which its SBOM omits."""
    (module_file,) = (file for file in distribution.files or () if file.suffix in (".so", ".pyd"))
    module_bytes = module_file.read_binary()
    notices = []
    for match in _FONT_HEADER.finditer(module_bytes):
        name_table = TTFont(io.BytesIO(module_bytes[match.start() :]), lazy=True)["name"]
        texts = map(name_table.getDebugName, (_FONT_FAMILY_NAME_ID, *_FONT_NOTICE_NAME_IDS))
        notices.append("\n".join(filter(None, texts)))
    if not notices:
        raise LookupError(f"No font was found in {module_file}.")
    return "\n\n".join([_TYPST_ASSETS_NOTICE, *dict.fromkeys(notices)])


def _format_standard_licence(identifier: str) -> str:
    """Return the SPDX `identifier` with its URL, and its text if the spdx package has it."""
    path = Path(str(metadata.distribution("spdx").locate_file(f"spdx/data/{identifier}.txt")))
    heading = f"{identifier}, https://spdx.org/licenses/{identifier}.html"
    return f"{heading}\n\n{path.read_text(encoding='utf-8')}" if path.exists() else heading
