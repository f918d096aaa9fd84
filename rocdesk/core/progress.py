"""Progress reporting and cancellation for long computations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressCallback = Callable[[float | None], None]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


class Cancelled(BaseException):
    """Raised by a progress callback to stop the computation. Like KeyboardInterrupt, it passes `except Exception`."""


def checkpoint(progress_fraction: float | None = None) -> None:
    """Report progress between two batches, and give the callback a chance to cancel."""
    if callback := _callback.get():
        callback(progress_fraction)


@contextmanager
def use_progress_callback(callback: ProgressCallback) -> Iterator[None]:
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)
