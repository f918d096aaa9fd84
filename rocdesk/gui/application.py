"""Qt start-up: application settings, the main window and the event loop."""

import gc
import os
import signal
import sys
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMessageLogContext, QTimer, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from rocdesk.core.system_packages import find_missing_libraries, format_missing_libraries
from rocdesk.gui import theme
from rocdesk.gui.exception_handler import handle_exception
from rocdesk.gui.main_window import MainWindow
from rocdesk.gui.widgets.focus import install_focus_handlers


def configure_application(application: QApplication) -> None:
    application.setOrganizationName("ROCDesk")
    application.setApplicationName("ROCDesk")
    QApplication.setDesktopFileName("rocdesk")
    theme.install_theme(application)
    install_focus_handlers(application)
    # Garbage collection in a worker thread could delete Qt objects there, so it runs only in the GUI thread.
    gc.disable()
    gc_timer = QTimer(application, interval=1000)
    gc_timer.timeout.connect(_collect_garbage)
    gc_timer.start()
    # The GUI thread reacquires the GIL from a worker for every cell and curve that it paints.
    sys.setswitchinterval(0.0005)


class Application(QApplication):
    # macOS passes the file to open as an event instead of a command-line argument.
    file_opened = Signal(object)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def run_application(input_path: Path | None, screenshot_path: Path | None = None) -> int:
    """Run the event loop and return the exit code. With `screenshot_path`, save an image of the window and exit."""
    qInstallMessageHandler(_handle_startup_message)
    application = Application(sys.argv[:1])
    qInstallMessageHandler(None)
    configure_application(application)
    window = MainWindow()
    application.file_opened.connect(window.file_controller.open_source)
    sys.excepthook = partial(handle_exception, window)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window.show()
    gc.freeze()
    window.recovery_controller.offer_recovery()
    if input_path:
        window.file_controller.open_source(input_path)
    if screenshot_path:
        poll_timer = QTimer(window, interval=200)
        poll_timer.timeout.connect(partial(_save_screenshot_if_idle, window, screenshot_path))
        poll_timer.start()
    return application.exec()


def _handle_startup_message(message_type: QtMsgType, _context: QMessageLogContext, message: str) -> None:
    """Print Qt's `message`, or the installation command if a missing library left Qt without a platform plugin.

    The libraries are checked only after a failure, because Wayland and the offscreen plugin need few of them.
    """
    if message_type == QtMsgType.QtFatalMsg and (missing_libraries := find_missing_libraries()):
        print(f"rocdesk: {format_missing_libraries(missing_libraries)}", file=sys.stderr, flush=True)
        # Qt aborts when this handler returns, and SystemExit does not propagate through it.
        os._exit(2)
    print(message, file=sys.stderr)


def _save_screenshot_if_idle(window: MainWindow, path: Path) -> None:
    if any(worker.requests for worker in window.workers):
        return
    # Each iteration of the event loop resolves one level of nested layouts.
    for _ in range(10):
        QApplication.sendPostedEvents()
    is_saved = window.grab().save(str(path))
    window.shut_down()
    has_error_notice = bool(window.notices.messages_by_topic.keys() & {"file", "fault"})
    QApplication.exit(0 if is_saved and not has_error_notice else 1)


def _collect_garbage() -> None:
    exceeds_threshold = [count > threshold for count, threshold in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if exceeds_threshold[0]:
        generation = 2 if exceeds_threshold[2] else int(exceeds_threshold[1])
        gc.collect(generation)
