"""Draws a row of ids as a model sees it, with its padding and its labels."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._spec import IGNORED_LABEL
from tokenloom._views.drawing import (
    BOUNDARY,
    Cell,
    Row,
    are_marked_alike,
    counted,
    left_out,
    merged,
    with_accents_attached,
)
from tokenloom._views.spelling import Spelling


class MarkedIds(NamedTuple):
    """One row. Each array has a value for each id."""

    ids: NDArray[Any]
    is_padding: NDArray[np.bool_]
    is_labelled: NDArray[np.bool_]
    labels: NDArray[Any]
    is_start: NDArray[np.bool_]  # Of a sequence or a segment that is not the row's first.


def marked(
    ids: NDArray[Any],
    *,
    labels: NDArray[Any] | None = None,
    is_padding: NDArray[np.bool_] | None = None,
    positions: NDArray[Any] | None = None,
) -> MarkedIds:
    """A sequence starts wherever `positions` do not rise."""
    is_padding = np.zeros(len(ids), bool) if is_padding is None else is_padding
    labels = np.full(len(ids), IGNORED_LABEL) if labels is None else labels
    is_start = np.zeros(len(ids), bool)
    if positions is not None:
        is_start[1:] = (positions[1:] <= positions[:-1]) & ~is_padding[1:] & ~is_padding[:-1]
    return MarkedIds(ids, is_padding, labels != IGNORED_LABEL, labels, is_start)


def id_row(
    row: MarkedIds, spelling: Spelling, most: int | None, *, labels_are_ids: bool = False
) -> Row:
    """A row of more than `most` tokens loses its middle. A run of padding counts as one.

    A label that differs from its token is drawn as a token if `labels_are_ids`, and otherwise as
    a number, which is right for a class.
    """
    ids, is_padding = row.ids, row.is_padding
    repeats = np.zeros(len(ids), bool)
    repeats[1:] = is_padding[1:] & is_padding[:-1] & (ids[1:] == ids[:-1])
    repeats[1:] &= row.labels[1:] == row.labels[:-1]
    splits = np.append(np.flatnonzero(~repeats), len(ids))

    def cells(part: NDArray[Any]) -> list[Cell]:
        single = list(_cells(row, part.tolist(), spelling, labels_are_ids))
        return with_accents_attached(_whole_characters(single))

    if most is None or len(splits) - 1 <= most:
        return Row(_caption(row), cells(splits))
    head, tail = most - most // 3, len(splits) - 1 - most // 3
    for _ in range(3):  # A character has at most three bytes after its first.
        head -= spelling.continues_character(int(ids[splits[head]]))
        tail += spelling.continues_character(int(ids[splits[tail]]))
    hidden = slice(splits[head], splits[tail])
    gap = left_out(int(hidden.stop - hidden.start), int(row.is_labelled[hidden].sum()))
    return Row(_caption(row), [*cells(splits[: head + 1]), gap, *cells(splits[tail:])])


def _caption(row: MarkedIds) -> str:
    counts = {
        "sequences": row.is_start.any() * (row.is_start.sum() + 1),
        "labelled": row.is_labelled.sum(),
        "padding": row.is_padding.sum(),
    }
    tokens = counted(len(row.ids) - int(counts["padding"]), "token")
    return ", ".join([tokens, *(f"{count:,} {name}" for name, count in counts.items() if count)])


def _cells(
    row: MarkedIds, splits: Sequence[int], spelling: Spelling, labels_are_ids: bool
) -> Iterator[Cell]:
    for at, end in pairwise(splits):
        if row.is_start[at]:
            yield BOUNDARY
        cell = spelling.cell(int(row.ids[at]))
        if row.is_padding[at]:
            cell = cell._replace(kind="padding", tokens=end - at)
        if row.is_labelled[at]:
            cell, label = cell._replace(is_labelled=True), row.labels[at].item()
            if not labels_are_ids:
                cell = cell._replace(label=str(round(label, 4)))
            elif label != row.ids[at]:
                text = spelling.cell(label).text
                kind = cell.kind if row.is_padding[at] else "masked"
                cell = cell._replace(kind=kind, label=text.strip(" ") or text)
        yield cell


def _whole_characters(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Joins the tokens that share a character. Those that never complete one stay as bytes."""
    at = 0
    while at < len(cells):
        end = _end_of_character(cells, at)
        whole = cells[at]
        if end > at + 1:
            for cell in cells[at + 1 : end]:
                whole = merged(whole, cell)
            whole = whole._replace(text=_bytes(whole).decode(errors="surrogateescape"))
        yield whole
        at = end


def _end_of_character(cells: Sequence[Cell], start: int) -> int:
    """The end of the last cell that completes a character which an earlier one began."""
    decoder, end = codecs.getincrementaldecoder("utf-8")("surrogateescape"), start + 1
    decoder.decode(_bytes(cells[start]))
    for at in range(start + 1, len(cells)):
        if not decoder.getstate()[0] or not are_marked_alike(cells[start], cells[at]):
            break
        if text := decoder.decode(_bytes(cells[at])):
            if "\udc80" <= text[0] <= "\udcff":
                break
            end = at + 1
    return end


def _bytes(cell: Cell) -> bytes:
    return cell.text.encode(errors="surrogateescape")
