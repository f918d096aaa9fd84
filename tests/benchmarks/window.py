"""Wall-clock time of actions in the main window, with the longest stall of its event loop. Requires Linux."""

import gc
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PySide6.QtCore import QEvent, QPoint, QSettings, QStandardPaths, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from rocdesk.analyses.registry import ANALYSES_BY_NAME
from rocdesk.core.options import RemoveAnalysis, SetOptions, SetSharedOptions
from rocdesk.document.figure import Handle, Span
from rocdesk.gui.application import configure_application
from rocdesk.gui.main_window import MainWindow
from rocdesk.study.edits import SetDesign, SetPredictors
from rocdesk.table.steps.base import AddStep
from rocdesk.table.steps.cells import SetCells
from tests.benchmarks.inputs import build_predictor_names, simulate_table
from tests.support.reader_simulation import simulate_roe_metz

DRAG_FRAME_COUNT = 80
# About an hour of use, at one edit every two seconds.
SESSION_EDIT_COUNT = 1800
BASELINE_STARTUP_SCRIPT = """
import pyqtgraph
application = pyqtgraph.mkQApp()
window = pyqtgraph.PlotWidget()
window.show()
application.processEvents()
"""
ROCDESK_STARTUP_SCRIPT = """
from PySide6.QtWidgets import QApplication
from rocdesk.gui.application import MainWindow, configure_application
application = QApplication()
configure_application(application)
window = MainWindow()
window.show()
application.processEvents()
"""


def read_memory_megabytes(field_name="VmRSS"):
    """Return the resident memory of this process or, with "VmHWM", its peak."""
    return int(Path("/proc/self/status").read_text().partition(f"{field_name}:")[2].split()[0]) / 1024


def reset_peak_memory():
    Path("/proc/self/clear_refs").write_text("5")


