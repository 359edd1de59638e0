"""Draws a text as it was written, divided where its tokens' offsets say."""

from collections.abc import Iterable, Sequence

from tokenloom._views.drawing import Cell


def text_cells(text: str, offsets: Iterable[Sequence[int]], unknown: Iterable[bool]) -> list[Cell]:
    """Tokens whose spans overlap, as those of one character do, share a cell."""
    cells: list[Cell] = []
    done = 0
    for (start, end), is_unknown in zip(offsets, unknown, strict=True):
        if start > done:
            cells.append(Cell(text[done:start], "dropped", 0))
        shared = cells.pop() if cells and start < done else Cell("", tokens=0)
        kind = "unknown" if is_unknown else shared.kind
        cells.append(Cell(shared.text + text[max(start, done) : end], kind, shared.tokens + 1))
        done = max(done, start, end)
    return [*cells, Cell(text[done:], "dropped", 0)] if text[done:] else cells
