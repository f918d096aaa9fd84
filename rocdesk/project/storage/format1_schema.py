"""The frozen schema of format 1's manifest.json and settings.json, as ROCDesk 0.1.0 wrote them.

Field names, types and literals are those in saved files, so they must never change. This module imports nothing from
rocdesk. It validates structure only: the ranges of option values are validated by the models that they migrate to.

Columns are referenced by `Heading.key`, or by the key that a layout step creates. Row indices are zero-based and refer
to the table after all preceding steps; in `Roles.left_out`, after all steps.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

DecimalMark = Literal[".", ","]
Axis = Literal["specificity", "sensitivity"]


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


# manifest.json


class ReadOptions(FrozenModel):
    """None means automatic detection. `header_row` is one-based, and 0 means no header."""

    sheet: str | None
    header_row: NonNegativeInt | None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None
    decimal: DecimalMark | None
    encoding: str | None


class SkippedRows(FrozenModel):
    """`rows` are one-based row numbers in the data file."""

    reason: str
    rows: tuple[int, ...]


class Source(FrozenModel):
    """`asked` holds the requested read options, and `used` the effective ones."""

    name: str
    path: str | None
    sha256: str
    asked: ReadOptions
    used: ReadOptions
    sheets: tuple[str, ...]
    set_aside: tuple[SkippedRows, ...]
    summary: str
    credit: str


class Heading(FrozenModel):
    """`ambiguous` is a cell such as "1,286" whose decimal mark is undetermined, or empty."""

    key: str
    name: str
    decimal: DecimalMark
    ambiguous: str


class Manifest(FrozenModel):
    format: Literal[1]
    written_by: str
    source: Source
    columns: Annotated[tuple[Heading, ...], Field(min_length=1)]


# settings.json: steps


class SetCellsStep(FrozenModel):
    step: Literal["cells"]
    column: str
    rows: tuple[NonNegativeInt, ...]
    text: str


class RenameStep(FrozenModel):
    step: Literal["rename"]
    column: str
    name: str


class ReshapeStep(FrozenModel):
    """`positive` and `negative` are columns of scores in "two-columns" and of counts in "counts".

    `column` holds the ratings in "counts" and the row weights in "weighted". An unused field is empty.
    """

    step: Literal["reshape"]
    kind: Literal["two-columns", "counts", "weighted"]
    positive: str
    negative: str
    column: str


class ReadColumn(FrozenModel):
    column: str
    reader: str
    modality: str


class UnpivotStep(FrozenModel):
    """If `case` is None, the row number in the data file identifies the case."""

    step: Literal["unpivot"]
    columns: tuple[ReadColumn, ...]
    case: str | None


Step = SetCellsStep | RenameStep | ReshapeStep | UnpivotStep


# settings.json: roles


class ColumnCoding(FrozenModel):
    column: str
    lower: bool
    order: tuple[str, ...]
    missing: tuple[str, ...]
    genuine: tuple[str, ...]
    # Early format-1 files lack these two fields.
    undetected: tuple[str, ...] = ()
    overrange: tuple[str, ...] = ()
    tie_below: float | None
    tie_above: float | None


class RowFilter(FrozenModel):
    column: str
    operator: Literal["=", "!=", "<", "<=", ">", ">="]
    value: str


class RowExclusion(FrozenModel):
    reason: Annotated[str, Field(min_length=1)]
    rows: tuple[NonNegativeInt, ...]


class Roles(FrozenModel):
    """The state after all steps. `colours` is parallel to `tests`; a test beyond its end uses its own index.

    `scales` may refer to columns that are unused, or that a layout step has removed.
    """

    truth: str | None
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    exclude: tuple[str, ...]
    tests: tuple[str, ...]
    colours: tuple[NonNegativeInt, ...]
    scales: tuple[ColumnCoding, ...]
    patient: str | None
    group: str | None
    split: str | None
    training: str | None
    reader: str | None
    modality: str | None
    case: str | None
    row_per_patient: bool
    own_patients: bool
    filters: tuple[RowFilter, ...]
    left_out: tuple[RowExclusion, ...]


# settings.json: analyses


class EmptyOptions(FrozenModel):
    """An analysis without options, saved as {}."""


class AucOptions(FrozenModel):
    ci: Literal["auto", "logit", "wald", "score", "bootstrap"]
    se: Literal["delong", "hanley-mcneil"]
    bands: bool
    mann_whitney: bool


class CombinedOptions(FrozenModel):
    folds: int
    repeats: int
    cv_ci: Literal["auto", "ledell"]


class NonInferiorityOptions(FrozenModel):
    """`reference` is a test's key, "Combined", or in a reader study a modality."""

    reference: str | None
    margin: float | None


