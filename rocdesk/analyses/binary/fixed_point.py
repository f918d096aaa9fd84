"""Sensitivity at a fixed specificity, or the reverse."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field as Bounds

from rocdesk.analyses.base import Analysis, AssignmentParser, CliOption, Context
from rocdesk.analyses.common import phrases
from rocdesk.analyses.common.fields import (
    build_ci_cell,
    build_ci_field,
    build_data_field,
    build_predictor_row,
    build_table_metadata,
)
from rocdesk.analyses.common.roc_plot import AXIS_LABELS, build_roc_figure, get_other_axis
from rocdesk.core.notes import Note
from rocdesk.core.options import Control, Options
from rocdesk.document import number_format
from rocdesk.document.figure import Line, Mark, Scatter
from rocdesk.document.number_format import PERCENT_DIGITS
from rocdesk.document.section import Block, Section
from rocdesk.document.table import Field, Table
from rocdesk.stats.inference import Estimate
from rocdesk.stats.roc.band import estimate_fixed_point
from rocdesk.stats.roc.partial_auc import RocAxis
from rocdesk.study.predictor import Predictor
from rocdesk.study.samples.base import Feature
from rocdesk.study.samples.binary import BinarySample

_MIN_MISCLASSIFIED = 5


class FixedPointOptions(Options):
    axis: Annotated[RocAxis, Control("Fix the", "The measure that is held at a value.", choices=AXIS_LABELS)] = (
        "specificity"
    )
    value: Annotated[float, Bounds(gt=0, lt=1), Control("at", "The value at which it is held.", is_percentage=True)] = (
        0.9
    )


def compute(context: Context[BinarySample], options: FixedPointOptions) -> tuple[Estimate, ...]:
    return tuple(
        estimate_fixed_point(
            predictor.ranking,
            options.axis,
            options.value,
            level=context.inference.level,
            replicates=context.inference.replicates,
            rng=context.inference.seed,
            ci=context.inference.resampled_ci,
        )
        for predictor in context.sample.predictors
    )


def describe(context: Context[BinarySample], options: FixedPointOptions, results: tuple[Estimate, ...]) -> Section:
    predictors = context.sample.predictors
    free_axis = get_other_axis(options.axis)
    title = f"{free_axis.title()} at {number_format.format_exact_percent(options.value)} {options.axis}"
    help_text = "Read off the curve; no real cut-off need reach it."
    fields = (
        Field(free_axis.title(), "estimate", help_text, "estimate", "", PERCENT_DIGITS),
        build_ci_field(context, digits=PERCENT_DIGITS),
        build_data_field("method"),
    )
    rows = []
    marks: list[Mark] = []
    for predictor, result in zip(predictors, results, strict=True):
        rows.append(build_predictor_row(context, predictor, result.estimate, build_ci_cell(result), result.method))
        marks += _build_marks(options, predictor, result)
    metadata = build_table_metadata(context, quantity=f"{free_axis}_at_{options.axis}", fixed_value=options.value)
    ci_description = phrases.describe_bootstrap_ci(context, is_proportion=True)
    caption = f"{ci_description.caption} {phrases.describe_sample(context, predictors)}"
    blocks: list[Block] = [Table("Test", fields, tuple(rows), caption, metadata, manuscript_label=title.lower())]
    class_index = 1 if options.axis == "specificity" else 0
    min_class_size = min(predictor.ranking.class_patient_counts[class_index] for predictor in predictors)
    misclassified_count = (1 - options.value) * min_class_size
    if context.inference.resampled_ci == "percentile" and misclassified_count < _MIN_MISCLASSIFIED - 1e-9:
        class_name = "negative" if options.axis == "specificity" else "positive"
        blocks.append(
            Note(
                f"This {options.axis} rests on fewer than {_MIN_MISCLASSIFIED} misclassified {class_name} patients, "
                "so the intervals may be too narrow. The modified Wilson interval allows for that."
            )
        )
    return Section(
        "fixed_point",
        title,
        tuple(blocks),
        (build_roc_figure(marks, f"Diamonds and their bars are the {title.lower()}, with its interval."),),
        f"{title} was read off the empirical curve by linear interpolation. Its interval is {ci_description.method}.",
        ci_description.citations,
    )


def _build_marks(options: FixedPointOptions, predictor: Predictor, result: Estimate) -> list[Mark]:
    """Return the error bar of `result`, if it has an interval, and the marker of its point estimate."""
    free_values = np.array([result.estimate, result.ci_low or 0, result.ci_high or 0])
    fixed_values = np.full(3, options.value)
    if options.axis == "specificity":
        x = 1 - fixed_values
        y = free_values
    else:
        x = 1 - free_values
        y = fixed_values
    marks: list[Mark] = []
    if result.undefined is None:
        marks.append(Line(x[1:], y[1:], predictor.colour, style="plain"))
    marks.append(Scatter(x[:1], y[:1], predictor.colour, style="diamond"))
    return marks


def _parse_arguments(arguments: list[str], parse_assignment: AssignmentParser) -> dict[str, Any]:
    axis, _, value = arguments[0].lower().replace(" ", "").partition("=")
    if len(arguments) > 1 or axis not in AXIS_LABELS or not value:
        raise ValueError("give one value, as specificity=0.9 or sensitivity=0.9")
    return {"axis": axis, "value": value}


def _format_arguments(options: FixedPointOptions, predictor_keys: list[str]) -> list[str]:
    return [f"{options.axis}={options.value}"]


ANALYSIS = Analysis(
    name="fixed_point",
    title="Sensitivity at a specificity",
    help="Sensitivity at a fixed specificity, as in specificity=0.9, or the reverse.",
    sample_type=BinarySample,
    options_type=FixedPointOptions,
    supports=frozenset({Feature.CLUSTERS, Feature.SPLIT, Feature.AVAILABLE_CASES}),
    compute=compute,
    describe=describe,
    cli_option=CliOption("--at", "AXIS=VALUE", _parse_arguments, _format_arguments),
    shared_option_names=("resampled_ci",),
)
