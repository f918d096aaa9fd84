import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from rocdesk.core.errors import Fix
from rocdesk.export.shell import Shell, describe_shell, quote_arguments, quote_command
from rocdesk.export.text import format_fix_lines

WINDOWS_SHELLS = (Shell.POWERSHELL, Shell.CMD, Shell.BATCH)
FRAGMENTS = [*" '\"`$%^&|<>()!#@,;=:*?~{}[]\\/-.‘’“”é中", "a", "1", "PATH", "%PATH%", "$HOME", "--x"]


def generate_arguments():
    rng = random.Random(1)
    arguments = ["", "1.50", "007", "1kb", "0x10", "1e3", "-1.5", "--test=-x.y", "C:\\my data\\"]
    return arguments + ["".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6))) for _ in range(300)]


@pytest.mark.parametrize(
    ("shell", "program", "script_name", "options"),
    [
        (Shell.POSIX, "sh", "run.sh", []),
        (Shell.POWERSHELL, "pwsh", "run.ps1", ["-NoProfile", "-File"]),
        (Shell.BATCH, "cmd", "run.bat", ["/d", "/q", "/c"]),
    ],
)
def test_real_shell_passes_the_arguments_unchanged(shell, program, script_name, options, tmp_path):
    if not shutil.which(program) or (shell is Shell.POSIX and os.name == "nt"):
        pytest.skip(f"This system has no native {program}.")
    arguments = generate_arguments()
    (tmp_path / "echo.py").write_text("import json, sys\nprint(json.dumps(sys.argv[1:]))")
    command = quote_command([sys.executable, "echo.py", *arguments], shell)
    (tmp_path / script_name).write_text(f"& {command}" if shell is Shell.POWERSHELL else command, encoding="utf-8")
    stdout = subprocess.check_output([program, *options, script_name], cwd=tmp_path)
    assert json.loads(stdout) == arguments


@pytest.mark.parametrize(
    ("word", "expected_powershell", "expected_cmd", "expected_batch"),
    [
        ("x=5", "x=5", "x=5", "x=5"),
        ("age>=65 & it's", '"age>=65 & it\'s"', '"age>=65 & it\'s"', '"age>=65 & it\'s"'),
        ("Ki-67 (%)", '"Ki-67 (%)"', '"Ki-67 (%)"', '"Ki-67 (%%)"'),
        ("%CD%", '"%CD%"', '^"%^CD%^"', '"%%CD%%"'),
        ("it's $5", "'it''s $5'", '"it\'s $5"', '"it\'s $5"'),
        ('a"&b', "'a\"&b'", r'^"a\^"^&b^"', r'^"a\^"^&b^"'),
        ("a b\\", '"a b\\"', r'"a b\\"', r'"a b\\"'),
    ],
)
def test_windows_quoting(word, expected_powershell, expected_cmd, expected_batch):
    quoted_words = [quote_arguments([word], shell) for shell in WINDOWS_SHELLS]
    assert quoted_words == [expected_powershell, expected_cmd, expected_batch]


def test_batch_command_selects_utf8_only_for_non_ascii_text():
    assert quote_command(["rocdesk", "Größe"], Shell.BATCH) == "chcp 65001 >nul\nrocdesk Größe"
    assert quote_command(["rocdesk", "size"], Shell.BATCH) == "rocdesk size"


def test_powershell_version_is_named_where_it_matters():
    assert describe_shell(Shell.POWERSHELL, ["a $b"]) == "PowerShell"
    assert describe_shell(Shell.POWERSHELL, ['a "b"']) == "PowerShell 7.3 or later"


@pytest.mark.parametrize(
    ("value", "expected_lines"),
    [
        ("not done", ['  --missing "not done"    Count as missing']),
        (
            "$5",
            [
                "  --missing '$5'    Count as missing (in PowerShell)",
                '  --missing "$5"    Count as missing (in Command Prompt or a batch file)',
            ],
        ),
    ],
)
def test_fix_lines_name_the_shell_where_the_quoting_differs(value, expected_lines):
    fixes = [Fix("Count as missing", None)]
    assert format_fix_lines(fixes, lambda _: ["--missing", value], WINDOWS_SHELLS) == expected_lines
