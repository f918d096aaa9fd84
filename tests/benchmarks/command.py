"""Wall-clock time and peak memory of `rocdesk report`, from process start to exit. Requires Linux."""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyreadstat

from tests.benchmarks.inputs import build_predictor_names, simulate_table


class FileFormat(NamedTuple):
    write: Callable
    # Larger tables take too long to write in this format.
    max_row_count: float = np.inf


class ReportCommand(NamedTuple):
    file_name: str
    options: str = ""
    predictor_count: int = 2


# The peak memory that the system reports for a child process is at least its parent's, so the child prints its own.
CHILD_SCRIPT = """
from rocdesk.__main__ import main
exit_code = main()
print(open('/proc/self/status').read())
exit(exit_code)
"""
ANALYSIS_OPTIONS = {
    "Partial AUCs": "--partial specificity=0.8:1",
    "Bands": "--bands",
    "Cut-offs": "--cutoff youden",
    "Sensitivity at a specificity": "--at specificity=0.9",
    "Precision-recall and hull": "--precision-recall --hull",
    "Binormal": "--binormal",
    "Non-inferiority": "--non-inferior-to marker0 --margin 0.05",
    "Groups": "--group site",
    "Clustered": "--patient family",
    "Combined model": "--combine",
    "Calibration and decision curve": "--test risk --calibration --decision",
    "Screening": "--screen",
}
EXPORT_OPTIONS = {
    **{f"Write {suffix}": f"--out out{suffix}" for suffix in (".pdf", ".docx", ".xlsx", ".rocdesk")},
    **{f"Figure {suffix}": f"--figure figure{suffix}" for suffix in (".pdf", ".svg", ".eps", ".png", ".tiff")},
    "Every cut-off": "--points points.csv",
}
FILE_FORMATS = {
    ".csv": FileFormat(lambda frame, path: frame.to_csv(path, index=False)),
    ".xlsx": FileFormat(lambda frame, path: frame.to_excel(path, index=False), max_row_count=10_000),
    ".ods": FileFormat(lambda frame, path: frame.to_excel(path, index=False), max_row_count=500),
    ".sav": FileFormat(pyreadstat.write_sav),
    ".dta": FileFormat(lambda frame, path: frame.to_stata(path, write_index=False)),
    ".xpt": FileFormat(pyreadstat.write_xport),
}


def measure_command(command, directory):
    """Run `command` in `directory`, and return its time and peak memory as a table cell."""
    predictor_options = [f"--test={name}" for name in build_predictor_names(command.predictor_count)]
    arguments = [command.file_name, "--truth", "disease", *predictor_options, "--out", "results.csv"]
    arguments += command.options.split()
    start_time = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", CHILD_SCRIPT, "report", *arguments], cwd=directory, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start_time
    if process.returncode:
        raise RuntimeError(f"{command} exited with code {process.returncode}:\n{process.stderr}")
    peak_kilobytes = int(process.stdout.split("VmHWM:")[1].split()[0])
    return f"{seconds:.1f} s, {peak_kilobytes / 1024:,.0f} MB"


def iter_commands(directory, row_count, rng, score_kind, name_filter):
    """Write the input files to `directory`, and yield each name that contains `name_filter`, with its command."""
    frame = simulate_table(row_count, 6, rng, score_kind)
    frame.to_csv(directory / "data.csv", index=False)
    commands = {
        name: ReportCommand("data.csv", options) for name, options in (ANALYSIS_OPTIONS | EXPORT_OPTIONS).items()
    }
    if row_count <= 10_000:
        simulate_table(row_count, 50, rng, score_kind).to_csv(directory / "many.csv", index=False)
        commands["50 tests"] = ReportCommand("many.csv", predictor_count=50)
    if row_count <= 500:
        simulate_table(row_count, 5000, rng, score_kind).to_csv(directory / "wide.csv", index=False)
        commands["Screening 5,000 columns"] = ReportCommand("wide.csv", "--screen")
    for suffix, file_format in FILE_FORMATS.items():
        name = f"Read {suffix}"
        if row_count <= file_format.max_row_count and name_filter.lower() in name.lower():
            file_format.write(frame, str(directory / f"data{suffix}"))
            yield name, ReportCommand(f"data{suffix}")
    for name, command in commands.items():
        if name_filter.lower() in name.lower():
            yield name, command


def run_benchmarks(arguments, score_kind):
    rng = np.random.default_rng(arguments.seed)
    cells_by_name = defaultdict(dict)
    for row_count in arguments.rows:
        with tempfile.TemporaryDirectory() as directory:
            for name, command in iter_commands(Path(directory), row_count, rng, score_kind, arguments.only):
                cells_by_name[name][row_count] = measure_command(command, directory)
    print("| Two tests |", *(f"{row_count:,} rows |" for row_count in arguments.rows))
    print("|---|" + "--:|" * len(arguments.rows))
    for name, cells in cells_by_name.items():
        print(f"| {name} |", *(f"{cells.get(row_count, '')} |" for row_count in arguments.rows))
