"""A background thread for long computations. A cancelled request never delivers its result."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from rocdesk.core.errors import DataError
from rocdesk.core.progress import Cancelled, use_progress_callback

_YIELD_INTERVAL_SECONDS = 0.01
_YIELD_DURATION_SECONDS = 0.0002


@dataclass(eq=False)
class Request:
    title: str
    on_success: Callable[[Any], object]
    on_error: Callable[[DataError], object]
    start_time: float = field(default_factory=time.monotonic)
    progress_fraction: float | None = None
    is_cancelled: bool = False
    _last_yield_time: float = 0

    def report_progress(self, fraction: float | None) -> None:
        """Record the completed `fraction`, if known, and raise `Cancelled` if the request is cancelled."""
        if self.is_cancelled:
            raise Cancelled
        if fraction is not None:
            self.progress_fraction = fraction
        # Short numpy calls release the GIL too briefly for the GUI thread to acquire it, so sleep periodically.
        now = time.monotonic()
        if now - self._last_yield_time > _YIELD_INTERVAL_SECONDS:
            self._last_yield_time = now
            time.sleep(_YIELD_DURATION_SECONDS)


class Worker(QObject):
    """Runs jobs in order on one thread. The `on_success` and `on_error` callbacks run in the GUI thread."""

    busy_changed = Signal()
    _job_finished = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.requests: list[Request] = []
        self._executor = ThreadPoolExecutor(1)
        self._job_finished.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)

    def submit[T](
        self,
        title: str,
        job: Callable[[], T],
        on_success: Callable[[T], object],
        on_error: Callable[[DataError], object],
    ) -> None:
        request = Request(title, on_success, on_error)
        self.requests.append(request)
        self._executor.submit(self._run_job, request, job)
        self.busy_changed.emit()

    def cancel_requests(self) -> None:
        if self.requests:
            for request in self.requests:
                request.is_cancelled = True
            self.requests.clear()
            self.busy_changed.emit()

    def shut_down(self) -> None:
        self.cancel_requests()
        self._executor.shutdown()

    def _run_job(self, request: Request, job: Callable[[], object]) -> None:
        try:
            with use_progress_callback(request.report_progress):
                request.report_progress(None)
                result = job()
        except Cancelled:
            return
        except MemoryError:
            result = DataError("This computer has too little memory for that.")
        except Exception as error:
            result = error
        self._job_finished.emit(request, [result])

    def _deliver_result(self, request: Request, result_holder: list[object]) -> None:
        if request.is_cancelled:
            return
        self.requests.remove(request)
        result = result_holder.pop()
        try:
            if isinstance(result, DataError):
                request.on_error(result)
            elif isinstance(result, Exception):
                request.on_error(DataError(f"{request.title} failed because of a fault in ROCDesk."))
                raise result
            else:
                request.on_success(result)
        finally:
            self.busy_changed.emit()