def measure_wall_time(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_startup_time(script):
    """Return the minimum of five runs of `script` in a new interpreter, excluding its shutdown."""
    command = [sys.executable, "-c", f"{script}\nimport os\nos._exit(0)"]
    return min(measure_wall_time(partial(subprocess.run, command, check=True)) for _ in range(5))


def find_mark(view, mark_type):
    return next(mark for mark in view.figure.marks if isinstance(mark, mark_type))


class WindowBenchmark:
    def __init__(self):
        self.window = MainWindow()
        self.window.showNormal()
        self.window.resize(1366, 740)
        self.session = self.window.session
        # The longest interval between two ticks of this timer is the longest stall of the event loop.
        self._tick_times = []
        self._tick_timer = QTimer(interval=2)
        self._tick_timer.timeout.connect(lambda: self._tick_times.append(time.perf_counter()))
        self._tick_timer.start()
        QTest.qWaitForWindowExposed(self.window)

    def run_patient_study(self, path, row_count):
        reset_peak_memory()
        initial_megabytes = read_memory_megabytes()
        self._measure_action("Open", self.window.file_controller.open_source, path)
        self._measure_action("First curve", self._select_predictors, 1)
        peak_increase = read_memory_megabytes("VmHWM") - initial_megabytes
        print(f"  Peak memory {peak_increase:.0f} MB more, file {path.stat().st_size / 1e6:.1f} MB")
        self._measure_action("Five tests", self._select_predictors, 5)
        self._measure_interactive_analyses()
        analysis_names = ["fixed_point", "precision", "hull", "binormal", "screening"]
        if row_count <= 10_000:
            analysis_names.append("combined")
        for name in analysis_names:
            self._measure_analysis(name)
            self._remove_optional_analyses()
        for label, roles in (("Groups", {"group": "site"}), ("Clustered", {"patient": "family"})):
            design = self.session.project.spec.design.replace(**roles)
            self._measure_action(label, self.session.apply_edits, SetDesign(design))
            self.session.step_history(-1)
            self._wait_until_idle()
        self._measure_exports(path)
        self._measure_table_actions()
        self.session.path = path.with_suffix(".rocdesk")
        self._measure_action("Save", self.window.file_controller.save_project)
        self._measure_action("Open the project", self.window.file_controller.open_source, self.session.path)

    def run_wide_table(self, path):
        self._measure_action("Open", self.window.file_controller.open_source, path)
        self._measure_action("50 tests", self._select_predictors, 50)
        self._measure_action("2 tests", self._select_predictors, 2)
        self._measure_analysis("screening")
        self._suppress_save_prompt()

    def run_reader_study(self, path):
        self._measure_action("Open, to the results", self.window.file_controller.open_source, path)
        self._measure_analysis("partial")
        self._measure_drag("Drag the range", self.window.plot_panel.main_view, (0.2, 0.1), QPoint(4, 0))
        tab_bar = self.window.plot_panel.tab_bar
        for index in range(1, tab_bar.count()):
            self._measure_action(tab_bar.tabText(index), tab_bar.setCurrentIndex, index)
        tab_bar.setCurrentIndex(0)
        self._measure_action("Fix the readers", partial(self._set_options, "readers", fixed="readers"))
        self._measure_analysis("planning")
        self._suppress_save_prompt()

    def run_long_session(self, path):
        """Print the resident memory during `SESSION_EDIT_COUNT` edits, to detect a leak."""
        self.window.file_controller.open_source(path)
        self._wait_until_idle()
        inference = self.session.project.inference.replace(replicates=100)
        self.session.apply_edits(SetPredictors(build_predictor_names(2)), SetSharedOptions(inference))
        for edit_index in range(SESSION_EDIT_COUNT + 1):
            if edit_index % 10 == 0:
                self._remove_optional_analyses()
            elif edit_index % 3 == 0:
                self._set_options("partial", low=edit_index % 89 / 100)
            elif edit_index % 3 == 1:
                self._set_options("cutoff")
            else:
                self.session.apply_edits(SetSharedOptions(inference.replace(seed=edit_index)))
            self._wait_until_idle()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if edit_index % 600 == 0:
                gc.collect()
                print(f"  After {edit_index:,} changes: {read_memory_megabytes():.0f} MB")
        self._suppress_save_prompt()

    def _measure_interactive_analyses(self):
        main_view = self.window.plot_panel.main_view
        secondary_view = self.window.plot_panel.secondary_view
        self._measure_analysis("partial")
        self._measure_drag("Drag the range", main_view, (find_mark(main_view, Span).high, 0.1), QPoint(4, 0))
        self._remove_optional_analyses()
        self._measure_analysis("cutoff")
        cutoff_line = find_mark(secondary_view, Handle)
        self._measure_drag("Drag the cut-off line", secondary_view, (cutoff_line.x, 0.5), QPoint(1, 0))
        operating_point = find_mark(main_view, Handle)
        self._measure_drag("Drag the operating point", main_view, (operating_point.x, operating_point.y), QPoint(1, -1))
        action_name = "Table of all cut-offs"
        self._measure_action(action_name, self.window.menu_controller.actions_by_name[action_name].trigger)
        self._remove_optional_analyses()

    def _measure_exports(self, path):
        export_project = self.window.export_controller.export_project
        for output_kind, suffix in (("report", ".pdf"), ("report", ".docx"), ("report", ".xlsx"), ("figure", ".png")):
            with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path.with_suffix(suffix)), "")):
                self._measure_action(f"Export {suffix}", export_project, output_kind, [suffix])

    def _measure_table_actions(self):
        (column_key,) = build_predictor_names(1)
        cell_edit = AddStep(SetCells(column=column_key, rows=(3,), text="1"))
        self._measure_action("Edit a cell", self.session.apply_edits, cell_edit)
        self._measure_action("Undo", self.session.step_history, -1)
        header = self.window.data_panel.view.horizontalHeader()
        self._measure_action("Sort", header.setSortIndicator, 1, Qt.SortOrder.AscendingOrder)

    def _measure_analysis(self, analysis_name):
        self._measure_action(f"Add {analysis_name}", self._set_options, analysis_name)

    def _measure_action(self, label, action, *arguments):
        """Print the time from calling `action` with `arguments` until the window is idle, and the longest stall."""
        start_time = time.perf_counter()
        self._tick_times = [start_time]
        action(*arguments)
        self._wait_until_idle()
        end_time = time.perf_counter()
        self._tick_times.append(end_time)
        max_stall = max(later - earlier for earlier, later in itertools.pairwise(self._tick_times))
        print(f"  {label:34}{1000 * (end_time - start_time):9.0f} ms, longest stall {1000 * max_stall:.0f} ms")

    def _measure_drag(self, label, view, start_point, pixel_step):
        """Drag from `start_point`, in data coordinates. A frame is one mouse move with the repaints that it causes."""
        position = view.plot_area.map_to_pixel(*start_point).toPoint()
        frame_times_ms = []
        QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=position)
        for _ in range(DRAG_FRAME_COUNT):
            position += pixel_step
            start_time = time.perf_counter()
            QTest.mouseMove(view.viewport(), position)
            QApplication.processEvents()
            QApplication.processEvents()
            frame_times_ms.append(1000 * (time.perf_counter() - start_time))
        QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=position)
        print(f"  {label:34}{statistics.median(frame_times_ms):9.1f} ms a frame, slowest {max(frame_times_ms):.0f} ms")
        self._wait_until_idle()

    def _select_predictors(self, predictor_count):
        self.session.apply_edits(SetPredictors(build_predictor_names(predictor_count)))

    def _set_options(self, analysis_name, **values):
        options = self.session.project.get_options(analysis_name).replace(**values)
        self.session.apply_edits(SetOptions(analysis_name, options))

    def _remove_optional_analyses(self):
        names = [name for name in self.session.project.analyses if not ANALYSES_BY_NAME[name].is_always_enabled]
        self.session.apply_edits(*map(RemoveAnalysis, names))
        self._wait_until_idle()

    def _suppress_save_prompt(self):
        self.session.mark_saved(self.session.project, None)

    def _wait_until_idle(self):
        """Wait for the session and for every worker except the one that writes recovery files."""
        workers = [worker for worker in self.window.workers if worker is not self.window.recovery_controller.worker]
        QApplication.processEvents()
        while self.session.is_busy or any(worker.requests for worker in workers):
            QApplication.processEvents()
            time.sleep(0.001)
        QApplication.processEvents()


