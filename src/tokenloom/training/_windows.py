"""Reads long stored rows as several short ones."""

import operator
from typing import Any

import numpy as np

from tokenloom._arrays.ragged import gather, splits_of
from tokenloom._errors import InputError, Option
from tokenloom._options import count, suggesting_options
from tokenloom.training._lengths import Counts
from tokenloom.training._stored import lengths_of_stored, part_of_row


class Windows:
    """A dataset of the windows of tokenized rows, in order. Every token is in a window.

    A window has the form of its row: ids, or a dict in which each per-token field is sliced.
    Empty rows are left out.

    - `rows`: shards, `Tokens`, rows of ids or rows with `input_ids`.
    - `max_length`: the most tokens in a window. Leave room for a template that is added later.
    - `overlap`: how many tokens a window shares with the one before.

    >>> from tokenloom.training import Windows
    >>> windows = Windows([[1, 2, 3, 4, 5], [6, 7]], max_length=3, overlap=1)
    >>> list(windows)
    [[1, 2, 3], [3, 4, 5], [6, 7]]
    >>> windows.span(1)
    (0, 2, 5)
    """

    @suggesting_options
    def __init__(self, rows: Any, *, max_length: int, overlap: int = 0) -> None:
        self._max_length = count("max_length", max_length)
        self._overlap = count("overlap", overlap, least=0)
        if self._overlap >= self._max_length:
            raise InputError(
                Option("overlap", overlap), " must be less than ", Option("max_length", max_length)
            )
        self._rows, self._row_lengths = rows, lengths_of_stored(rows, "Windows")
        counts = window_counts(self._row_lengths, self._max_length, self._overlap)
        self._splits = splits_of(counts * (self._row_lengths > 0))

    @property
    def lengths(self) -> Counts:
        """The number of tokens in each window."""
        counts = np.diff(self._splits)
        starts = window_numbers(counts) * (self._max_length - self._overlap)
        lengths: Counts = np.minimum(self._row_lengths.repeat(counts) - starts, self._max_length)
        return lengths

    def span(self, index: int) -> tuple[int, int, int]:
        """The source row, first token and end of the window at `index`."""
        index = range(len(self))[operator.index(index)]
        row = int(self._splits.searchsorted(index, "right")) - 1
        start = (index - self._splits.item(row)) * (self._max_length - self._overlap)
        return row, start, min(start + self._max_length, self._row_lengths.item(row))

    def __len__(self) -> int:
        return int(self._splits[-1])

    def __getitem__(self, index: int) -> Any:
        return part_of_row(self._rows, *self.span(index))

    def __repr__(self) -> str:
        rows = len(self._row_lengths)
        return f"<Windows: {len(self)} of up to {self._max_length} tokens, from {rows} rows>"


def window_counts(lengths: Counts, size: int | Counts, overlap: int) -> Counts:
    """As many as a call with `overlap` makes: the last is the first that reaches the row's end."""
    excess, step = np.maximum(lengths - size, 0), np.maximum(size - overlap, 1)
    counts: Counts = 1 + (excess + step - 1) // step
    return counts


def window_numbers(counts: Counts) -> Counts:
    """Each window's number within its row."""
    return gather(np.zeros_like(counts), counts)[0]
