"""The weight variable that an SPSS file declares (WEIGHT BY), which pyreadstat does not report."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from rocdesk.core.errors import DataError
from rocdesk.core.text import format_exact_number
from rocdesk.importers.detection.table_finder import ParsedTable
from rocdesk.importers.fixes import build_read_option_fix
from rocdesk.table.column import Column
from rocdesk.table.dataset import Dataset
from rocdesk.table.source import INVALID_WEIGHT_REASON, SkippedRows, Source
from rocdesk.table.steps.reshape import ExpandCounts, check_layout_size

_HEADER_SIZE = 176
_LAYOUT_CODE_OFFSET = 64
_WEIGHT_INDEX_OFFSET = 76
_VARIABLE_RECORD_TYPE = 2


def get_weight_step(dataset: Dataset) -> ExpandCounts | None:
    """Return the step that applies the declared weights of `dataset` as it was read: see `prepare_weights`."""
    if dataset.source.applied_options.weights != "apply":
        return None
    return ExpandCounts(column=dataset.columns[-1].key)


def read_weight_index(path: Path) -> int | None:
    """Return the index of the weight variable among the numeric variables of an SPSS file, if it declares one.

    The header counts variable records, of which a string variable has one for each 8 bytes.
    """
    with path.open("rb") as file:
        header = file.read(_HEADER_SIZE)
        byte_order = "<" if header[_LAYOUT_CODE_OFFSET] else ">"
        (record_number,) = struct.unpack_from(f"{byte_order}i", header, _WEIGHT_INDEX_OFFSET)
        if not record_number:
            return None
        numeric_count = 0
        is_numeric = False
        for _ in range(record_number):
            record_type, width, has_label, missing_count = struct.unpack(f"{byte_order}4i16x", file.read(32).ljust(32))
            is_numeric = record_type == _VARIABLE_RECORD_TYPE and width == 0
            if record_type != _VARIABLE_RECORD_TYPE:
                break
            numeric_count += is_numeric
            (label_size,) = struct.unpack(f"{byte_order}I", file.read(4)) if has_label else (0,)
            file.seek((label_size + 3) // 4 * 4 + 8 * abs(missing_count), 1)
    if not is_numeric:
        raise _build_weight_error(f"“{path.name}” declares a weight variable that is not among its numeric variables.")
    return numeric_count - 1


def has_unread_weights(source: Source, path: Path) -> bool:
    """Return whether `path` declares weights that `source` neither applied nor ignored, as in every format 1 file."""
    if source.applied_options.weights:
        return False
    try:
        with path.open("rb") as file:
            is_spss_file = file.read(4) in (b"$FL2", b"$FL3")
        return is_spss_file and read_weight_index(path) is not None
    except DataError:
        # The declared weight variable is invalid.
        return True
    except OSError, IndexError, struct.error:
        return False


def prepare_weights(table: ParsedTable, column: Column) -> ParsedTable:
    """Validate the weights in `column` as counts, and make it the last column, where `get_weight_step` finds it."""
    # SPSS omits a case whose weight is missing or negative.
    is_included = column.numbers >= 0
    counts = column.numbers[is_included]
    row_numbers = table.row_numbers[is_included]
    if len(fractional_rows := np.flatnonzero(counts != np.rint(counts))):
        row = fractional_rows[0]
        raise _build_weight_error(
            f"The file is weighted by “{column.name}”, which has {format_exact_number(counts[row])} in row "
            f"{row_numbers[row]}. ROCDesk can apply only weights that are whole numbers of patients."
        )
    try:
        check_layout_size(counts.sum(), len(table.columns))
    except DataError as error:
        raise _build_weight_error(f"The file is weighted by “{column.name}”. {error.message}") from None
    columns = [other.take_rows(np.flatnonzero(is_included)) for other in table.columns if other is not column]
    skipped_numbers = tuple(table.row_numbers[~is_included].tolist())
    return replace(
        table,
        columns=(*columns, Column(column.key, column.name, counts)),
        row_numbers=row_numbers,
        used_options=table.used_options.replace(weights="apply"),
        notes=(*table.notes, f"weighted by {column.name}"),
        skipped_rows=(SkippedRows(reason=INVALID_WEIGHT_REASON, rows=skipped_numbers),) if skipped_numbers else (),
    )


def _build_weight_error(message: str) -> DataError:
    fix = build_read_option_fix("Ignore the weights", "weights", "ignore")
    return DataError(f"{message} Without the weights, each row counts once.", [fix])
