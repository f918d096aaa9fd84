"""The convex hull of each curve, and its area."""

from rocdesk.analyses.base import Analysis, CliOption, Context
from rocdesk.analyses.common import citations, phrases
from rocdesk.analyses.common.fields import build_predictor_row, build_table_metadata
from rocdesk.analyses.common.roc_plot import build_roc_figure
from rocdesk.core.options import Options
from rocdesk.document.figure import Line
from rocdesk.document.section import Section
from rocdesk.document.table import Field, Table
from rocdesk.stats.roc.hull import RocHull, compute_convex_hull
from rocdesk.study.samples.base import Feature
from rocdesk.study.samples.binary import BinarySample

_TITLE = "Convex hull"


def compute(context: Context[BinarySample], options: Options) -> tuple[RocHull, ...]:
    return tuple(compute_convex_hull(predictor.curve) for predictor in context.sample.predictors)


def describe(context: Context[BinarySample], options: Options, hulls: tuple[RocHull, ...]) -> Section:
    predictors = context.sample.predictors
    fields = (
        Field("Area", "estimate", "The area under the hull, which is never less than the AUC.", "estimate"),
        Field("Cut-offs", "count", "How many cut-offs are the best for some costs and prevalence.", "vertices"),
    )
    rows = []
    lines = []
    for predictor, hull in zip(predictors, hulls, strict=True):
        rows.append(build_predictor_row(context, predictor, hull.area, len(hull.points) - 2))
        lines.append(Line(hull.fpr, hull.tpr, predictor.colour, style="plain"))
    caption = "The hull is fitted to these patients, so its area is optimistic and has no interval. "
    caption += phrases.describe_sample(context, predictors)
    metadata = build_table_metadata(context, quantity="hull_area")
    manuscript_label = "area under the convex hull, which is optimistic,"
    return Section(
        "hull",
        _TITLE,
        (Table("Test", fields, tuple(rows), caption, metadata, manuscript_label=manuscript_label),),
        (build_roc_figure(lines, "The thin line of straight pieces over a curve is its convex hull."),),
        "The convex hull joins those points of an empirical curve that are the best for some costs and prevalence.",
        (citations.PROVOST,),
    )


ANALYSIS = Analysis(
    name="hull",
    title=_TITLE,
    help="The convex hull of each curve, and its area.",
    sample_type=BinarySample,
    options_type=Options,
    supports=frozenset({Feature.CLUSTERS, Feature.SPLIT, Feature.AVAILABLE_CASES}),
    compute=compute,
    describe=describe,
    cli_option=CliOption("--hull"),
)
