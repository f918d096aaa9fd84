"""Detection of a repeated patient identifier from a column's values, whatever its header and language."""

import re

import numpy as np

from rocdesk.core.arrays import BoolArray, Floats, Ints
from rocdesk.study.design_detection import MAX_SCANNED_COLUMNS
from rocdesk.table.variable import CellStatus, Variable
from rocdesk.table.variable_table import VariableTable
from rocdesk.table.vocabulary import is_covariate_header

_HEAD_SIZE = 5000
_MIN_PATIENTS = 8
# A column with more rows than this for each value is a category or a measurement.
_MAX_MEAN_ROWS = 20
_MAX_TEXT_LENGTH = 40
# A time, a blood pressure, a size or a band: "12:30", "120/80", "12 x 8", "3+4", "70-74".
_NUMBER_PAIR = re.compile(r"\d{1,3}(?:[.,]\d+)? ?[:/x×+–-] ?\d{1,3}(?!\d).*")
_REPLICATE_IDENTIFIER = re.compile(r"(?P<prefix>.+)[_.-](?P<suffix>\d{1,2})")
_BIRTH_DATE_HEADER = re.compile(r"\bdob\b|(date|year).of.birth|birth.?(date|day|month|year)", re.IGNORECASE)
_MIN_COMPARED_COLUMNS = 6
_MIN_Z = 2.5


def is_repeated_identifier(variables: VariableTable, key: str, rows: Ints, is_positive: BoolArray) -> bool:
    """Return whether the values of `rows` repeat as an identifier's do, and not by chance as a measurement's."""
    if is_covariate_header(variables.names[key]):
        return False
    # The first rows rule out most columns without decoding them.
    head = variables.get_head(key, _HEAD_SIZE)
    if not _has_identifier_values(head, np.flatnonzero(~head.missing_mask)):
        return False
    variable = variables.get(key)
    if np.count_nonzero(variable.merged_mask[rows]) >= _MIN_PATIENTS:
        return True
    is_word = variable.status[rows] == CellStatus.WORD
    is_text = 2 * np.count_nonzero(is_word) > len(rows)
    # Among numbers, a repeated word is a remark.
    is_filled = ~variable.missing_mask[rows] & (is_text | ~is_word)
    codes = variable.identifier_codes[rows[is_filled]]
    counts = np.bincount(codes)
    counts = counts[counts > 0]
    if 2 * len(codes) < len(rows) or not max(_MIN_PATIENTS, len(codes) / _MAX_MEAN_ROWS) <= len(counts) < len(codes):
        return False
    values = variable.values[rows[is_filled]]
    is_even = np.median(counts) > 1 and np.mean(counts == np.median(counts)) >= 0.7 and len(counts) > counts.max()
    if is_even or _predicts_outcome(codes, is_positive[is_filled], None if is_text else values):
        return True
    has_runs = np.count_nonzero(np.diff(codes)) + 1 <= 1.1 * len(counts)
    if is_text:
        if has_runs or 2 * len(counts) < len(codes):
            return bool(has_runs)
        # A category has many ties and no digits. Few ties are too little evidence to rule an identifier out.
        is_category = len(codes) - len(counts) >= max(10, len(codes) / 4) and not any(
            character.isdigit() for row in rows[is_filled][:50] for character in variable.get_text(row)
        )
        return not is_category or _may_have_dependent_rows(variables, key, rows[is_filled])
    # Record numbers are of similar size, and unlike rounded measurements they end in any digit.
    low, high = np.quantile(values, (0.1, 0.9))
    if low >= 10_000 and high < 3 * low and np.mean(values % 10 == 0) < 0.5:
        return bool(has_runs or 2 * len(counts) >= len(codes))
    if _has_digit_preference(values):
        return False
    # Any column has runs if the table is sorted by it, so that counts only where an identifier usually stands.
    steps = np.diff(values)
    is_sorted = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) < 0.1 * len(counts)
    run_repeats = np.count_nonzero(steps == 0)
    has_repeated_runs = run_repeats >= 0.9 * (len(codes) - len(counts)) and (is_sorted or run_repeats >= 5)
    is_leading = key in list(variables.names)[:2]
    # A table that is sorted by side or by visit, and then by patient, has one ascending sequence for each of them.
    restart_count = np.count_nonzero(steps < 0)
    is_stacked = 0 < restart_count <= 3 and 2 * run_repeats >= len(codes) and np.median(steps[steps != 0]) == 1
    return bool((has_repeated_runs and (not is_sorted or is_leading)) or (is_stacked and is_leading))


def is_shared_first_name(variables: VariableTable, key: str, rows: Ints) -> bool:
    """Return whether the repeated values of `key` are single words whose rows all differ in a birth date column."""
    birth_keys = [other for other, name in variables.names.items() if _BIRTH_DATE_HEADER.search(name)]
    if not birth_keys:
        return False
    variable = variables.get(key)
    first_rows, second_rows = _find_tied_pairs(variable, rows)
    if not len(first_rows) or not all(variable.get_text(row).isalpha() for row in first_rows[:50]):
        return False
    is_different = np.zeros(len(first_rows), bool)
    for birth_key in birth_keys:
        codes = variables.get(birth_key).value_codes
        first, second = codes[first_rows], codes[second_rows]
        is_different |= (first != second) & (first >= 0) & (second >= 0)
    return bool(is_different.all())


