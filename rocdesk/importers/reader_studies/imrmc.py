"""The FDA's iMRMC formats, whose rows have a reader, a case, a modality and a score. A case's truth is a row too.

The Java program's file has free text, optional counts and "BEGIN DATA:" before the rows. The R package's table has a
header instead.
"""

import csv
import re

from rocdesk.core.errors import DataError
from rocdesk.importers.reader_studies.read_table import NumberedLines, ReadTableBuilder

# A spreadsheet that saves the file pads its short lines with commas.
BEGIN_DATA_LINE = re.compile(r'"?BEGIN DATA\s*:"?[\s,]*', re.IGNORECASE)

_COUNT_LINE = re.compile(r'"?(N[01RM])\s*:\s*(\d{1,12})"?[\s,]*', re.IGNORECASE)
_TRUTH_READER_IDS = ("-1", "truth")
_TABLE_COLUMNS = ("readerid", "caseid", "modalityid", "score")
_TABLE_SEPARATORS = ",;\t "
_SPLIT_DECIMAL = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")


def parse_lines(lines: NumberedLines, file_name: str) -> ReadTableBuilder:
    builder = ReadTableBuilder(file_name, "iMRMC file")
    declared_counts = {}
    for _, line in lines:
        if BEGIN_DATA_LINE.fullmatch(line):
            break
        if match := _COUNT_LINE.fullmatch(line):
            declared_counts[match[1].upper()] = int(match[2])
    else:
        raise builder.build_format_error("it", "has no line “BEGIN DATA:”")
    # (case, score, fifth cell) by line number
    long_rows = {}
    for line_number, line in lines:
        cells = _split_line(builder, line_number, line, ",")
        if not any(cells):
            continue
        if len(cells) < 4 or any(cells[5:]):
            raise _build_row_error(builder, line_number)
        _add_row(builder, line_number, *cells[:4])
        if any(cells[4:]):
            long_rows[line_number] = (cells[1], cells[3], cells[4])
    builder.check_truth()
    _check_counts(builder, declared_counts)
    if long_rows:
        _check_fifth_column(builder, long_rows)
        builder.notes.append("fifth column not used")
    return builder


def find_table_separator(header_line: str) -> str | None:
    """Return the separator of `header_line` if it has the column names of the R package's table."""
    names = header_line.lower().replace('"', "")
    for separator in _TABLE_SEPARATORS:
        if {name.strip() for name in names.split(separator)} >= set(_TABLE_COLUMNS):
            return separator
    return None


def parse_table_lines(lines: NumberedLines, file_name: str) -> ReadTableBuilder | None:
    """Parse the R package's table. Return None if it has no truth rows: it is then an ordinary table."""
    builder = ReadTableBuilder(file_name, "iMRMC table")
    _, header_line = next(lines)
    separator = find_table_separator(header_line)
    if separator is None:
        return None
    names = [name.lower() for name in _split_line(builder, 1, header_line, separator)]
    rows = {number: cells for number, line in lines if any(cells := _split_line(builder, number, line, separator))}
    # R's write.table gives the column of row names no heading.
    if all(len(cells) == len(names) + 1 for cells in rows.values()):
        names.insert(0, "")
    if not set(names) >= set(_TABLE_COLUMNS):
        return None
    indices = [names.index(name) for name in _TABLE_COLUMNS]
    if not any(cell.lower() in _TRUTH_READER_IDS for cells in rows.values() for cell in cells[indices[0] :][:1]):
        return None
    for line_number, cells in rows.items():
        if any(cells[len(names) :]):
            raise builder.build_format_error(f"line {line_number}", "has more values than the header has names")
        reader, case, modality, score_text = (cells[index] if index < len(cells) else "" for index in indices)
        if separator == ";" and "." not in score_text:
            score_text = score_text.replace(",", ".")
        _add_row(builder, line_number, reader, case, modality, score_text)
    if any(name not in ("", *_TABLE_COLUMNS) for name in names):
        builder.notes.append("other columns not used")
    return builder


def _split_line(builder: ReadTableBuilder, line_number: int, line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise builder.build_format_error(f"line {line_number}", "is not a row of values") from error


def _build_row_error(builder: ReadTableBuilder, line_number: int) -> DataError:
    return builder.build_format_error(
        f"line {line_number}", "is not a reader, a case, a modality and a score with commas between them"
    )


def _check_fifth_column(builder: ReadTableBuilder, long_rows: dict[int, tuple[str, str, str]]) -> None:
    """iMRMC ignores a fifth cell. Raise a DataError if it may be the fraction of a score with a decimal comma."""
    ambiguous_lines = [number for number, (_, *cells) in long_rows.items() if _SPLIT_DECIMAL.fullmatch(",".join(cells))]
    if not ambiguous_lines:
        return
    read_lines = {line_number for line_number, *_ in builder.reads}
    is_complete = read_lines <= long_rows.keys()
    repeats_truth = all(text == str(int(builder.truth_by_case[case])) for case, _, text in long_rows.values())
    # A truth has no fraction other than 0.
    is_in_truth_rows = any(long_rows[number][2].strip("0") for number in long_rows.keys() - read_lines)
    if not (is_complete and (repeats_truth or is_in_truth_rows or len(ambiguous_lines) < len(long_rows))):
        raise _build_row_error(builder, ambiguous_lines[0])


def _add_row(
    builder: ReadTableBuilder, line_number: int, reader: str, case: str, modality: str, score_text: str
) -> None:
    location = f"line {line_number}"
    score = builder.parse_number(score_text, location)
    if reader.lower() not in _TRUTH_READER_IDS:
        builder.add_read(line_number, reader, modality, case, score, location)
    elif score in (0, 1):
        builder.set_truth(case, score == 1, location)
    else:
        raise builder.build_format_error(
            location, f"gives case “{case}” the truth “{score_text}”, which is neither 0 nor 1"
        )


def _check_counts(builder: ReadTableBuilder, declared_counts: dict[str, int]) -> None:
    """Compare the data with `declared_counts`, the only evidence of a truncated file or a mistyped reader."""
    diseased_count = sum(builder.truth_by_case.values())
    for key, description, actual_count in (
        ("N0", "non-diseased cases", len(builder.truth_by_case) - diseased_count),
        ("N1", "diseased cases", diseased_count),
        ("NR", "readers", len({reader for _, reader, _, _, _ in builder.reads})),
        ("NM", "modalities", len({modality for _, _, modality, _, _ in builder.reads})),
    ):
        if declared_counts.get(key, actual_count) != actual_count:
            raise builder.build_format_error(
                f"its line “{key}:{declared_counts[key]}”",
                f"gives the number of {description}, but the data have {actual_count:,}. "
                "If the data are complete, correct that line",
            )
