"""SPSS, Stata and SAS files, with their value labels and declared missing codes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from rocdesk.core.errors import DataError
from rocdesk.core.progress import checkpoint
from rocdesk.core.text import format_exact_number, normalize_text
from rocdesk.importers.delimited.encoding import normalize_encoding_name
from rocdesk.importers.detection.columns import build_column, deduplicate_names
from rocdesk.importers.detection.decimals import infer_decimal_marks
from rocdesk.importers.detection.table_finder import ParsedTable
from rocdesk.importers.fixes import build_read_option_fix
from rocdesk.importers.grid import RawColumnBuilder, factorize_strings, format_column_letters
from rocdesk.importers.sas_transport import Member, extract_member, find_members, select_member
from rocdesk.importers.statistical_dates import DateFormat, find_date_format
from rocdesk.importers.weights import prepare_weights, read_weight_index
from rocdesk.table import limits
from rocdesk.table.cell_parser import to_string_array
from rocdesk.table.column import CellKind, Column, TextPool
from rocdesk.table.source import ReadOptions

# pyreadstat's declared missing values: each range has the inclusive bounds "lo" and "hi".
_MissingRanges = Sequence[Mapping[str, Any]]

_FORMATS = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS transport", pyreadstat.read_xport),
}
_LEADING_NUMBER = re.compile(r"\s*(?P<sign>[<>≤≥]?)=?\s*(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*")


def read_table(path: Path, options: ReadOptions) -> ParsedTable:
    """Read the rows, numbered from 1 as in these programs: the variable names are not a row."""
    table, numeric_columns = _read_rows(path, options, limits.MAX_ROWS + 1)
    if not _is_spss_file(path):
        return table
    if options.weights == "ignore":
        return replace(table, used_options=table.used_options.replace(weights="ignore"))
    weight_index = read_weight_index(path)
    return table if weight_index is None else prepare_weights(table, numeric_columns[weight_index])


def preview_table(path: Path, options: ReadOptions, max_rows: int) -> tuple[list[list[str]], ReadOptions]:
    """Return the first rows and the options used. Row 0 has the variable names, which are not a row of the file."""
    if options.sheet is None and (names := list_data_sets(path)):
        options = options.replace(sheet=names[0])
    table, _ = _read_rows(path, options, max(1, max_rows - 1))
    rows = [[column.name for column in table.columns]]
    for row in range(len(table.row_numbers)):
        rows.append([column.get_text(row) for column in table.columns])
    if _is_spss_file(path) and (options.weights == "ignore" or read_weight_index(path) is not None):
        return rows, table.used_options.replace(weights=options.weights or "apply")
    return rows, table.used_options


def list_data_sets(path: Path) -> tuple[str, ...]:
    """Return the names of the data sets, if the file has several."""
    members = find_members(path)
    return tuple(member.name for member in members) if len(members) > 1 else ()


def _is_spss_file(path: Path) -> bool:
    return _FORMATS[path.suffix.lower()][0] == "SPSS"


def _read_rows(path: Path, options: ReadOptions, max_rows: int) -> tuple[ParsedTable, list[Column]]:
    """Return the table, and those of its columns that are numeric variables in the file."""
    members = find_members(path)
    selected_member = select_member(path, members, options.sheet) if members else None
    member = selected_member if len(members) > 1 else None
    format_name, _ = _FORMATS[path.suffix.lower()]
    program = format_name.removesuffix(" transport")
    _, metadata = _call_pyreadstat(path, member, options, metadataonly=True)
    limits.check_table_shape(metadata.number_rows or 0, metadata.number_columns)
    data, metadata = _call_pyreadstat(path, member, options, row_limit=max_rows)
    row_count = len(next(iter(data.values()), ()))
    limits.check_table_shape(row_count, len(data))
    if not row_count:
        raise DataError(f"“{path.name}” has no rows of data.")
    catalog = _read_catalog_labels(path, options)
    names = deduplicate_names([name or f"Column {format_column_letters(index)}" for index, name in enumerate(data)])
    columns: list[Column] = []
    numeric_columns = []
    for name, variable in zip(names, list(data), strict=True):
        checkpoint(len(columns) / len(names))
        labels = metadata.variable_value_labels.get(variable) or catalog.get(metadata.variable_to_label.get(variable))
        values = data.pop(variable)
        missing_ranges = metadata.missing_ranges.get(variable, [])
        if metadata.readstat_variable_types[variable] == "string":
            columns.append(_build_string_column(name, values, labels or {}, missing_ranges, options))
        else:
            date_format = find_date_format(program, metadata.original_variable_types[variable])
            column = _build_numeric_column(name, values, labels or {}, missing_ranges, date_format)
            # JSON has no infinity, so an open range ends at the largest float.
            bounds = np.nan_to_num([(item["lo"], item["hi"]) for item in missing_ranges]).tolist()
            column = replace(column, missing_ranges=tuple(map(tuple, bounds)))
            columns.append(_replace_codes_by_labels(column, options) if _has_misordered_codes(column) else column)
            numeric_columns.append(columns[-1])
    notes = [f"{format_name} file"]
    if member:
        notes.append(f"data set “{member.name}”")
    if catalog:
        notes.append("value labels from its catalog")
    used_options = ReadOptions(
        sheet=selected_member.name if selected_member and options.sheet else None,
        decimal=options.decimal,
        encoding=options.encoding and normalize_encoding_name(options.encoding),
    )
    sheet_names = tuple(item.name for item in members) if member else ()
    row_numbers = np.arange(1, row_count + 1)
    table = ParsedTable(tuple(columns), row_numbers, used_options, tuple(notes), sheet_names=sheet_names)
    return table, numeric_columns


def _call_pyreadstat(
    path: Path, member: Member | None, options: ReadOptions, **arguments: Any
) -> tuple[dict[str, list[Any]], Any]:
    arguments["disable_datetime_conversion"] = True
    format_name, reader = _FORMATS[path.suffix.lower()]
    if reader is not pyreadstat.read_xport:
        arguments["user_missing"] = True
    try:
        with extract_member(path, member) if member else path.open("rb") as file:
            data, metadata = reader(file, output_format="dict", encoding=_get_iconv_encoding(options), **arguments)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise DataError(
                f"“{path.name}” has text that is not in the encoding that it was read with.",
                [build_read_option_fix("Choose the encoding…", "encoding", "cp1252", opens_dialog=True)],
            ) from error
        raise DataError(
            f"“{path.name}” is damaged, protected by a password, or not in the {format_name} format."
        ) from error
    return data, metadata


def _get_iconv_encoding(options: ReadOptions) -> str | None:
    return options.encoding and normalize_encoding_name(options.encoding).upper().replace("MAC-ROMAN", "MACINTOSH")


def _read_catalog_labels(path: Path, options: ReadOptions) -> Mapping[str | None, Mapping[Any, str]]:
    """Read SAS value labels, which are in a separate catalog file with the stem of `path` or the stem "formats"."""
    candidate_paths = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    catalog_path = next(filter(Path.is_file, candidate_paths), None)
    if catalog_path is None or path.suffix.lower() != ".sas7bdat":
        return {}
    try:
        encoding = _get_iconv_encoding(options)
        _, metadata = pyreadstat.read_sas7bcat(catalog_path, encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise DataError(
            f"The value labels in “{catalog_path.name}” cannot be read. Move that file away to do without them."
        ) from error
    return dict(metadata.value_labels)


def _is_declared_missing(value: Any, missing_ranges: _MissingRanges) -> bool:
    return any(bounds["lo"] <= value <= bounds["hi"] for bounds in missing_ranges)


def _build_numeric_column(
    name: str,
    values: Sequence[Any],
    labels: Mapping[Any, str],
    missing_ranges: _MissingRanges,
    date_format: DateFormat | None,
) -> Column:
    """Convert a numeric variable, whose `values` may include the letters of the missing values .a to .z."""
    numbers = np.array([value if isinstance(value, int | float) else math.nan for value in values], float)
    text_mask = np.isin(numbers, [value for value in labels if not isinstance(value, str)])
    for bounds in missing_ranges:
        text_mask |= (bounds["lo"] <= numbers) & (numbers <= bounds["hi"])
    text_mask |= np.array([not (value is None or isinstance(value, int | float)) for value in values], bool)
    if date_format:
        text_mask |= ~np.isnan(numbers)
    text_rows = np.flatnonzero(text_mask)
    if not len(text_rows):
        return Column(name, name, numbers)
    code_by_value: dict[Any, int] = {}
    codes = np.full(len(values), -1, np.int32)
    codes[text_rows] = [code_by_value.setdefault(values[row], len(code_by_value)) for row in text_rows.tolist()]
    classifications = [_classify_value(value, missing_ranges, date_format) for value in code_by_value]
    kinds = np.array([kind for kind, _ in classifications], np.int8)
    text_numbers = [
        value if kind == CellKind.LABEL else math.nan for value, kind in zip(code_by_value, kinds, strict=True)
    ]
    value_texts = [text for _, text in classifications]
    strings = _apply_value_labels(value_texts, [labels.get(value, "") for value in code_by_value])
    texts = TextPool(to_string_array(strings), kinds, np.array(text_numbers, float))
    numbers[text_rows] = texts.numbers[codes[text_rows]]
    return Column(name, name, numbers, codes, texts)


def _classify_value(value: Any, missing_ranges: _MissingRanges, date_format: DateFormat | None) -> tuple[CellKind, str]:
    if isinstance(value, str):
        return CellKind.MISSING, f".{value}"
    if _is_declared_missing(value, missing_ranges):
        return CellKind.MISSING, format_exact_number(value)
    if date_format:
        return CellKind.DATE, date_format.format_value(value)
    return CellKind.LABEL, format_exact_number(value)


def _has_misordered_codes(column: Column) -> bool:
    """Return whether the value labels are numbers that their codes would rank wrongly.

    Stata's `encode` and SPSS's AUTORECODE number a text variable alphabetically: "10" before "2", and "n.d." last.
    """
    if column.texts is None:
        return False
    indices = np.flatnonzero(column.texts.kinds == CellKind.LABEL)
    labels = column.texts.strings[indices[np.argsort(column.texts.numbers[indices])]].tolist()
    matches = [match for label in labels if (match := _LEADING_NUMBER.match(label))]
    numerals = [match for match in matches if match.end() == len(match.string)]
    is_alphabetical = labels == sorted(labels)
    if is_alphabetical and len(matches) < len(labels) < 2 * len(numerals):
        return True
    # A label such as "10-19" or "2 mm" is evidence only if nobody chose the order of the codes.
    sort_keys = [
        (float(match["number"].replace(",", ".")), (match["sign"] in (">", "≥")) - (match["sign"] in ("<", "≤")))
        for match in (matches if is_alphabetical else numerals)
    ]
    return any(first > second for first, second in pairwise(sort_keys))


def _replace_codes_by_labels(column: Column, options: ReadOptions) -> Column:
    """Parse the value labels of `column` as the cells of a string variable."""
    assert column.texts is not None
    missing_texts = column.texts.strings[column.texts.kinds == CellKind.MISSING]
    texts = [column.get_text(row) for row in range(len(column.numbers))]
    return _build_string_column(column.name, texts, {}, [{"lo": text, "hi": text} for text in missing_texts], options)


def _apply_value_labels(values: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Return each value's label, with the value appended where two labels are equal after `normalize_text`."""
    texts = [label if label.strip() else value for value, label in zip(values, labels, strict=True)]
    codes, _ = factorize_strings([normalize_text(text) for text in texts])
    duplicate_mask = np.bincount(codes)[codes] > 1
    return deduplicate_names(
        [
            f"{text} ({value})" if is_duplicate and text != value else text
            for text, value, is_duplicate in zip(texts, values, duplicate_mask, strict=True)
        ]
    )


def _build_string_column(
    name: str,
    values: Sequence[str | None],
    labels: Mapping[Any, str],
    missing_ranges: _MissingRanges,
    options: ReadOptions,
) -> Column:
    """Convert a string variable. Numeric text is parsed as in other formats, unless labelled or declared missing."""
    codes, strings = factorize_strings([value or "" for value in values])
    display_texts = to_string_array(_apply_value_labels(list(strings), [labels.get(text, "") for text in strings]))
    missing_mask = np.array([bool(text) and _is_declared_missing(text, missing_ranges) for text in strings], bool)
    display_texts[missing_mask] = [f"{text} (missing)" for text in display_texts[missing_mask]]
    builder = RawColumnBuilder()
    builder.add_texts(0, factorize_strings(display_texts[codes]))
    raw_column = builder.build_column(len(values))
    _, (decision,) = infer_decimal_marks([raw_column], None, options.decimal)
    column = build_column(name, raw_column, decision, has_typed_cells=False)
    if column.texts is not None:
        column.texts.kinds[np.isin(column.texts.strings, display_texts[missing_mask])] = CellKind.MISSING
    return column
