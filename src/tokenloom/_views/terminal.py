"""A drawing as text for a terminal, or for a pipe, where signs take the place of colours."""

from collections.abc import Sequence

from rich.text import Text

from tokenloom._views.drawing import Cell, coloured
from tokenloom._views.escapes import token_escape

_COLOURS = [f"black on {name}" for name in ("sky_blue1", "khaki1", "pale_green1", "pink1", "plum2")]
_STYLES = {
    "dropped": "",
    "special": "black on grey78",
    "unknown": "bright_white on red3",
    "masked": "bright_white on purple3",
    "padding": "dim",
    "remark": "bold italic",
}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SIGNS = "│⟦⟧"  # In the user's own text they are escaped, so that they cannot pass for ours.


def style_of(cell: Cell, colour: int) -> str:
    return _COLOURS[colour] if cell.kind == "token" else _STYLES[cell.kind]


def bare_text(cells: Sequence[Cell]) -> Text:
    """Only the text, in colour and on one line. It is for use above a table of the tokens."""
    parts = [("".join(map(token_escape, c.text)), style_of(c, n)) for c, n in coloured(cells)]
    return Text.assemble(*parts)


def row_text(cells: Sequence[Cell], *, has_colour: bool) -> Text:
    """⟦ and ⟧ enclose what is labelled. Without colour, │ stands between tokens."""
    drawn, is_open, follows_token = Text(), False, False
    for at, (cell, colour) in enumerate(coloured(cells)):
        is_token = cell.kind not in ("dropped", "remark")
        if cell.is_labelled and not is_open:
            drawn.append("⟦", "bold")
        elif is_token and follows_token and not has_colour:
            drawn.append("│")
        drawn.append(_text(cell), style_of(cell, colour) + " underline" * cell.is_labelled)
        is_last = at + 1 == len(cells)
        is_open = cell.is_labelled and not is_last and cells[at + 1].is_labelled
        if cell.kind != "dropped":
            follows_token = is_token
        follows_token &= is_open == cell.is_labelled
        if cell.is_labelled and not is_open:
            drawn.append("⟧", "bold")
        if cell.text.endswith("\n") and not is_last:
            drawn.append("\n")
            follows_token = False
    return drawn


def _text(cell: Cell) -> str:
    text = _escaped(cell.text)
    if cell.kind == "remark":
        return f" {text} "
    if cell.kind == "padding" and cell.tokens > 1:
        text += f" × {cell.tokens:,}"
    elif cell.tokens > 1 or not cell.text:
        text += str(cell.tokens).translate(_SUBSCRIPTS)
    return f"{text}→{_escaped(cell.label)}" if cell.label else text


def _escaped(text: str) -> str:
    return "".join(ascii(char)[1:-1] if char in _SIGNS else token_escape(char) for char in text)
