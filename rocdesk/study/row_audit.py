"""The audit of rows: each row of the table is analysed, merged into another, or excluded for exactly one reason."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rocdesk.core.arrays import Ints

# "training" rows are not part of the test set's results, but they are used, and so are not counted as excluded.
Stage = Literal["selection", "training", "outcome", "result"]


@dataclass(frozen=True, eq=False)
class RowExclusion:
    stage: Stage
    reason: str
    rows: Ints
    column: str | None = None


@dataclass(frozen=True)
class ParticipantFlow:
    """The audit in units of analysis. `counts` has the units that each exclusion removed entirely."""

    unit: Literal["patient", "row"]
    total_count: int
    counts: dict[RowExclusion, int]


@dataclass(frozen=True, eq=False)
class RowAudit:
    """`merged_rows` gave their values to the first row of the same patient. `exclusions` are in pipeline order."""

    row_count: int
    merged_rows: Ints
    exclusions: tuple[RowExclusion, ...]
    analysed_rows: Ints
    positive_rows: Ints
    negative_rows: Ints
    # The patient of every row of the table, if the patient is the unit of analysis.
    patient_codes: Ints | None = None
    # Without `patient_codes`: whether one patient may have several rows of the table.
    has_repeated_patients: bool = False

    @property
    def unused_exclusions(self) -> list[RowExclusion]:
        """All exclusions but the training set."""
        return [exclusion for exclusion in self.exclusions if exclusion.stage != "training"]

    @property
    def excluded_row_count(self) -> int:
        return sum(len(exclusion.rows) for exclusion in self.unused_exclusions)

    @cached_property
    def flow(self) -> ParticipantFlow:
        """A patient with several rows counts under the exclusion that removed the last of them."""
        if self.patient_codes is None:
            counts = {exclusion: len(exclusion.rows) for exclusion in self.exclusions}
            return ParticipantFlow("row" if self.has_repeated_patients else "patient", self.row_count, counts)
        last_stages = np.zeros(self.patient_codes.max() + 1, np.intp)
        stage_rows = [*(exclusion.rows for exclusion in self.exclusions), self.analysed_rows]
        for stage, rows in enumerate(stage_rows, 1):
            last_stages[self.patient_codes[rows]] = stage
        patient_counts = np.bincount(last_stages, minlength=len(stage_rows) + 1)[1:].tolist()
        counts = {exclusion: n for exclusion, n in zip(self.exclusions, patient_counts, strict=False) if n}
        return ParticipantFlow("patient", sum(patient_counts), counts)
