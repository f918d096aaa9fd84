"""The PDF report. Its content goes to a fixed template as JSON, so that user text is never parsed as markup."""

import json
from typing import Any, BinaryIO

import typst

from rocdesk.core.notes import Note
from rocdesk.core.progress import checkpoint
from rocdesk.core.resources import get_resource_path
from rocdesk.document.figure import get_series_colour
from rocdesk.document.section import Block, Report
from rocdesk.document.table import Table
from rocdesk.export.figures.drawing import collect_figure_text, render_svg
from rocdesk.export.figures.fonts import find_fonts
from rocdesk.export.outline import CaptionedFigure, build_outline
from rocdesk.export.text import sanitize_text


def write_pdf(report: Report, file: BinaryIO) -> list[str]:
    """Write `report` to `file`, and return warnings for the user."""
    outline = build_outline(report)
    sections = [
        {"title": section.title, "blocks": list(map(_serialize_block, section.blocks))} for section in outline.sections
    ]
    content = _sanitize_strings(
        {
            "title": report.title,
            "author": report.options.author,
            "subtitle": report.subtitle,
            "paper": {"a4": "a4", "letter": "us-letter"}[report.options.paper],
            "sections": sections,
            **vars(outline.manuscript),
            "provenance": report.provenance,
        }
    )
    figure_texts = [collect_figure_text(figure, report.style) for figure in report.figures]
    fonts = find_fonts(json.dumps([content, figure_texts], ensure_ascii=False))

    def serialize_figure(captioned: CaptionedFigure) -> dict[str, str]:
        checkpoint()
        return {
            "svg": render_svg(captioned.figure, captioned.style, fonts),
            "caption": sanitize_text(captioned.caption),
        }

    content["summary_figures"] = [serialize_figure(figure) for figure in outline.summary_figures]
    for section_content, section in zip(content["sections"], outline.sections, strict=True):
        section_content["figures"] = [serialize_figure(figure) for figure in section.figures]
    checkpoint()
    file.write(
        typst.compile(
            get_resource_path("report.typ"),
            format="pdf",
            sys_inputs={"report": json.dumps({**content, "fonts": fonts.families})},
            font_paths=fonts.directories,
            ignore_system_fonts=True,
        )
    )
    return fonts.warnings


def _serialize_block(block: Block) -> dict[str, Any]:
    if not isinstance(block, Table):
        return {"kind": "warning" if isinstance(block, Note) and block.is_caution else "text", "text": block.text}
    formatted = block.format_cells("report")
    return {
        "kind": "table",
        "title": block.title,
        "header": [block.row_header, *(field.title for field in formatted.fields)],
        "is_bold": [field.kind == "estimate" for field in formatted.fields],
        "rows": [
            {
                "label": row.label,
                "colour": None if row.colour is None else get_series_colour(row.colour),
                "cells": cells,
            }
            for row, cells in formatted.rows
        ],
        "footnote": formatted.footnote,
    }


def _sanitize_strings(content: Any) -> Any:
    """Return `content` with every string in its nested dicts, lists and tuples sanitised."""
    if isinstance(content, dict):
        return {key: _sanitize_strings(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [_sanitize_strings(item) for item in content]
    return sanitize_text(content) if isinstance(content, str) else content
