"""Joining a shard's documents into rows of a given length, with a record of where each starts."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import gather, splits_of
from tokenloom._rows.best_fit import best_fit
from tokenloom.corpus._rows import Rows

# Conversations are fitted together this many rows' worth at a time. More would gain under 1%.
_ROWS_AT_ONCE = 512


def divided(batches: Iterable[Rows], length: int) -> Iterator[Rows]:
    """Text is joined and divided into full rows. What does not fill the last is dropped."""
    left_over: NDArray[np.int32] = np.empty(0, np.int32)
    left_starts: NDArray[np.int64] = np.empty(0, np.int64)
    for rows in batches:
        ids = np.concatenate([left_over, rows.ids])
        starts = np.concatenate([left_starts, len(left_over) + rows.row_splits[:-1]])
        end = len(ids) - len(ids) % length
        left_over, left_starts = ids[end:], np.unique(starts[starts >= end]) - end
        row_splits = np.arange(0, end + 1, length, dtype=np.int64)
        yield Rows(ids[:end], row_splits, None, np.union1d(starts[starts < end], row_splits[:-1]))


def fitted(batches: Iterable[Rows], length: int) -> Iterator[Rows]:
    """Conversations stay whole, so rows may be shorter. One that is too long loses its end."""
    held: list[Rows] = []
    for rows in batches:
        held.append(rows)
        if sum(len(each.ids) for each in held) >= _ROWS_AT_ONCE * length:
            yield _fit(held, length)
            held = []
    if held:
        yield _fit(held, length)


def _fit(batches: list[Rows], length: int) -> Rows:
    ids = np.concatenate([rows.ids for rows in batches])
    labels = np.concatenate([rows.labels for rows in batches if rows.labels is not None])
    lengths = np.concatenate([np.diff(rows.row_splits) for rows in batches])
    starts, sizes = splits_of(lengths)[:-1][lengths > 0], np.minimum(lengths[lengths > 0], length)
    longest_first = np.argsort(-sizes, kind="stable")
    bins = np.empty_like(sizes)
    bins[longest_first] = best_fit(sizes[longest_first], length)
    # Rows follow their first conversation's place in the input, rather than its size.
    firsts = np.unique(bins, return_index=True)[1][bins]
    order = np.argsort(firsts, kind="stable")
    cells, splits = gather(starts[order], (starts + sizes)[order])
    row_splits = np.append(splits[np.unique(firsts[order], return_index=True)[1]], splits[-1])
    return Rows(ids[cells], row_splits, labels[cells], splits[:-1])
