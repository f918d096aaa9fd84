"""Results in the small subset of HTML that Qt, Word and Excel all read."""

import html
from collections.abc import Callable
from dataclasses import dataclass

from rocdesk.core.errors import Fix
from rocdesk.core.notes import Note
from rocdesk.document.figure import get_series_colour
from rocdesk.document.section import Block
from rocdesk.document.table import Field, RowSelector, Table
from rocdesk.export.text import add_direction_marks, build_text_grid

_MAX_PANEL_ROWS = 60
LinkTarget = Fix | Note | RowSelector


@dataclass(frozen=True)
class HtmlColours:
    """The theme's colours for secondary text, table borders, the background of warnings, and links."""

    is_dark: bool
    secondary_text: str
    rule: str
    warning_background: str
    link: str


def escape_html(text: str) -> str:
    return html.escape(add_direction_marks(text))


def render_panel_html(
    blocks: list[Block], colours: HtmlColours, register_link: Callable[[LinkTarget], str]
) -> list[str]:
    """Return an HTML fragment for each block. `register_link` returns the URL for a fix or for dataset rows."""

    def render_link(target: LinkTarget, text: str) -> str:
        return f'<a href="{register_link(target)}" style="color:{colours.link}">{escape_html(text)}</a>'

    fragments = []
    for block in blocks:
        if isinstance(block, Table):
            fragments.append(_render_panel_table(block, colours, render_link))
            continue
        text = escape_html(block.text)
        if isinstance(block, Note):
            links = [render_link(fix, fix.label) for fix in block.fixes if fix.label]
            if block.rows is not None:
                links.append(render_link(block, "Show the rows"))
            text += f" {escape_html(block.private_text)} " + " · ".join(links)
        if isinstance(block, Note) and block.is_caution:
            cell = f'<td bgcolor="{colours.warning_background}">{text}</td>'
            fragments.append(f'<table width="100%" cellpadding="7" cellspacing="0"><tr>{cell}</tr></table>')
        else:
            fragments.append(f'<p style="margin:0 3px">{text}</p>')
    return fragments


def _render_panel_table(table: Table, colours: HtmlColours, render_link: Callable[[LinkTarget, str], str]) -> str:
    formatted = table.format_cells("panel", _MAX_PANEL_ROWS)
    header_style = f"color:{colours.secondary_text}; border-bottom:1px solid {colours.rule}"
    header = f'<td style="{header_style}">{escape_html(table.title or table.row_header)}</td>'
    for field in formatted.fields:
        title = _render_with_tooltip(field.title, field.help)
        header += f'<td align="right" style="{header_style}; white-space:nowrap">{title}</td>'
    html_rows = []
    for row, cells in formatted.rows:
        label = render_link(row.build_fix(), row.label) if row.build_fix else _render_with_tooltip(row.label, row.help)
        if row.colour is not None:
            label = f'<b style="color:{get_series_colour(row.colour, dark=colours.is_dark)}">—</b>&nbsp;{label}'
        html_cells = [_render_panel_cell(text, field) for text, field in zip(cells, formatted.fields, strict=True)]
        html_cells[: len(row.row_selectors)] = map(render_link, row.row_selectors, cells, strict=False)
        body = "".join(f'<td align="right" style="white-space:nowrap">{cell}</td>' for cell in html_cells)
        html_rows.append(f"<tr><td>{label}</td>{body}</tr>")
    attributes = 'width="100%" cellpadding="3" cellspacing="0" style="border-collapse:collapse"'
    fragment = f"<table {attributes}><tr>{header}</tr>{''.join(html_rows)}</table>"
    if formatted.footnote:
        footnote_style = f"margin:2px 0 0 3px; color:{colours.secondary_text}; font-size:8.5pt"
        fragment += f'<p style="{footnote_style}">{escape_html(formatted.footnote)}</p>'
    return fragment


def _render_panel_cell(text: str, field: Field) -> str:
    return f"<b>{escape_html(text)}</b>" if field.kind == "estimate" else escape_html(text)


def _render_with_tooltip(text: str, tooltip: str) -> str:
    if not tooltip:
        return escape_html(text)
    # Qt parses the attribute's value as HTML again, so `tooltip` is escaped twice.
    title = escape_html(f"<qt>{escape_html(tooltip)}</qt>")
    return f'<span title="{title}">{escape_html(text)}</span>'


def render_clipboard_html(tables: list[Table]) -> str:
    fragments = []
    for table in tables:
        (header, *rows), footnote = build_text_grid(table)
        body = _render_clipboard_row("th", header) + "".join(_render_clipboard_row("td", row) for row in rows)
        fragments.append(f'<table border="1" cellspacing="0" cellpadding="4">{body}</table>')
        fragments.append(f"<p>{escape_html(footnote)}</p>")
    return f'<html><head><meta charset="utf-8"></head><body>{"".join(fragments)}</body></html>'


def _render_clipboard_row(tag: str, texts: list[str]) -> str:
    """Return a row of `tag` cells, whose number format makes Excel treat them as text, not formulas or dates."""
    cells = (f"""<{tag} style='mso-number-format:"\\@"'>{escape_html(text)}</{tag}>""" for text in texts)
    return f"<tr>{''.join(cells)}</tr>"
