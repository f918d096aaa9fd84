"""The handler for uncaught exceptions: it writes a recovery copy, and a log entry without cell values."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from types import TracebackType

from rocdesk.core.version import __version__
from rocdesk.gui.controllers.recovery import ensure_private_directory
from rocdesk.gui.main_window import MainWindow


def handle_exception(
    window: MainWindow,
    exception_type: type[BaseException],
    exception: BaseException,
    exception_traceback: TracebackType | None,
) -> None:
    # The message of `exception` may contain a cell value, so only its type and stack frames are logged.
    stack_text = "".join(
        f"  {Path(frame.filename).name}:{frame.lineno} in {frame.name}\n"
        for frame in traceback.extract_tb(exception_traceback)
    )
    log_entry = f"{datetime.now():%Y-%m-%d %H:%M} ROCDesk {__version__} {exception_type.__name__}\n{stack_text}"
    message = "Something went wrong inside ROCDesk. Your work is still here, and you can save it."
    with suppress(OSError):
        log_path = ensure_private_directory("logs") / "errors.log"
        with log_path.open("a", encoding="utf-8") as log_file:
            log_file.write(log_entry)
        message += f" A note for the developers, with none of your data, is in {log_path}."
    window.notices.show_notice("fault", message)
    window.recovery_controller.update_copy()
