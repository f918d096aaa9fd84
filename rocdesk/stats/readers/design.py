"""Classification of a study's design: which readers read which cases in which modalities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.readers.study import Reading, Study

DesignKind = Literal[
    "crossed",
    "split_plot",  # groups of readers have their own cases, which may overlap, in every modality
    "cases_in_readers",
    "cases_in_modalities",
    "readers_in_modalities",
    "partly_shared",  # each modality's cases are the same for all readers, and only some are in another modality
    "irregular",
]

# The planned design is inferred from the reads. A reading with this proportion of its cases in a block belongs to it.
_MIN_BLOCK_OVERLAP = 0.75


@dataclass(frozen=True, eq=False)
class DesignBlock:
    """A set of cases, and the (modality, reader) pairs inferred to have been assigned all of them."""

    cases: Ints
    readings: tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Design:
    """`missing_reads` has a row (modality, reader, case) for each read that is absent from its block.

    `missing_readings` has the (modality, reader) pairs without any read. `requires_pairwise_analysis` is true if only
    some pairs of modalities share cases or readers, so that one pooled error term would be misleading.
    """

    kind: DesignKind
    blocks: tuple[DesignBlock, ...]
    missing_reads: Ints
    missing_readings: tuple[tuple[int, int], ...]
    requires_pairwise_analysis: bool


def classify_design(study: Study) -> Design:
    if study.is_fully_crossed:
        block = _build_block(study.cases, list(study.readings))
        return Design("crossed", (block,), np.empty((0, 3), np.intp), (), requires_pairwise_analysis=False)
    case_overlaps = _compute_case_overlaps(study)
    blocks = _find_blocks(study)
    kind = _classify_blocks(study, blocks, is_unpaired=len(case_overlaps) > 0 and not case_overlaps.any())
    if kind == "irregular" and 2 * study.n_reads > len(study.readings) * len(study.cases):
        # Scattered missing reads in a table that is more than half full.
        kind = "crossed"
        blocks = [(study.cases, list(study.readings))]
    indicators = study.reading_mask.astype(np.intp)
    shares_readers = (indicators @ indicators.T)[np.triu_indices(len(indicators), 1)] > 0
    pair_masks = (case_overlaps > 0, case_overlaps > 0.5, shares_readers)
    missing_reads = [_find_missing_reads(reading, cases) for cases, readings in blocks for reading in readings]
    return Design(
        kind,
        tuple(_build_block(cases, readings) for cases, readings in blocks),
        np.concatenate(missing_reads),
        study.missing_readings,
        requires_pairwise_analysis=any(mask.any() and not mask.all() for mask in pair_masks),
    )


def _get_reading_key(reading: Reading) -> tuple[int, int]:
    return reading.modality, reading.reader


def _build_block(cases: Ints, readings: list[Reading]) -> DesignBlock:
    return DesignBlock(cases, tuple(map(_get_reading_key, readings)))


def _compute_case_overlaps(study: Study) -> Floats:
    """Return, for each pair of modalities, the proportion of the larger one's cases that are in both."""
    indicators = np.zeros((len(study.modalities), len(study.truth)))
    for modality_index, reading in zip(study.reading_indices[0], study.readings, strict=True):
        indicators[modality_index, reading.cases] = 1
    counts = indicators @ indicators.T
    first, second = np.triu_indices(len(indicators), 1)
    overlaps: Floats = counts[first, second] / np.maximum(counts[first, first], counts[second, second])
    return overlaps


def _find_blocks(study: Study) -> list[tuple[Ints, list[Reading]]]:
    """Return the cases and readings of each block. Each is seeded with the largest unassigned reading."""
    unassigned = sorted(study.readings, key=lambda reading: -len(reading.cases))
    blocks = []
    while unassigned:
        checkpoint()
        case_mask = np.zeros(len(study.truth), bool)
        members = []
        new_members = unassigned[:1]
        while new_members:
            members += new_members
            for reading in new_members:
                case_mask[reading.cases] = True
            unassigned = [reading for reading in unassigned if reading not in new_members]
            new_members = [
                reading
                for reading in unassigned
                if np.count_nonzero(case_mask.take(reading.cases)) >= _MIN_BLOCK_OVERLAP * len(reading.cases)
            ]
        blocks.append((np.flatnonzero(case_mask), sorted(members, key=_get_reading_key)))
    return sorted(blocks, key=lambda block: _get_reading_key(block[1][0]))


def _classify_blocks(study: Study, blocks: list[tuple[Ints, list[Reading]]], *, is_unpaired: bool) -> DesignKind:
    if study.has_nested_readers:
        return "readers_in_modalities"
    if len(blocks) == 1:
        return "crossed"
    if is_unpaired:
        return "cases_in_modalities"
    # A sum over blocks equals the study's count only if each reader, case or modality is in exactly one block.
    if sum(len({reading.reader for reading in readings}) for _, readings in blocks) == len(study.readers):
        if len(blocks) < len(study.readers):
            return "split_plot"
        has_disjoint_cases = sum(len(cases) for cases, _ in blocks) == len(study.cases)
        return "cases_in_readers" if has_disjoint_cases else "irregular"
    if sum(len({reading.modality for reading in readings}) for _, readings in blocks) == len(study.modalities):
        return "partly_shared"
    return "irregular"


def _find_missing_reads(reading: Reading, planned_cases: Ints) -> Ints:
    is_complete = len(planned_cases) == len(reading.cases)
    cases = planned_cases[:0] if is_complete else np.setdiff1d(planned_cases, reading.cases, assume_unique=True)
    return np.column_stack((np.full(len(cases), reading.modality), np.full(len(cases), reading.reader), cases))
