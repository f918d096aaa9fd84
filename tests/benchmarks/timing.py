"""CPU time of a call in Python or in R, as the minimum over several runs, and its formatting."""

import shutil
import subprocess
import tempfile
import time
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np

# `run_benchmark` returns the values to compare. The script prints the minimum time per call, then those values.
R_SCRIPT_TEMPLATE = """
suppressMessages(library({package}))
input <- matrix(readBin("{input_path}", "double", {cell_count}), {row_count})
set.seed(1)
{setup_code}
run_benchmark <- function() {{ {code} }}
time_calls <- function(call_count) {{
  sum(system.time(for (i in 1:call_count) result <<- suppressWarnings(run_benchmark()))[1:2]) / call_count
}}
first_time <- time_calls(1)
min_time <- if (first_time > 1) first_time else min(replicate(3, time_calls(ceiling(0.2 / (first_time + 0.002)))))
cat(sprintf("%.17g", c(min_time, result)))
"""


def measure_cpu_time(function):
    """Return the CPU seconds per call of `function`, and its result."""

    def time_calls(call_count):
        start_time = time.process_time()
        for _ in range(call_count):
            result = function()
        return (time.process_time() - start_time) / call_count, result

    first_seconds, result = time_calls(1)
    call_count = int(0.03 / (first_seconds + 1e-4)) + 1
    repeat_count = 2 if first_seconds > 0.3 else 7
    return min(time_calls(call_count)[0] for _ in range(repeat_count)), result


def measure_peak_megabytes(function):
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 1e6


@cache
def has_r_package(package):
    """Return whether R can load `package`. If it can't, print a notice once."""
    command = ["Rscript", "-e", f"library({package})"]
    if shutil.which("Rscript") and subprocess.run(command, capture_output=True).returncode == 0:
        return True
    print(f"{package} is not installed, so it is skipped.")
    return False


def measure_r_cpu_time(package, columns, setup_code, code):
    """Return the CPU seconds per evaluation of the R `code`, and its result. `columns` become the matrix `input`."""
    row_count = len(columns[0])
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "input")
        np.array(columns, float).tofile(input_path)
        script = R_SCRIPT_TEMPLATE.format(
            package=package,
            input_path=input_path.as_posix(),
            cell_count=row_count * len(columns),
            row_count=row_count,
            setup_code=setup_code,
            code=code,
        )
        script_path = Path(directory, "benchmark.R")
        script_path.write_text(script)
        seconds, *result = map(float, subprocess.check_output(["Rscript", script_path], text=True).split())
    return seconds, result


def format_measurement(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def format_comparison(seconds, seconds_by_peer, target_speedup):
    """Return the Markdown cells of ROCDesk's time, the fastest peer's time, the speed-up and its target."""
    time_text = format_measurement(seconds * 1e3)
    target_text = f"{target_speedup:,}"
    if not seconds_by_peer:
        return f"{time_text} | | | {target_text}"
    fastest_peer = min(seconds_by_peer, key=seconds_by_peer.get)
    peer_seconds = seconds_by_peer[fastest_peer]
    speedup = peer_seconds / seconds
    if speedup < target_speedup:
        target_text += ", **missed**"
    peer_text = f"{fastest_peer} {format_measurement(peer_seconds * 1e3)}"
    return f"{time_text} | {peer_text} | {format_measurement(speedup)} | {target_text}"
