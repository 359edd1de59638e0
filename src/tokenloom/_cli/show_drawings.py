"""What `tokenloom show` prints for one model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tokens import Tokens
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._views.drawing import (
    BOUNDARY,
    Cell,
    coloured,
    counted,
    left_out,
    with_accents_attached,
)
from tokenloom._views.escapes import printable
from tokenloom._views.of_ids import id_row, marked
from tokenloom._views.of_text import text_cells
from tokenloom._views.spelling import Spelling
from tokenloom._views.terminal import bare_text, row_text, style_of


def drawn_texts(
    enc: TextEncoder, texts: Sequence[str], tokens: Tokens, most: int | None, has_colour: bool
) -> Iterator[RenderableType]:
    """Each text as it was written, with the template's tokens where they go."""
    spelling, segments = Spelling(enc.vocab), tokens.sequence_ids
    is_unknown = tokens.ids == spelling.unknown_id
    unknown, count = enc.vocab.special_tokens.get("unk", ""), len(tokens.ids)
    most = count if most is None else most
    kept = [(0, count)] if count <= most else [(0, most - most // 3), (count - most // 3, count)]
    cells: list[Cell] = []
    for first, last in kept:
        cells += [left_out(count - most)] * bool(first)
        changes = np.flatnonzero(np.diff(segments[first:last])) + first + 1
        for run in np.split(np.arange(first, last), changes - first) if last else ():
            if segments[run[0]] < 0:
                cells += map(spelling.cell, tokens.ids[run].tolist())
                continue
            text, offsets = texts[segments[run[0]]], tokens.offsets[run]
            own = np.flatnonzero(segments == segments[run[0]])
            start = 0 if run[0] == own[0] else int(offsets.min())
            end = len(text) if run[-1] == own[-1] else int(offsets.max())
            if run[0] == own[0] and run[0] and segments[run[0] - 1] >= 0:
                cells.append(BOUNDARY)
            part = text_cells(text[start:end], (offsets - start).tolist(), is_unknown[run])
            cells += with_accents_attached(
                cell._replace(label=unknown) if cell.kind == "unknown" else cell for cell in part
            )
    yield row_text(cells, has_colour=has_colour)
    yield Text(counted(count, "token"))


def tabled_texts(
    enc: TextEncoder, texts: Sequence[str], tokens: Tokens
) -> Iterator[RenderableType]:
    """Each text on a line, and then a line for each token."""
    spelling, segments = Spelling(enc.vocab), tokens.sequence_ids
    styles = [""] * len(segments)
    for number, text in enumerate(texts):
        own = np.flatnonzero(segments == number)
        is_unknown = tokens.ids[own] == spelling.unknown_id
        cells = text_cells(text, tokens.offsets[own].tolist(), is_unknown)
        each = [style_of(cell, n) for cell, n in coloured(cells) for _ in range(cell.tokens)]
        for at, style in zip(own.tolist(), each, strict=True):
            styles[at] = style
        yield bare_text(cells)
    table = _table("span", "text")
    columns = tokens.ids.tolist(), tokens.offsets.tolist(), segments.tolist(), styles
    for token_id, (start, end), segment, style in zip(*columns, strict=True):
        if segment < 0:
            table.add_row(*_entry(enc, token_id), style="dim")
        else:
            shown = Text(printable(texts[segment][start:end]), style)
            table.add_row(*_entry(enc, token_id), f"{start}-{end}", shown)
    yield from ("", table, Text(f"{len(segments)} tokens"))


def drawn_ids(
    enc: TextEncoder, row: Mapping[str, Any], most: int | None, has_colour: bool, has_table: bool
) -> Iterator[RenderableType]:
    """A conversation or a stored row, of which only the ids are known."""
    ids = marked(row["input_ids"], labels=row.get("labels"), positions=row.get("position_ids"))
    caption, cells = id_row(ids, Spelling(enc.vocab), most, labels_are_ids=True)
    yield row_text(cells, has_colour=has_colour)
    if has_table:
        table = _table("label") if "labels" in row else _table()
        for token_id, label in zip(ids.ids.tolist(), ids.labels.tolist(), strict=True):
            table.add_row(*_entry(enc, token_id), *[str(label)] * (label != IGNORED_LABEL))
        yield from ("", table)
    yield Text(caption + " (between ⟦ and ⟧)" * bool(ids.is_labelled.any()))


def _table(*headings: str) -> Table:
    table = Table("id", "token", *headings, box=None, header_style="dim")
    table.columns[0].justify = "right"
    for column in table.columns[1::2]:
        column.overflow = "fold"
    return table


def _entry(enc: TextEncoder, token_id: int) -> tuple[str, Text]:
    piece = enc.vocab.id_to_token(token_id) if 0 <= token_id < len(enc.vocab) else None
    return str(token_id), Text(printable(piece or ""))
