"""A drawing as HTML that runs no script and needs no other file."""

from collections.abc import Iterable, Sequence
from html import escape

from tokenloom._views.drawing import Cell, Row, coloured
from tokenloom._views.escapes import printable, token_escape

# Backgrounds are translucent and text keeps the page's colour, so one style serves a light page
# and a dark one. A notebook's theme need not agree with the system's, which rules out a media
# query. An ordinary token has no margin, border or padding: any would break up Arabic's joins.
STYLE = """
.tl-row { white-space: pre-wrap; overflow-wrap: anywhere; text-align: left; line-height: 2;
          margin: 0 0 .5em }
.tl-note { font-size: .85em; opacity: .75; text-align: left }
.tl-0 { background: #3b9cf24d } .tl-1 { background: #f2b7054d } .tl-2 { background: #3fb9504d }
.tl-3 { background: #f25c8a4d } .tl-4 { background: #9a6ff04d }
.tl-special, .tl-padding, .tl-masked, .tl-remark { border-radius: .25em; padding: 0 .2em;
                                                   margin: 0 .1em; font-size: .85em }
.tl-special, .tl-padding, .tl-masked { display: inline-block; line-height: 1.5 }
.tl-special { background: #8885 }
.tl-padding { border: 1px dashed; opacity: .65 }
.tl-masked { background: #6d28d9; color: #fff }
.tl-unknown { background: #b3261e; color: #fff }
.tl-remark { font-style: italic; font-weight: bold }
.tl-escape { font: .8em monospace; opacity: .75 }
.tl-row u, .tl-note u { text-decoration: none; border-bottom: 3px solid #e8590c }
.tl-row sub { font-size: .6em; line-height: 0; unicode-bidi: isolate }
.tl-label { font-size: .8em; font-weight: bold; margin: 0 .25em 0 .1em }
"""
_INSIDE_TEXT = ("token", "dropped", "unknown", "masked")


def isolated(text: str) -> str:
    """As text, and so that right-to-left text does not reorder what is around it."""
    return f"<bdi>{escape(printable(text))}</bdi>"


def notebook_html(rows: Sequence[Row], notes: Iterable[str]) -> str:
    parts = [f'<div dir="ltr"><style>{STYLE}</style>']
    for caption, cells in rows:
        parts.append(_note(escape(printable(caption))) + (row_html(cells) if cells else ""))
    if key := _key([cell for row in rows for cell in row.cells]):
        parts.append(_note(key))
    parts += [_note(escape(printable(note))) for note in notes]
    return "\n".join([*parts, "</div>"])


def row_html(cells: Iterable[Cell]) -> str:
    """Special tokens and padding run from left to right, as the ids do.

    Each line of text between them takes the direction of its own script.
    """
    parts, line = [], ""
    for cell, colour in coloured(cells):
        drawn = _cell(cell, colour)
        if cell.kind in _INSIDE_TEXT:
            line, drawn = line + drawn, ""
        if drawn or cell.text.endswith("\n"):
            parts.append((line and f"<bdi>{line}</bdi>") + drawn)
            parts.append("<br>" * cell.text.endswith("\n"))
            line = ""
    parts.append(line and f"<bdi>{line}</bdi>")
    return f'<div class="tl-row">{"".join(parts)}</div>'


def _cell(cell: Cell, colour: int) -> str:
    drawn = _text(cell.text)
    if cell.kind == "dropped":
        return drawn
    if cell.kind == "padding" and cell.tokens > 1:
        drawn += f" × {cell.tokens:,}"
    elif cell.tokens > 1 or not cell.text:
        drawn += f"<sub>{cell.tokens}</sub>"
    style = colour if cell.kind == "token" else cell.kind
    title = f' title="{escape(cell.details)}"' if cell.details else ""
    # A name such as [UNK] is isolated, or its Latin letters would set the direction of the line.
    is_name = cell.kind != "token" and (cell.kind != "unknown" or cell.details)
    tag = "bdi" if is_name else "span"
    if cell.label:
        drawn += f'<bdi class="tl-label" dir="ltr">→<bdi>{_text(cell.label)}</bdi></bdi>'
    direction = ' dir="ltr"' * (tag == "bdi")
    drawn = f'<{tag} class="tl-{style}"{direction}{title}>{drawn}</{tag}>'
    return f"<u>{drawn}</u>" if cell.is_labelled else drawn


def _text(text: str) -> str:
    return "".join(
        escape(char)
        if char.isprintable()
        else f'<bdi class="tl-escape">{escape(token_escape(char))}</bdi>'
        for char in text
    )


def _key(cells: Sequence[Cell]) -> str:
    """Explains only the marks that occur."""
    occurs = {
        "<u>underlined</u> has a label": any(cell.is_labelled for cell in cells),
        "→ gives the label": any(cell.label for cell in cells),
        "a small number counts tokens that share characters": any(
            cell.kind == "token" and cell.tokens > 1 for cell in cells
        ),
    }
    return " · ".join(meaning for meaning, is_used in occurs.items() if is_used)


def _note(markup: str) -> str:
    return f'<div class="tl-note">{markup}</div>'
