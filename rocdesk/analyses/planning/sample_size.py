"""The number of patients that a study needs, from assumed parameters or from pilot data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from rocdesk.analyses.base import Analysis, AssignmentParser, CliOption, Context
from rocdesk.analyses.common import citations
from rocdesk.core.errors import DataError
from rocdesk.core.notes import Note
from rocdesk.core.options import Control, Options
from rocdesk.document import number_format
from rocdesk.document.figure import Axis, Figure, Line, Scatter, build_linear_axis
from rocdesk.document.number_format import AREA_DIGITS, PERCENT_DIGITS, format_exact_percent
from rocdesk.document.section import Block, Paragraph, Section
from rocdesk.document.table import Field, Row, Table
from rocdesk.stats import sample_size as stats
from rocdesk.stats.roc.delong import PairedAucs
from rocdesk.study.predictor import Predictor
from rocdesk.study.samples.base import Feature
from rocdesk.study.samples.binary import BinarySample

NAME = "size"
TITLE = "Sample size"
_GOAL_LABELS = {
    "auc": "One AUC against chance",
    "width": "The width of an AUC's interval",
    "paired": "Two tests in the same patients",
    "independent": "Two independent groups",
    "pilot": "The first two open tests, as a pilot",
    "rates": "Precise sensitivity and specificity",
}
_POWER_GOALS = ("auc", "paired", "independent", "pilot")
_NORMAL_VARIANCE_METHODS = (
    "The variance of an AUC was that for normally distributed results of equal spread; ratings need more patients."
)
_Auc = Annotated[float, pydantic.Field(ge=0.5, lt=1)]
_Proportion = Annotated[float, pydantic.Field(gt=0, lt=1)]


def _build_goal_filter(*goals: str) -> Callable[[Any], bool]:
    """Return a predicate that is true for options with one of `goals`."""
    return lambda options: options.goal in goals


class SampleSizeOptions(Options):
    goal: Annotated[
        Literal["auc", "width", "paired", "independent", "pilot", "rates"],
        Control("Aim", "What the study is to show.", choices=_GOAL_LABELS),
    ] = "auc"
    auc: Annotated[
        _Auc,
        Control(
            "AUC", "The expected AUC.", "--auc", condition=_build_goal_filter("auc", "width", "paired", "independent")
        ),
    ] = 0.8
    auc2: Annotated[
        _Auc,
        Control(
            "Other AUC", "The other expected AUC.", "--auc2", condition=_build_goal_filter("paired", "independent")
        ),
    ] = 0.7
    correlation: Annotated[
        float,
        pydantic.Field(ge=-0.99, le=0.99),
        Control(
            "Correlation",
            "Of the two tests' results within each class.",
            "--correlation",
            condition=_build_goal_filter("paired"),
        ),
    ] = 0.5
    difference: Annotated[
        Annotated[float, pydantic.Field(gt=0, lt=0.5)] | None,
        Control(
            "Difference",
            "The smallest difference in AUC worth finding.",
            "--difference",
            placeholder="as in the pilot",
            condition=_build_goal_filter("pilot"),
        ),
    ] = None
    sensitivity: Annotated[
        _Proportion,
        Control(
            "Sensitivity",
            "The expected sensitivity.",
            "--expected-sensitivity",
            is_percentage=True,
            condition=_build_goal_filter("rates"),
        ),
    ] = 0.9
    specificity: Annotated[
        _Proportion,
        Control(
            "Specificity",
            "The expected specificity.",
            "--expected-specificity",
            is_percentage=True,
            condition=_build_goal_filter("rates"),
        ),
    ] = 0.8
    width: Annotated[
        _Proportion,
        Control(
            "Width",
            "From the interval's lower limit to its upper one, as in 0.1.",
            "--width",
            condition=_build_goal_filter("width", "rates"),
        ),
    ] = 0.1
    ratio: Annotated[
        float,
        pydantic.Field(ge=0.001, le=10_000),
        Control(
            "Negatives per positive",
            "9 for a prevalence of 10%.",
            "--ratio",
            condition=lambda options: options.goal != "pilot",
        ),
    ] = 1.0
    power: Annotated[
        float,
        pydantic.Field(ge=0.5, le=0.999),
        Control(
            "Power",
            "The wanted chance of a significant result.",
            "--size-power",
            is_percentage=True,
            condition=_build_goal_filter(*_POWER_GOALS),
        ),
    ] = 0.8
    alpha: Annotated[
        float,
        pydantic.Field(ge=1e-6, le=0.5),
        Control("Significance level", "Also 1 minus an interval's confidence level.", "--alpha", is_percentage=True),
    ] = 0.05
    one_sided: Annotated[
        bool,
        Control(
            "One-sided test", "Only one direction counts.", "--one-sided", condition=_build_goal_filter(*_POWER_GOALS)
        ),
    ] = False
    positives: Annotated[
        Annotated[int, pydantic.Field(ge=2, le=stats.MAX_POSITIVES)] | None,
        Control(
            "Positives at hand",
            "Also give the power or width for this many.",
            "--positives",
            is_integer=True,
            placeholder="optional",
        ),
    ] = None


@dataclass(frozen=True)
class Plan:
    """`ratio` is the number of negatives per positive. `aim` is the last clause of the sentence for the protocol."""

    design: stats.PlanningFunction
    ratio: float
    aim: str
    methods: str
    references: tuple[str, ...] = ()


def build_plan(options: SampleSizeOptions, pilot_predictors: tuple[Predictor, ...] = ()) -> Plan:
    ratio = options.ratio
    level = 1 - options.alpha
    if options.goal == "auc":
        design = stats.build_auc_power_function(options.auc, ratio, options.alpha, _get_side_count(options))
        aim = f"to show that an AUC of {options.auc:g} differs from 0.5"
        methods = "The size follows Obuchowski, Lieber and Wians, whose variance allows for ratings."
        return Plan(design, ratio, aim, methods, (citations.OBUCHOWSKI_SIZE,))
    if options.goal == "width":
        aim = f"for a {format_exact_percent(level)} CI no wider than {options.width:g} around an AUC of {options.auc:g}"
        return Plan(stats.build_auc_width_function(options.auc, ratio, level), ratio, aim, _NORMAL_VARIANCE_METHODS)
    if options.goal == "rates":
        aim = (
            f"for {format_exact_percent(level)} CIs no wider than {100 * options.width:g} percentage points "
            f"around a sensitivity of {format_exact_percent(options.sensitivity)} "
            f"and a specificity of {format_exact_percent(options.specificity)}"
        )
        design = stats.build_rate_width_function(options.sensitivity, options.specificity, ratio, level)
        return Plan(design, ratio, aim, "The size is for Wilson's score intervals.", (citations.WILSON,))
    if options.goal == "pilot":
        return _build_pilot_plan(options, pilot_predictors)
    return _build_difference_plan(options)


def _get_side_count(options: SampleSizeOptions) -> int:
    return 1 if options.one_sided else 2


def _build_difference_plan(options: SampleSizeOptions) -> Plan:
    lower_auc, higher_auc = sorted((options.auc, options.auc2))
    aim = f"to show that AUCs of {lower_auc:g} and {higher_auc:g} differ by DeLong's test"
    if options.goal == "paired":
        correlation = options.correlation
        aim += f" in the same patients, if the results correlate by {correlation:g} within each class"
    else:
        correlation = 0.0
        aim += " in independent groups"
    variance = stats.compute_difference_variance(lower_auc, higher_auc, correlation, options.ratio)
    design = stats.build_difference_power_function(
        higher_auc - lower_auc, variance, options.alpha, _get_side_count(options)
    )
    return Plan(design, options.ratio, aim, _NORMAL_VARIANCE_METHODS, (citations.DELONG,))


def _build_pilot_plan(options: SampleSizeOptions, predictors: tuple[Predictor, ...]) -> Plan:
    if len(predictors) < 2:
        raise DataError("Open a pilot study, and tick the two tests that are to be compared.")
    difference = PairedAucs([predictor.ranking for predictor in predictors[:2]]).estimate_difference(0, 1, 0.95)
    if not difference.se:
        raise DataError("The difference between the two tests has no variance in this pilot, so it can't be used.")
    curve = predictors[0].curve
    effect_size = options.difference or abs(difference.estimate)
    variance = difference.se**2 * curve.n_positive
    design = stats.build_difference_power_function(effect_size, variance, options.alpha, _get_side_count(options))
    names_text = " and ".join(sorted(predictor.name for predictor in predictors[:2]))
    aim = f"to show a difference of {number_format.format_number(effect_size)} between the AUCs of {names_text}"
    citation = citations.DELONG
    if predictors[0].ranking.clusters:
        aim += ", counting rows, with as many for each patient as in the pilot"
        citation = citations.OBUCHOWSKI_CLUSTERS
    methods = "The variance of the difference and the mix of patients were those of the pilot."
    return Plan(design, curve.n_negative / curve.n_positive, aim, methods, (citation,))


def describe_plan(options: SampleSizeOptions, plan: Plan) -> Section:
    is_power_goal = options.goal in _POWER_GOALS
    target = options.power if is_power_goal else options.width
    measure_name = "power" if is_power_goal else "width"
    unrounded_positives = stats.find_required_positives(plan.design, target, is_increasing=is_power_goal)
    if unrounded_positives is None:
        error = DataError(
            f"The aim is out of reach: over {stats.MAX_POSITIVES:,} positive patients would be needed {plan.aim}."
        )
        return Section(NAME, TITLE, (Note(error.message),), error=error)
    unrounded_negatives = unrounded_positives * plan.ratio
    n_positive = _round_up_class_size(unrounded_positives)
    n_negative = _round_up_class_size(unrounded_negatives)
    group_count = 2 if options.goal == "independent" else 1
    group_text = " in each group" if group_count > 1 else ""
    sentence = f"{n_positive:,} positive and {n_negative:,} negative patients are needed{group_text} {plan.aim}"
    if is_power_goal:
        sides = "one" if options.one_sided else "two"
        power_text = format_exact_percent(options.power)
        sentence += f", with {power_text} power at a {sides}-sided level of {format_exact_percent(options.alpha)}"
    rows = (
        Row(f"Positives{group_text}", (n_positive, unrounded_positives), {"quantity": "n_positive_needed"}),
        Row(f"Negatives{group_text}", (n_negative, unrounded_negatives), {"quantity": "n_negative_needed"}),
        Row("Patients in all", ((n_positive + n_negative) * group_count, None), {"quantity": "n_needed"}),
    )
    fields = (Field("n", "count", csv_column="estimate"), Field("", "number", csv_column="unrounded", detail="data"))
    blocks: list[Block] = [
        Paragraph(f"{sentence}."),
        Table("Needed", fields, rows, "Add an allowance for missing results."),
    ]
    if options.positives:
        label = f"{options.positives:,} positives{group_text}"
        row = Row(label, (plan.design(options.positives),), {"quantity": f"planned_{measure_name}"})
        field = Field(
            measure_name.title(),
            "estimate",
            csv_column="estimate",
            digits=PERCENT_DIGITS if is_power_goal else AREA_DIGITS,
        )
        blocks.append(Table("At hand", (field,), (row,)))
    if options.goal == "pilot" and options.difference is None:
        blocks.append(Note("A pilot's own difference is a poor guess of the true one. Give the smallest that matters."))
    figure = _build_figure(plan, measure_name, n_positive, target, options.positives or 0)
    return Section(NAME, TITLE, tuple(blocks), (figure,), plan.methods, plan.references)


def _round_up_class_size(size: float) -> int:
    return max(math.ceil(round(size, 6)), 2)


def _build_figure(
    plan: Plan, measure_name: str, required_positives: int, target: float, available_positives: int
) -> Figure:
    sizes = np.linspace(max(2, required_positives / 10), max(2.2 * required_positives, 1.1 * available_positives), 120)
    values = np.array([plan.design(size) for size in sizes.tolist()])
    marks = (
        Line(np.array([0, sizes[-1]]), np.full(2, target), style="guide"),
        Line(sizes, values, 0),
        Scatter(np.array([float(required_positives)]), np.array([plan.design(required_positives)]), 0, style="diamond"),
    )
    x_axis = build_linear_axis("Positive patients", 0, sizes[-1])
    if measure_name == "power":
        y_axis = Axis("Power")
    else:
        y_axis = build_linear_axis("Width of the interval", 0, max(values.max(), target))
    caption = f"The {measure_name} for each size. The dashed line is the aim."
    return Figure("sample-size", TITLE, x_axis, y_axis, marks, caption, aspect=0.7)


def _parse_arguments(arguments: list[str], split_assignment: AssignmentParser) -> dict[str, Any]:
    if len(arguments) > 1 or arguments[0] not in _GOAL_LABELS:
        raise ValueError(f"give one of {', '.join(_GOAL_LABELS)}")
    return {"goal": arguments[0]}


def _compute(context: Context[BinarySample], options: SampleSizeOptions) -> Plan:
    return build_plan(options, context.sample.paired_predictors)


ANALYSIS = Analysis(
    name=NAME,
    title=TITLE,
    help="The patients needed for an aim: auc, width, paired, independent, pilot or rates.",
    sample_type=BinarySample,
    options_type=SampleSizeOptions,
    supports=frozenset({Feature.CLUSTERS, Feature.SPLIT, Feature.AVAILABLE_CASES}),
    compute=_compute,
    describe=lambda context, options, plan: describe_plan(options, plan),
    cli_option=CliOption("--sample-size", "AIM", _parse_arguments, lambda options, _: [options.goal]),
    requires_predictors=False,
)