class PartialOptions(FrozenModel):
    axis: Axis
    low: float
    high: float


class CutoffValue(FrozenModel):
    """`in_advance` is true for a prespecified cut-off, and false for a dragged one."""

    test: str
    text: str
    in_advance: bool


class CutoffOptions(FrozenModel):
    criterion: Literal["youden", "closest", "cost", "sensitivity", "specificity", "grey", "value"]
    test: str | None
    sensitivity: float
    specificity: float
    cost_fn: float
    cost_fp: float
    prevalence: float | None
    ci: Literal["wilson", "exact"]
    # Early format-1 files lack this field.
    ratio_ci: Literal["auto", "log"] = "auto"
    values: tuple[CutoffValue, ...]


class FixedPointOptions(FrozenModel):
    axis: Axis
    value: float


class CalibrationOptions(FrozenModel):
    percent: bool
    markers: bool


class DecisionOptions(FrozenModel):
    percent: bool
    markers: bool
    highest: float


class SizeOptions(FrozenModel):
    goal: Literal["auc", "width", "paired", "independent", "pilot", "rates"]
    auc: float
    auc2: float
    correlation: float
    difference: float | None
    sensitivity: float
    specificity: float
    width: float
    ratio: float
    power: float
    alpha: float
    one_sided: bool
    positives: int | None


class ReaderOptions(FrozenModel):
    """`algorithm` is None until the user has answered, and empty if every reader is human."""

    method: Literal["or", "ustat"]
    fixed: Literal["none", "readers", "cases"]
    covariance: Literal["jackknife", "delong", "unbiased"]
    reader_ci: Literal["auto", "wald"]
    algorithm: str | None


class PlanningOptions(FrozenModel):
    effect: float
    power: float
    readers: int | None
    cases: int | None


class Analyses(FrozenModel):
    """The options of each analysis by its saved name; None if the name is absent, which disables the analysis.

    `auc`, `comparison`, `groups`, `patients` and `readers` are always enabled. A file may hold analyses and options
    that do not apply to its design, and those have no effect.
    """

    auc: AucOptions | None = None
    comparison: EmptyOptions | None = None
    groups: EmptyOptions | None = None
    combined: CombinedOptions | None = None
    non_inferiority: NonInferiorityOptions | None = None
    partial: PartialOptions | None = None
    cutoff: CutoffOptions | None = None
    fixed_point: FixedPointOptions | None = None
    precision: EmptyOptions | None = None
    hull: EmptyOptions | None = None
    binormal: EmptyOptions | None = None
    calibration: CalibrationOptions | None = None
    decision: DecisionOptions | None = None
    screening: EmptyOptions | None = None
    size: SizeOptions | None = None
    flow: EmptyOptions | None = None
    patients: EmptyOptions | None = None
    readers: ReaderOptions | None = None
    planning: PlanningOptions | None = None


# settings.json: shared options


class InferenceOptions(FrozenModel):
    level: float
    replicates: int
    seed: int
    resampled_ci: Literal["wilson", "percentile"]
    small_sample: bool


class SeriesStyle(FrozenModel):
    """`label` is the default legend label, not a column key."""

    label: str
    name: str
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] | None
    line: Literal["solid", "dashed", "dotted", "dash-dot", "long-dashed", "short-dashed"] | None


class FigureStyle(FrozenModel):
    size: Literal["single", "wide", "double", "other"]
    width: float
    dpi: int
    font_size: float
    legend: Literal["auto", "lower-right", "lower-left", "upper-right", "upper-left", "beneath", "none"]
    percentages: bool
    specificity: bool
    greyscale: bool
    series: tuple[SeriesStyle, ...]


class ReportOptions(FrozenModel):
    """`omit` holds saved analysis names."""

    title: str
    author: str
    paper: Literal["a4", "letter"]
    name_cases: bool
    omit: tuple[str, ...]


class Settings(FrozenModel):
    steps: tuple[Annotated[Step, Field(discriminator="step")], ...]
    roles: Roles
    inference: InferenceOptions
    analyses: Analyses
    style: FigureStyle
    report: ReportOptions
