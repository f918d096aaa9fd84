"""The error for a study that does not support the requested analysis."""

from typing import Literal

UnsupportedReason = Literal[
    "no_reads",
    "duplicate_read",
    "one_class",  # a reading lacks a class that the figure of merit needs
    "group_of_one",  # a reading has a single case of such a class, which gives no variance
    "one_reader",  # in a modality, with random readers
    "one_modality",  # where a difference is required
    "reader_lacks_modality",  # readers are neither in every modality nor in one each
    "needs_crossed",  # DeLong's covariances, and planning
    "needs_auc",  # DeLong's and the unbiased covariances; U-statistics, which also accept a `Rate`
    "no_binormal_fit",  # to a reading; if `case` is set, to the reading without that case
    "no_variance",  # in a pilot study
    "algorithm_lacks_modality",
    "algorithm_lacks_case",
]


class UnsupportedDesignError(Exception):
    """`modality`, `reader` and `case` are the codes of the first occurrence of `reason`, where applicable."""

    def __init__(
        self, reason: UnsupportedReason, modality: int | None = None, reader: int | None = None, case: int | None = None
    ) -> None:
        super().__init__(reason, modality, reader, case)
        self.reason = reason
        self.modality = modality
        self.reader = reader
        self.case = case
