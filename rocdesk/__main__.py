"""The entry point: the window, or `rocdesk report`."""

import io
import os
import sys
from argparse import ArgumentParser
from pathlib import Path

from rocdesk.core.system_packages import find_missing_libraries, format_missing_libraries
from rocdesk.core.version import __version__

_NO_DISPLAY_MESSAGE = (
    "rocdesk: there is no display to open the window on. Without one, use `rocdesk report FILE ...`; "
    "`rocdesk report --help` lists its options."
)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments[:1] == ["report"]:
        from rocdesk.cli.main import run_report

        try:
            return run_report(arguments[1:])
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:
            # The reader, such as `head`, has closed the pipe; Python must not flush to it again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
    parser = ArgumentParser(
        "rocdesk",
        description="ROC analysis for clinical researchers. Opens the window.",
        epilog="`rocdesk report FILE ...` gives the same results without a window; see `rocdesk report --help`.",
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a data file or a .rocdesk project")
    parser.add_argument("--version", action="version", version=f"ROCDesk {__version__}")
    parser.add_argument(
        "--screenshot", type=Path, metavar="PATH", help="save a picture of the window once it is idle, and quit"
    )
    options = parser.parse_args(arguments)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print(_NO_DISPLAY_MESSAGE, file=sys.stderr)
        return 2
    try:
        from rocdesk.gui.application import run_application
    except ImportError:
        if not (missing_libraries := find_missing_libraries()):
            raise
        print(f"rocdesk: {format_missing_libraries(missing_libraries)}", file=sys.stderr)
        return 2
    return run_application(options.file, options.screenshot)


if __name__ == "__main__":
    sys.exit(main())
