"""The .lrc format of LABMRMC and OR-DBM MRMC.

The header has a title, the first reader's name, the quoted modalities, and for each modality whether large or small
ratings indicate disease. Each reader has a block of non-diseased and a block of diseased cases, both terminated by
"*", with a line per case and a rating per modality. Later readers start with their name, and "#" terminates the file.
"""

import re
from collections.abc import Sequence
from itertools import islice

from rocdesk.core.text import format_count, format_quoted_list
from rocdesk.importers.reader_studies.read_table import NumberedLines, ReadTableBuilder

_MODALITIES_LINE = re.compile(r'(?:"[^"]*"\s*)+')
_DIRECTIONS_LINE = re.compile(r"(?:(?:L|S|LARGE|SMALL)\b\s*)+", re.IGNORECASE)
_RATING_PREFIX = re.compile(r"[+-]?\.?\d")


def has_lrc_header(lines: Sequence[str]) -> bool:
    return len(lines) > 4 and bool(
        _MODALITIES_LINE.fullmatch(lines[2]) and _DIRECTIONS_LINE.fullmatch(lines[3]) and _RATING_PREFIX.match(lines[4])
    )


def parse_lines(lines: NumberedLines, file_name: str) -> ReadTableBuilder:
    builder = ReadTableBuilder(file_name, "OR-DBM MRMC file")
    reader, sign_by_modality = _parse_header(builder, [line for _, line in islice(lines, 4)])
    lines = ((line_number, line) for line_number, line in lines if line)
    # Reader -> (non-diseased count, diseased count).
    case_counts: dict[str, tuple[int, int]] = {}
    while not reader.startswith("#") or not case_counts:
        if reader in case_counts:
            raise builder.build_format_error("it", f"has two readers called “{reader}”")
        negative_count = _parse_block(builder, lines, reader, sign_by_modality, case_counts, 1, is_diseased=False)
        positive_count = _parse_block(
            builder, lines, reader, sign_by_modality, case_counts, negative_count + 1, is_diseased=True
        )
        case_counts[reader] = (negative_count, positive_count)
        _, line = _read_next_line(builder, lines)
        reader = line.strip('"')
    if trailing_line := next(lines, None):
        raise builder.build_format_error(f"line {trailing_line[0]}", "comes after the “#” that ends the data")
    builder.notes.append("cases numbered in file order")
    negated_modalities = [modality for modality, sign in sign_by_modality.items() if sign < 0]
    if negated_modalities:
        modality_list = format_quoted_list(negated_modalities, len(negated_modalities))
        builder.notes.append(f"ratings of {modality_list} negated because small values mean disease there")
    return builder


def _parse_header(builder: ReadTableBuilder, lines: list[str]) -> tuple[str, dict[str, int]]:
    """Return the first reader, and for each modality the sign that makes higher ratings indicate disease."""
    if len(lines) < 4 or not _MODALITIES_LINE.fullmatch(lines[2]):
        raise builder.build_format_error("line 3", "does not name the modalities in quotation marks")
    modalities = [name.strip() for name in lines[2].split('"')[1::2]]
    directions = lines[3].upper().split()
    if len(set(modalities)) < len(modalities):
        raise builder.build_format_error("line 3", "names a modality twice")
    if not _DIRECTIONS_LINE.fullmatch(lines[3]) or len(directions) != len(modalities):
        raise builder.build_format_error("line 4", "does not have one L or S for each modality")
    signs = [1 if direction[0] == "L" else -1 for direction in directions]
    return lines[1].strip('"'), dict(zip(modalities, signs, strict=True))


def _read_next_line(builder: ReadTableBuilder, lines: NumberedLines) -> tuple[int, str]:
    numbered_line = next(lines, None)
    if numbered_line is None:
        raise builder.build_format_error("it", "ends before its closing “#”, so it may not have been copied completely")
    return numbered_line


def _parse_block(
    builder: ReadTableBuilder,
    lines: NumberedLines,
    reader: str,
    sign_by_modality: dict[str, int],
    case_counts: dict[str, tuple[int, int]],
    first_case: int,
    *,
    is_diseased: bool,
) -> int:
    """Add the reads of one block and return its case count.

    Cases are matched by position, so the count must equal that of the first reader in `case_counts`.
    """
    block = []
    while True:
        line_number, line = _read_next_line(builder, lines)
        if line.startswith("*"):
            break
        block.append((line_number, line))
    if case_counts:
        first_reader = next(iter(case_counts))
        negative_count, positive_count = case_counts[first_reader]
        expected_count = positive_count if is_diseased else negative_count
        if len(block) != expected_count:
            count_text = format_count(len(block), "diseased case" if is_diseased else "non-diseased case")
            raise builder.build_format_error(
                f"reader “{reader}”", f"has {count_text}, but reader “{first_reader}” has {expected_count:,}"
            )
    for case, (line_number, line) in enumerate(block, first_case):
        location = f"line {line_number}"
        tokens = line.split()
        if len(tokens) < len(sign_by_modality):
            raise builder.build_format_error(location, "does not have a rating for each modality")
        builder.set_truth(str(case), is_diseased, location)
        for (modality, sign), token in zip(sign_by_modality.items(), tokens, strict=False):
            rating = sign * builder.parse_number(token, location) + 0.0  # adding 0.0 turns -0.0 into 0.0
            builder.add_read(line_number, reader, modality, str(case), rating, location)
    return len(block)
