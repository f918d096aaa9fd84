import importlib
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
import typst


@pytest.fixture
def import_installer(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "packaging")
    return lambda name: importlib.import_module(f"installers.{name}")


def test_notices_name_the_fonts_and_crates_within_typst(import_installer, monkeypatch, tmp_path):
    licences = import_installer("licences")
    # The spdx package is installed only for a build.
    monkeypatch.setattr(licences, "_format_standard_licence", lambda identifier: f"Text of {identifier}")
    (tmp_path / "resources").mkdir()
    text = licences.write_licences(tmp_path, [sysconfig.get_path("platlib")], []).read_text(encoding="utf-8")
    font_section = text.partition("Fonts and data within typst")[2].partition("=" * 78)[0]
    for family in typst.Fonts(include_system_fonts=False).families():
        assert family.replace(" ", "") in font_section.replace(" ", "")
    assert "The Libertinus Project Authors" in font_section
    for expected in ("crates.io/crates/typst-pdf/", "crates.io/crates/calamine/", "Text of OFL-1.1", "Text of MPL-2.0"):
        assert expected in text


@pytest.mark.skipif(os.name == "nt", reason="The Windows installer is built on Linux.")
def test_sign_command_must_succeed_and_change_the_file(import_installer, monkeypatch, tmp_path):
    sign_executable = import_installer("windows")._sign_executable
    path = tmp_path / "my app.exe"
    path.write_text("program")
    monkeypatch.setenv("WINDOWS_SIGN_COMMAND", 'printf " signature" >> "$1"')
    sign_executable(path)
    assert path.read_text() == "program signature"
    monkeypatch.setenv("WINDOWS_SIGN_COMMAND", "true")
    with pytest.raises(SystemExit, match="did not change"):
        sign_executable(path)
    monkeypatch.setenv("WINDOWS_SIGN_COMMAND", "false")
    with pytest.raises(subprocess.CalledProcessError):
        sign_executable(path)
