"""The report for Word, with tables that can be edited."""

import io
from datetime import UTC, datetime
from typing import BinaryIO

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from rocdesk.core.notes import Note
from rocdesk.core.progress import checkpoint
from rocdesk.document.section import Report
from rocdesk.document.table import Table
from rocdesk.export.figures.drawing import write_figure
from rocdesk.export.outline import CaptionedFigure, build_outline
from rocdesk.export.text import build_text_grid, get_display_width, sanitize_text

_PAPER_SIZES_MM = {"a4": (210, 297), "letter": (215.9, 279.4)}
_MARGIN_MM = 20
_MAX_FIGURE_HEIGHT_MM = 200
_FIGURE_DPI = 300
# A table with at most this many rows, including its header, is not split across pages.
_MAX_UNSPLIT_ROWS = 14
# The mode of Word 2013 and all later versions.
_WORD_COMPATIBILITY_MODE = "15"
_XMLNS = nsdecls("w")
_TABLE_BORDERS = (
    f'<w:tblBorders {_XMLNS}><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders>'
)
_HEADER_BORDER = f'<w:tcBorders {_XMLNS}><w:bottom w:val="single" w:sz="4"/></w:tcBorders>'


def write_docx(report: Report, file: BinaryIO) -> list[str]:
    """Write `report` to `file`, and return warnings for the user."""
    document = _create_document(report)
    outline = build_outline(report)
    page_width_mm, _ = _PAPER_SIZES_MM[report.options.paper]
    warnings = []
    _add_paragraph(document, report.title, "Title")
    for line in filter(None, (report.options.author, report.subtitle)):
        _add_paragraph(document, line)
    _add_text_section(document, "Summary", outline.manuscript.results)
    for figure in outline.summary_figures:
        warnings += _add_figure(document, figure)
    for section in outline.sections:
        _add_paragraph(document, section.title, "Heading 1")
        for block in section.blocks:
            if isinstance(block, Table):
                _add_table(document, block, page_width_mm - 2 * _MARGIN_MM)
            elif isinstance(block, Note) and block.is_caution:
                _add_paragraph(document, f"Note: {block.text}")
            else:
                _add_paragraph(document, block.text)
        for figure in section.figures:
            warnings += _add_figure(document, figure)
    provenance = [f"{heading}: {text}" for heading, text in report.provenance]
    _add_text_section(document, "Methods", outline.manuscript.methods, "Normal")
    _add_text_section(document, "References", outline.manuscript.numbered_references, "Normal")
    _add_text_section(document, "Record", provenance, "Normal")
    document.save(file)
    return warnings


def _create_document(report: Report) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = map(Mm, _PAPER_SIZES_MM[report.options.paper])
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(_MARGIN_MM)
    properties = document.core_properties
    properties.title = sanitize_text(report.title)[:255]
    properties.author = sanitize_text(report.options.author)[:255]
    # python-docx's template has its own dates, from 2013, and the compatibility mode of Word 2010.
    properties.comments = ""
    properties.created = datetime.now(UTC)
    properties.modified = properties.created
    for setting in document.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), _WORD_COMPATIBILITY_MODE)
    for style_name, font_size in (("Normal", 10), ("Title", 18), ("Heading 1", 12.5), ("Caption", 8.5)):
        font = document.styles[style_name].font
        font.name = "Arial"
        font.size = Pt(font_size)
        font.bold = font_size > 10
        font.color.rgb = RGBColor(0, 0, 0)
    document.styles["Normal"].paragraph_format.space_after = Pt(6)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer._p.append(parse_xml(f'<w:fldSimple {_XMLNS} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return document


def _add_paragraph(document: Document, text: str, style: str | None = None) -> None:
    document.add_paragraph(sanitize_text(text), style)


def _add_text_section(document: Document, title: str, paragraphs: list[str], style: str | None = None) -> None:
    """Add a heading and `paragraphs`, or nothing if there are none."""
    if paragraphs:
        _add_paragraph(document, title, "Heading 1")
    for text in paragraphs:
        _add_paragraph(document, text, style)


def _add_figure(document: Document, captioned: CaptionedFigure) -> list[str]:
    """Add the figure as PNG with its caption, and return warnings for the user."""
    checkpoint()
    png = io.BytesIO()
    warnings = write_figure(captioned.figure, captioned.style.replace(dpi=_FIGURE_DPI), ".png", png)
    picture = document.add_picture(png, width=Mm(captioned.style.width_mm))
    if picture.height > Mm(_MAX_FIGURE_HEIGHT_MM):
        picture.width = Mm(picture.width / picture.height * _MAX_FIGURE_HEIGHT_MM)
        picture.height = Mm(_MAX_FIGURE_HEIGHT_MM)
    paragraph = document.paragraphs[-1]
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    _add_paragraph(document, captioned.caption, "Caption")
    return warnings


def _add_table(document: Document, table: Table, width_mm: float) -> None:
    grid, footnote = build_text_grid(table)
    if table.title:
        title = document.add_paragraph()
        title.add_run(sanitize_text(table.title)).bold = True
        title.paragraph_format.keep_with_next = True
    column_widths = _compute_column_widths(grid, width_mm)
    word_table = document.add_table(len(grid), len(column_widths))
    word_table.autofit = False
    word_table._tbl.tblPr.insert_element_before(parse_xml(_TABLE_BORDERS), "w:tblLayout", "w:tblLook")
    for column, width in zip(word_table.columns, column_widths, strict=True):
        column.width = width
    for row_index, (row, texts) in enumerate(zip(word_table.rows, grid, strict=True)):
        checkpoint()
        is_header = row_index == 0
        if is_header:
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {_XMLNS}/>"))
        for column_index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = column_widths[column_index]
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(sanitize_text(text))
            run.font.size = Pt(8.5)
            run.bold = is_header
            paragraph_format = paragraph.paragraph_format
            paragraph_format.space_before = paragraph_format.space_after = Pt(1.5)
            paragraph_format.keep_with_next = is_header or len(grid) <= _MAX_UNSPLIT_ROWS
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column_index else WD_ALIGN_PARAGRAPH.LEFT
            if is_header:
                cell._tc.get_or_add_tcPr().append(parse_xml(_HEADER_BORDER))
    document.add_paragraph(sanitize_text(footnote), "Caption").paragraph_format.space_before = Pt(3)


def _compute_column_widths(grid: list[list[str]], total_width_mm: float) -> list[Mm]:
    """Return widths that sum to `total_width_mm`. The label column takes the space that the others leave."""
    widths = [min(max(map(get_display_width, column)), 24) * 1.75 + 6 for column in zip(*grid, strict=True)]
    widths[0] = max(total_width_mm - sum(widths[1:]), 28)
    return [Mm(width * total_width_mm / sum(widths)) for width in widths]
