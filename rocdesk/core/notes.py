"""A remark on the data or on a result."""

from dataclasses import dataclass

from rocdesk.core.arrays import Ints
from rocdesk.core.errors import Fix


@dataclass(frozen=True, eq=False)
class Note:
    """Something that the reader of a result must know. A caution is shown in amber."""

    text: str
    fixes: tuple[Fix, ...] = ()
    is_caution: bool = True
    column: str | None = None
    rows: Ints | None = None
    # Identifiers of patients or cases, which are shown to the user but omitted from reports.
    private_text: str = ""
    # True for a note on the file rather than on the study.
    omit_from_methods: bool = False
