"""Detection of a reader study's columns from their names and values. It leads to questions, never to a decision."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from rocdesk.core.arrays import BoolArray, Ints
from rocdesk.core.text import normalize_text
from rocdesk.study.identity import EntityIndex
from rocdesk.study.spec import ReaderDesign, StudySpec
from rocdesk.table.steps.unpivot import DEFAULT_MODALITY, ReadColumn
from rocdesk.table.variable import Variable
from rocdesk.table.variable_table import VariableTable
from rocdesk.table.vocabulary import (
    is_algorithm_label,
    is_identifier_header,
    is_modality_header,
    is_modality_label,
    is_reader_header,
    is_reader_label,
)

MAX_READERS = 1000
MAX_SCANNED_COLUMNS = 60
_MIN_CASES = 8
_NAME_SEPARATOR = re.compile(r"[\s_.:/,()\[\]-]+|(?<=\d)(?=[^\W\d_])")
_NUMBERED_NAME = re.compile(r"(?P<reader>(?P<stem>\D*?)[\s_.#-]*\d+)(?P<modality>.*)")


def get_unused_keys(variables: VariableTable, spec: StudySpec) -> list[str]:
    """Return the columns that have no role and are not predictors."""
    used_keys = {*spec.role_keys, *spec.predictor_keys}
    return [key for key in variables.names if key not in used_keys]


def detect_wide_columns(
    variables: VariableTable, spec: StudySpec, keys: Sequence[str] = (), *, is_requested: bool = False
) -> tuple[ReadColumn, ...]:
    """Return the reader and modality that the names of the columns `keys`, or of all, suggest.

    With `is_requested`, the user has said that there is a column for each reader, so numbered names suffice.
    """
    role_keys = spec.role_keys
    names = {key: name for key, name in variables.names.items() if key not in role_keys and (not keys or key in keys)}
    columns = _map_by_reader_labels(names) or _map_by_modality_labels(names)
    if is_requested and not columns:
        columns = _map_by_numbers({key: name for key, name in names.items() if not is_algorithm_label(name)})
    if columns:
        modalities = {item.modality for item in columns}
        shared_modality = modalities.pop() if len(modalities) == 1 else ""
        columns += [
            ReadColumn(column=key, reader=name, modality=shared_modality or name)
            for key, name in names.items()
            if is_algorithm_label(name)
        ]
    return tuple(columns)


def infer_case_column(variables: VariableTable, spec: StudySpec, columns: Sequence[ReadColumn]) -> str | None:
    """Return the column that names each row's case in a sheet whose ratings are in `columns`.

    An identifier that repeats within a modality is a patient's, not a case's; the rows are then the cases.
    """
    roles = spec.design.role_columns
    if "case" in roles:
        return roles["case"]
    rating_keys = {item.column for item in columns}
    keys = [key for key in get_unused_keys(variables, spec) if key not in rating_keys]
    candidates = [key for key in keys if is_identifier_header(variables.names[key])]
    if "patient" in roles:
        candidates.insert(0, roles["patient"])
    rows = np.arange(len(variables.row_numbers))
    if "modality" not in roles:
        return next((k for k in candidates if not EntityIndex.from_variable(variables.get(k)).has_repeats(rows)), None)
    # Whatever its name, a column whose values mostly come once in each modality names the cases.
    candidates += [
        key for key in keys[:MAX_SCANNED_COLUMNS] if _count_values(variables.get(key), rows) < 0.6 * len(rows)
    ]
    modality = variables.get(roles["modality"])
    return next((key for key in candidates if has_unique_pairs(variables.get(key), modality, rows)), None)


def detect_long_design(
    variables: VariableTable, spec: StudySpec, rows: Ints, is_positive: BoolArray
) -> ReaderDesign | None:
    """Detect a row for each read: by the headers, or else by cases that repeat evenly and each have one outcome."""
    names = {key: variables.names[key] for key in get_unused_keys(variables, spec)}
    keys = list(names)[:MAX_SCANNED_COLUMNS]
    reader = next((variables.get(key) for key, name in names.items() if is_reader_header(name)), None)
    if reader and (case_key := next((key for key, name in names.items() if is_identifier_header(name)), None)):
        modality_key = next((key for key, name in names.items() if is_modality_header(name)), None)
        has_repeated_cases = _count_values(variables.get(case_key), rows) < len(rows)
        if has_repeated_cases or (modality_key and _is_crossed(reader, variables.get(modality_key), rows)):
            if _count_values(reader, rows) == 1:
                return None
            # A patient's identifier may come first, with the eye or the lesion that was read in another column.
            reading = [reader, variables.get(modality_key)] if modality_key else [reader]
            finer_keys = (key for key in keys if is_evenly_repeated(variables, key, rows, is_positive))
            for key in chain([case_key], finer_keys):
                if _count_combinations(rows, variables.get(key), *reading) == len(rows):
                    return ReaderDesign(reader=reader.key, modality=modality_key, case=key)
            return ReaderDesign(reader=reader.key, modality=modality_key, case=case_key)
    case_key = next((key for key in keys if is_evenly_repeated(variables, key, rows, is_positive)), None)
    if case_key is None:
        return None
    factors = _find_crossed_factors([variables.get(key) for key in keys], variables.get(case_key), rows)
    if not factors:
        return None
    reader, *other_factors = factors
    # Two rows for each case, with no mention of readers, are more often eyes or visits.
    if not other_factors and not is_reader_header(reader.name) and _count_values(reader, rows) < 3:
        return None
    modality_key = next((factor.key for factor in other_factors if _is_crossed(reader, factor, rows)), None)
    return ReaderDesign(reader=reader.key, modality=modality_key, case=case_key)


def is_evenly_repeated(variables: VariableTable, key: str, rows: Ints, is_positive: BoolArray) -> bool:
    """Return whether most values of the column occur in equally many of `rows`, several each, with one outcome."""
    # The first and the last value rule out nearly every column without decoding it.
    is_like_first = variables.find_identical_cells(key, rows[0]).take(rows)
    if not 1 < np.count_nonzero(is_like_first) <= len(rows) // _MIN_CASES:
        return False
    first_outcomes = is_positive.compress(is_like_first)
    if first_outcomes.any() != first_outcomes.all():
        return False
    if np.count_nonzero(variables.find_identical_cells(key, rows[-1])) < 2:
        return False
    codes = variables.get(key).identifier_codes[rows] + 1
    row_counts = np.bincount(codes)
    positive_counts = np.bincount(codes, is_positive)[row_counts > 0]
    row_counts = row_counts[row_counts > 0]
    median_count = np.median(row_counts)
    is_even = median_count > 1 and np.mean(row_counts == median_count) >= 0.7
    has_one_outcome = np.mean((positive_counts == 0) | (positive_counts == row_counts)) > 0.9
    return bool(is_even and has_one_outcome and len(row_counts) >= _MIN_CASES)


def has_unique_pairs(first: Variable, second: Variable, rows: Ints) -> bool:
    return _count_combinations(rows, first, second) == len(rows)


def _find_crossed_factors(candidates: list[Variable], case: Variable, rows: Ints) -> list[Variable]:
    """Return the variables whose values each occur with nearly every case, the likeliest reader column first."""
    case_count = _count_values(case, rows)
    max_level_count = min(MAX_READERS, len(rows) // case_count)
    sort_keys = {}
    for variable in candidates:
        level_count = _count_values(variable, rows)
        if (
            1 < level_count <= max_level_count
            and _count_combinations(rows, variable, case) > 0.9 * level_count * case_count
        ):
            sort_keys[variable] = (not is_reader_header(variable.name), is_modality_header(variable.name), -level_count)
    return sorted(sort_keys, key=sort_keys.__getitem__)


def _count_values(variable: Variable, rows: Ints) -> int:
    return int(np.count_nonzero(np.bincount(variable.identifier_codes[rows] + 1)))


def _count_combinations(rows: Ints, *variables: Variable) -> int:
    combined_codes: Ints = np.zeros(len(rows), np.intp)
    for variable in variables:
        codes = variable.identifier_codes[rows] + 1
        combined_codes = np.unique(combined_codes * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
    return int(combined_codes.max()) + 1


def _is_crossed(first: Variable, second: Variable, rows: Ints) -> bool:
    first_count = _count_values(first, rows)
    second_count = _count_values(second, rows)
    return min(first_count, second_count) > 1 and _count_combinations(rows, first, second) == first_count * second_count


def _split_name(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to read a column's name as (reader, modality), in either order."""
    for separator in _NAME_SEPARATOR.finditer(name):
        first = name[: separator.start()].strip(" _.:/,()[]-")
        second = name[separator.end() :].strip(" _.:/,()[]-")
        if first and second:
            yield first, second
            yield second, first