def find_replicate_prefixes(variables: VariableTable, key: str, rows: Ints, is_positive: BoolArray) -> list[str]:
    """Return the prefixes of values such as “309_1” and “309_2” if each prefix has one outcome, or else none."""
    variable = variables.get_head(key, _HEAD_SIZE)
    is_sampled = rows < _HEAD_SIZE
    is_sampled[is_sampled] = variable.status[rows[is_sampled]] == CellStatus.WORD
    prefixes, suffixes = [], set()
    for row in rows[is_sampled]:
        if not (match := _REPLICATE_IDENTIFIER.fullmatch(variable.get_text(row))):
            return []
        prefixes.append(match["prefix"])
        suffixes.add(match["suffix"])
    names, codes = np.unique(prefixes, return_inverse=True)
    # Replicate numbers restart for each prefix, and no complete value repeats.
    if len(names) < max(_MIN_PATIENTS, len(suffixes)) or len(_find_tied_pairs(variable, rows[is_sampled])[0]):
        return []
    if len(names) == len(codes) or not _predicts_outcome(codes, is_positive[is_sampled], None):
        return []
    return list(dict.fromkeys(prefixes))


def _find_tied_pairs(variable: Variable, rows: Ints) -> tuple[Ints, Ints]:
    """Return each of `rows` whose identifier occurs again, and the next row that has it."""
    rows = rows[variable.identifier_codes[rows] >= 0]
    rows = rows[np.argsort(variable.identifier_codes[rows], kind="stable")]
    is_tied = np.diff(variable.identifier_codes[rows]) == 0
    return rows[:-1][is_tied], rows[1:][is_tied]


def _may_have_dependent_rows(variables: VariableTable, key: str, rows: Ints) -> bool:
    """Return False only if rows with one value of `key` are neither adjacent nor similar in any of several columns."""
    other_keys = [other for other in variables.names if other != key][:MAX_SCANNED_COLUMNS]
    first_rows, second_rows = _find_tied_pairs(variables.get(key), rows)
    if len(other_keys) < _MIN_COMPARED_COLUMNS or np.mean(second_rows - first_rows == 1) >= 0.25:
        return True
    return any(_has_similar_pairs(variables.get(other), rows, first_rows, second_rows) for other in other_keys)


def _has_similar_pairs(variable: Variable, rows: Ints, first_rows: Ints, second_rows: Ints) -> bool:
    """Return whether `variable` agrees or correlates between `first_rows` and `second_rows` more than by chance."""
    codes = variable.value_codes
    is_complete = (codes[first_rows] >= 0) & (codes[second_rows] >= 0)
    first_rows, second_rows = first_rows[is_complete], second_rows[is_complete]
    if not (pair_count := len(first_rows)):
        return False
    rows = rows[codes[rows] >= 0]
    probability = np.sum((np.bincount(codes[rows]) / len(rows)) ** 2)
    agreement_count = np.count_nonzero(codes[first_rows] == codes[second_rows])
    if agreement_count == pair_count:
        return bool(probability**pair_count < 0.05)
    expected_count = pair_count * probability
    if agreement_count - expected_count - 0.5 > _MIN_Z * np.sqrt(expected_count * (1 - probability)):
        return True
    sorted_values = np.sort(variable.values[rows])
    first, second = (np.searchsorted(sorted_values, variable.values[side]) for side in (first_rows, second_rows))
    if not (np.ptp(first) and np.ptp(second)):
        return False
    return bool(np.corrcoef(first, second)[0, 1] * np.sqrt(pair_count) > _MIN_Z)


def _has_digit_preference(values: Floats) -> bool:
    """Return whether far more than a fifth of the distinct `values`, but not nearly all, are multiples of 5."""
    is_rounded = np.unique(values) % 5 == 0
    return bool(0.2 + 2 / np.sqrt(len(is_rounded)) < is_rounded.mean() < 0.8 and is_rounded.mean() > 0.5)


def _has_identifier_values(variable: Variable, rows: Ints) -> bool:
    """Return whether `rows` hold many different whole numbers or short texts, none of which is common."""
    status = variable.status[rows]
    if len(rows) < _MIN_PATIENTS or variable.grades or (status == CellStatus.DATE).any():
        return False
    numbers = variable.values[rows[status != CellStatus.WORD]]
    if not ((numbers >= 0) & (numbers == np.rint(numbers))).all():
        return False
    counts = np.bincount(variable.identifier_codes[rows])
    if counts.max() > max(4, len(rows) / 5) or len(rows) > _MAX_MEAN_ROWS * np.count_nonzero(counts):
        return False
    texts = [variable.get_text(row) for row in rows[status == CellStatus.WORD][:50]]
    return not any(len(text) > _MAX_TEXT_LENGTH or _NUMBER_PAIR.fullmatch(text) for text in texts)


def _predicts_outcome(codes: Ints, is_positive: BoolArray, values: Floats | None) -> bool:
    """Return whether rows with one code share their outcome far more often than chance or a good marker explains."""
    row_counts = np.bincount(codes)
    positive_counts = np.bincount(codes, is_positive)[row_counts > 1]
    row_counts = row_counts[row_counts > 1]
    is_pure = (positive_counts == 0) | (positive_counts == row_counts)
    prevalence = is_positive.mean()
    agreement_probability = prevalence**2 + (1 - prevalence) ** 2
    if is_pure.mean() < 0.95 or np.count_nonzero(is_pure) * -np.log(agreement_probability) < np.log(1e4):
        return False
    if values is None:
        return True
    # Along a marker that separates the classes the outcome changes a few times, and along an identifier at random.
    _, first_indices = np.unique(values, return_index=True)
    change_rate = np.mean(np.diff(is_positive[first_indices].astype(np.int8)) != 0)
    return bool(change_rate > 0.5 * (1 - agreement_probability))
