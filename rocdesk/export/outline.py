"""The content and order that the PDF and Word reports share."""

from dataclasses import dataclass

from rocdesk.document.figure import Figure
from rocdesk.document.manuscript import Manuscript, build_manuscript
from rocdesk.document.section import Block, Report
from rocdesk.document.style import FigureStyle

# A figure in a report is never narrower than is legible, whatever journal column width its style specifies.
_MIN_SQUARE_WIDTH_MM = 105.0
_MIN_NON_SQUARE_WIDTH_MM = 135.0
_MAX_WIDTH_MM = 165.0


@dataclass(frozen=True, eq=False)
class CaptionedFigure:
    figure: Figure
    caption: str
    style: FigureStyle


@dataclass(frozen=True, eq=False)
class OutlineSection:
    title: str
    blocks: list[Block]
    figures: list[CaptionedFigure]


@dataclass(frozen=True, eq=False)
class Outline:
    """The first page has the manuscript's results and `summary_figures`, which holds at most one figure."""

    manuscript: Manuscript
    summary_figures: list[CaptionedFigure]
    sections: list[OutlineSection]


def build_outline(report: Report) -> Outline:
    report_manuscript = build_manuscript(report)
    unassigned_figures = {}
    for figure in report.figures:
        min_width = _MIN_SQUARE_WIDTH_MM if figure.aspect == 1 else _MIN_NON_SQUARE_WIDTH_MM
        style = report.style.replace(width=min(max(report.style.width_mm, min_width), _MAX_WIDTH_MM))
        unassigned_figures[figure.key] = CaptionedFigure(figure, report_manuscript.captions[figure.key], style)
    summary_figures = [unassigned_figures.pop(figure.key) for figure in report.figures[:1]]
    sections = []
    for section in report.sections:
        # A figure belongs to the first section that adds marks to it.
        figures = [unassigned_figures.pop(figure.key) for figure in section.figures if figure.key in unassigned_figures]
        sections.append(OutlineSection(section.title, section.get_blocks("report"), figures))
    return Outline(report_manuscript, summary_figures, sections)