def iter_scenarios(benchmark, arguments, score_kind):
    """Yield each scenario's name, the function that returns its input table, and the function that runs it."""
    simulate_input = partial(simulate_table, rng=np.random.default_rng(arguments.seed), score_kind=score_kind)
    # This runs first, because memory that was freed after a large file would hide a leak.
    yield "Many changes", partial(simulate_input, 500, 6), benchmark.run_long_session
    for row_count in arguments.rows:
        run_scenario = partial(benchmark.run_patient_study, row_count=row_count)
        yield f"{row_count:,} rows", partial(simulate_input, row_count, 6), run_scenario
    yield "5,000 columns", partial(simulate_input, 200, 5000), benchmark.run_wide_table
    for n_readers, n_cases in ((5, 114), (50, 10_000)):
        reads = simulate_roe_metz(n_readers, n_cases // 2, n_cases // 2, seed=arguments.seed).round_ratings(100)
        yield f"{n_readers} readers, {n_cases:,} cases", reads.to_frame, benchmark.run_reader_study


def run_benchmarks(arguments, score_kind):
    os.environ.pop("QT_QPA_PLATFORM", None)
    baseline_seconds = measure_startup_time(BASELINE_STARTUP_SCRIPT)
    seconds = measure_startup_time(ROCDESK_STARTUP_SCRIPT)
    print(f"Start-up {seconds:.2f} s, {seconds / baseline_seconds:.1f} times a bare PySide6 and pyqtgraph window")
    with tempfile.TemporaryDirectory() as directory:
        QStandardPaths.setTestModeEnabled(True)
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, directory)
        configure_application(QApplication.instance() or QApplication([]))
        benchmark = WindowBenchmark()
        for name, build_table, run_scenario in iter_scenarios(benchmark, arguments, score_kind):
            if arguments.only.lower() not in name.lower():
                continue
            path = Path(directory, f"{name}.csv")
            build_table().to_csv(path, index=False)
            print(f"{name}; pandas.read_csv takes {1000 * measure_wall_time(partial(pd.read_csv, path)):.0f} ms")
            run_scenario(path)
        benchmark.window.shut_down()
        # Otherwise its file watcher reports the deletion of `directory` to workers that have stopped.
        benchmark.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
