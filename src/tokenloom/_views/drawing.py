"""What is drawn, whatever it is drawn on: rows of cells."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "token",  # Text that one or more ordinary tokens stand for.
    "dropped",  # Text that no token stands for, such as the spaces between BERT's words.
    "special",
    "unknown",
    "masked",  # The mask token, or a random token that masking put in a word's place.
    "padding",
    "remark",  # Not a token: where a packed sequence starts, or what was left out.
]

COLOURS = 5


class Cell(NamedTuple):
    """One token, or several that cannot be drawn apart, such as the bytes of one character.

    Its texts are not yet escaped. A byte of an incomplete character is held as Python's
    `surrogateescape` holds it.
    """

    text: str
    kind: Kind = "token"
    tokens: int = 1
    is_labelled: bool = False
    label: str = ""  # What is to be predicted here, if that is not the token itself.
    details: str = ""  # The ids and pieces, for a tooltip.


class Row(NamedTuple):
    caption: str
    cells: list[Cell]


BOUNDARY = Cell("‖", "remark", 0, details="another sequence starts here")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def left_out(tokens: int, labelled: int = 0) -> Cell:
    labels = f", {labelled:,} labelled" if labelled else ""
    return Cell(f"… {counted(tokens, 'more token')}{labels} …", "remark", 0)


def are_marked_alike(first: Cell, second: Cell) -> bool:
    """Whether one cell can stand for both without hiding a label."""
    return (
        first.kind == second.kind == "token"
        and first.is_labelled == second.is_labelled
        and not (first.label or second.label)
    )


def merged(first: Cell, second: Cell) -> Cell:
    return first._replace(
        text=first.text + second.text,
        tokens=first.tokens + second.tokens,
        details=f"{first.details}\n{second.details}".strip("\n"),
    )


def with_accents_attached(cells: Iterable[Cell]) -> list[Cell]:
    """A token of combining marks alone has no width, so it is counted in the cell before it."""
    kept: list[Cell] = []
    for cell in cells:
        is_accent = all(unicodedata.category(char) in ("Mn", "Me") for char in cell.text)
        if kept and cell.text and is_accent and are_marked_alike(kept[-1], cell):
            kept[-1] = merged(kept[-1], cell)
        elif cell.text and is_accent and cell.kind == "token":
            kept.append(cell._replace(text="◌" + cell.text))
        else:
            kept.append(cell)
    return kept


def coloured(cells: Iterable[Cell]) -> Iterator[tuple[Cell, int]]:
    """Each cell with the number of its colour, which only ordinary tokens use."""
    colours = cycle(range(COLOURS))
    return ((cell, next(colours) if cell.kind == "token" else 0) for cell in cells)