def _map_by_reader_labels(names: Mapping[str, str]) -> list[ReadColumn]:
    columns = []
    for key, name in names.items():
        splits = [split for split in (*_split_name(name), (name, DEFAULT_MODALITY)) if is_reader_label(split[0])]
        if splits:
            reader, modality = min(splits, key=lambda split: len(split[0]))
            columns.append(ReadColumn(column=key, reader=reader, modality=modality))
    return columns if len({normalize_text(item.reader) for item in columns}) > 1 else []


def _map_by_numbers(names: Mapping[str, str]) -> list[ReadColumn]:
    """Map names such as “Arzt 1” and “Arzt 2 CT”, if exactly one stem occurs with several numbers."""
    columns_by_stem: dict[str, list[ReadColumn]] = {}
    for key, name in names.items():
        if match := _NUMBERED_NAME.fullmatch(name):
            modality = match["modality"].strip(" _.:/,()[]-") or DEFAULT_MODALITY
            column = ReadColumn(column=key, reader=match["reader"], modality=modality)
            columns_by_stem.setdefault(normalize_text(match["stem"]), []).append(column)
    series = [columns for columns in columns_by_stem.values() if len({item.reader for item in columns}) > 1]
    return series[0] if len(series) == 1 else []


def _map_by_modality_labels(names: Mapping[str, str]) -> list[ReadColumn]:
    """Map names such as “Ann CT” and “Bob MRI”, if they make a full grid."""
    columns = []
    for key, name in names.items():
        if splits := [split for split in _split_name(name) if is_modality_label(split[1])]:
            reader, modality = max(splits, key=lambda split: len(split[1]))
            columns.append(ReadColumn(column=key, reader=reader, modality=modality))
    reader_count = len({normalize_text(item.reader) for item in columns})
    modality_count = len({normalize_text(item.modality) for item in columns})
    is_full_grid = min(reader_count, modality_count) > 1 and reader_count * modality_count == len(columns)
    return columns if is_full_grid else []
