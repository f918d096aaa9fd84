"""Fixes for import errors that a read option resolves."""

from rocdesk.core.errors import Fix
from rocdesk.table.source import ReadOptions, SetReadOptions


def build_read_option_fix(label: str, option_name: str, value: str | int, *, opens_dialog: bool = False) -> Fix:
    """Return a fix that sets the field `option_name` of `ReadOptions`."""
    return Fix(label, SetReadOptions(ReadOptions().replace(**{option_name: value})), opens_dialog)
