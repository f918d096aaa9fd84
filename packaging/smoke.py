"""Smoke test of a packaged application: python packaging/smoke.py [wine] PROGRAM

PROGRAM runs with no Python on the PATH, in a directory whose name has spaces and non-ASCII characters. This script
needs only the standard library.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class ReportCase(NamedTuple):
    file_name: str
    options: list[str]
    # From pROC or MRMCaov.
    expected_auc: float


PROJECT_DIRECTORY = Path(__file__).resolve().parents[1]
REPORT_CASES = (
    ReportCase(
        "20_semicolon_decimal_comma.csv",
        ["--truth", "Befund", "--positive", "auffällig", "--test", "Procalcitonin (µg/l)"],
        0.75462962963,
    ),
    ReportCase(
        "18_title_and_footnotes.xlsx",
        ["--truth", "CTPA result", "--positive", "PE", "--test", "D-dimer (ng/mL)", "--cutoff", "youden", "--binormal"],
        0.891184573003,
    ),
    ReportCase(
        "23_spss_value_labels.sav", ["--truth", "group", "--positive", "Carcinoma", "--test", "afp"], 0.628992628993
    ),
    ReportCase("29_readers_wide.csv", ["--truth", "truth", "--layout", "readers", "--plan"], 0.760802469136),
)
FILE_SIGNATURES = {
    ".pdf": b"%PDF",
    ".docx": b"PK",
    ".xlsx": b"PK",
    ".svg": b"<?xml",
    ".eps": b"%!PS",
    ".png": b"\x89PNG",
    ".tiff": b"II",
}
PROJECT_FILE_NAME = "étude.rocdesk"
RESULTS_FILE_NAME = "résultats.csv"
SCREENSHOT_FILE_NAME = "fenêtre.png"
MIN_OUTPUT_BYTES = 4000
TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class PackagedApplication:
    command: list[str]
    working_directory: Path

    def run_command(self, *arguments: str) -> bool:
        """Run the application and return whether it succeeded. If it failed, copy its output to stderr."""
        process = subprocess.run(
            [*self.command, *arguments],
            cwd=self.working_directory,
            env=self._build_environment(),
            input=b"",
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if process.returncode:
            sys.stderr.buffer.write(process.stdout + process.stderr)
        return process.returncode == 0

    def _build_environment(self) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        # Wine's scripts need the host's PATH, which is not visible to the Windows program.
        uses_wine = len(self.command) > 1
        if not uses_wine:
            environment["PATH"] = str(Path(os.environ.get("SYSTEMROOT", "/none"), "System32"))
        return environment


def check_condition(condition: bool, description: str) -> None:
    """Print the outcome of one check, and exit if `condition` is False."""
    print("ok    " if condition else "FAILED", description, flush=True)
    if not condition:
        sys.exit(1)


def check_report(application: PackagedApplication, case: ReportCase) -> None:
    """Check the AUC of `case`, and save its project."""
    input_name = f"é {case.file_name}"
    shutil.copy(PROJECT_DIRECTORY / "tests" / "inputs" / case.file_name, application.working_directory / input_name)
    arguments = ["report", input_name, *case.options, "--out", RESULTS_FILE_NAME, "--out", PROJECT_FILE_NAME]
    check_condition(application.run_command(*arguments), f"reads {case.file_name}")
    with (application.working_directory / RESULTS_FILE_NAME).open(encoding="utf-8-sig") as results_file:
        auc = next(float(row["estimate"]) for row in csv.DictReader(results_file) if row["quantity"] == "auc")
    check_condition(abs(auc - case.expected_auc) < 1e-9, f"computes the AUC {case.expected_auc}")


def check_outputs(application: PackagedApplication) -> None:
    """Export the saved project in every format, and take a screenshot of its window."""
    report_names = [f"rapport é{suffix}" for suffix in (".pdf", ".docx", ".xlsx")]
    figure_names = [f"figure é{suffix}" for suffix in (".pdf", ".svg", ".eps", ".png", ".tiff")]
    arguments = ["report", PROJECT_FILE_NAME]
    for name in report_names:
        arguments += ["--out", name]
    for name in figure_names:
        arguments += ["--figure", name]
    check_condition(application.run_command(*arguments), "exports a project")
    check_condition(
        application.run_command(PROJECT_FILE_NAME, "--screenshot", SCREENSHOT_FILE_NAME), "opens it in the window"
    )
    for name in (*report_names, *figure_names, SCREENSHOT_FILE_NAME):
        path = application.working_directory / name
        content = path.read_bytes()
        is_valid = len(content) > MIN_OUTPUT_BYTES and content.startswith(FILE_SIGNATURES[path.suffix])
        check_condition(is_valid, f"writes {path.suffix}")


def main(arguments: list[str]) -> None:
    if not arguments:
        sys.exit(__doc__)
    command = [os.path.abspath(shutil.which(program) or program) for program in arguments]  # noqa: PTH100
    with tempfile.TemporaryDirectory(" Études für Zoë") as directory:
        application = PackagedApplication(command, Path(directory))
        for case in REPORT_CASES:
            check_report(application, case)
        check_outputs(application)
        build_directory = PROJECT_DIRECTORY / "build"
        build_directory.mkdir(exist_ok=True)
        shutil.copy(Path(directory, SCREENSHOT_FILE_NAME), build_directory / "smoke.png")


if __name__ == "__main__":
    main(sys.argv[1:])
