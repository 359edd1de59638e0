"""Plans which rows share a packed row."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.tokens import Tokens, rules_of
from tokenloom._options import checked_seed, count, suggesting_options
from tokenloom._rows.best_fit import best_fit
from tokenloom.training._lengths import Counts, lengths_of
from tokenloom.training._stored import sliced
from tokenloom.training._views import item_at
from tokenloom.training._windows import window_numbers


class Packing:
    """A dataset whose items are lists of rows that together fit `max_length`, by best fit.

    Each row is one sequence, or several if it is longer than `max_length`. Empty rows are left
    out. Items with the longest sequences come first, so shuffle them for a `PackedCollator`.

    - `rows`: `Tokens`, shards, rows of ids or rows with `input_ids`; or plain lengths, for `spans`.
    - `seed`: decides which of the rows of one length go together.

    >>> from tokenloom.training import Packing
    >>> packing = Packing([[1, 2, 3], [4, 5], [6]], max_length=4)
    >>> list(packing), packing.fill
    ([[[1, 2, 3], [6]], [[4, 5]]], 0.75)
    >>> packing.spans(0)
    [(0, 0, 3), (2, 0, 1)]
    """

    _labels: Tokens | None = None  # A pickle of release 0.1 has none.

    @suggesting_options
    def __init__(self, rows: Any, *, max_length: int, seed: int = 0) -> None:
        if isinstance(rows, Mapping):
            raise TypeError("Packing takes unpadded rows, such as the Tokens of enc.tokenize")
        rows = _tokens_of_subset(rows)
        self._rows = list(rows) if isinstance(rows, Iterator) else rows
        self._max_length = count("max_length", max_length)
        random = np.random.default_rng(checked_seed(seed))
        self._spans = _sequences(lengths_of(self._rows), self._max_length)
        sizes = self._spans[:, 2] - self._spans[:, 1]
        shuffled = random.permutation(len(sizes))
        longest_first = shuffled[_stable_order(self._max_length - sizes[shuffled])]
        bins = best_fit(sizes[longest_first], self._max_length)
        self._order = longest_first[_stable_order(bins)]
        self._splits = splits_of(np.bincount(bins))
        self._token_count = int(sizes.sum())
        self._type_ids = None
        if isinstance(rows, Tokens) and hasattr(rows, "labels"):
            self._labels = Tokens(rows.labels, rows.row_splits)
        if isinstance(rows, Tokens) and "token_type_ids" in rules_of(rows).settings.model_inputs:
            self._type_ids = Tokens(rows.type_ids, rows.row_splits)

    @property
    def fill(self) -> float:
        """The share of `len(self) * max_length` cells that hold a token."""
        return self._token_count / (len(self) * self._max_length) if len(self) else 1.0

    def spans(self, index: int) -> list[tuple[int, int, int]]:
        """The source row, first token and end of each sequence of the packed row at `index`."""
        index = range(len(self))[operator.index(index)]
        sequences = self._order[self._splits[index] : self._splits[index + 1]]
        return [(row, start, end) for row, start, end in self._spans[sequences].tolist()]

    def __len__(self) -> int:
        return len(self._splits) - 1

    def __getitem__(self, index: int) -> list[Any]:
        return [self._sequence(*span) for span in self.spans(index)]

    def __repr__(self) -> str:
        return f"<Packing: {len(self)} rows of {self._max_length}, {self.fill:.1%} full>"

    def _sequence(self, number: int, start: int, end: int) -> Any:
        row = item_at(self._rows, number)
        if isinstance(row, Mapping):
            return sliced(row, start, end)
        if isinstance(row, int | np.integer):
            raise TypeError("this packing was planned from lengths alone; use its spans(index)")
        others = {"token_type_ids": self._type_ids, "labels": self._labels}
        fields = {name: rows[number][start:end] for name, rows in others.items() if rows}
        return {"input_ids": row[start:end], **fields} if fields else row[start:end]


def _tokens_of_subset(rows: Any) -> Any:
    """One by one, the rows of torch's `Subset` of `Tokens` would be bare ids, without labels."""
    if hasattr(rows, "dataset") and hasattr(rows, "indices"):
        whole = _tokens_of_subset(rows.dataset)
        if isinstance(whole, Tokens):
            return whole[np.asarray(rows.indices)]
    return rows


def _sequences(lengths: Counts, max_length: int) -> Counts:
    """The row, start and end of each sequence."""
    counts = -(-lengths // max_length)
    rows = np.arange(len(lengths)).repeat(counts)
    starts = window_numbers(counts) * max_length
    return np.stack([rows, starts, np.minimum(starts + max_length, lengths[rows])], axis=1)


def _stable_order(keys: Counts) -> Counts:
    """NumPy sorts keys of 16 bits or fewer by radix, several times faster."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
