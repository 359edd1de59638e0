"""The dataset of fixed-length rows over several sets of documents."""

import operator
import sys
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tensors import on_host
from tokenloom._errors import InputError, Option, warn
from tokenloom._options import checked_seed, count, suggesting_options
from tokenloom.training._lengths import Counts
from tokenloom.training._mixing.shares import Shares, checked_weights
from tokenloom.training._mixing.stream import Stream
from tokenloom.training._stored import lengths_of_stored, part_of_row, sequence_starts


class Mixture:
    """A random-access dataset of rows of `length` tokens, each from one of several sets.

    Each set's documents are joined end to end, in a new order in each pass, and divided into rows.
    A row is a dict of `input_ids`, of `position_ids` that restart with each document, and of
    `labels`: the set's own if it has any, or else the ids, with -100 where a document starts.
    Collate the rows with a `PackedCollator`. If a loader only stacks them, call the model with
    `use_cache=False`, or transformers lets the documents attend to one another.

    - `sets`: a list of `Shards`, `Tokens` or other sequences of tokenized documents.
    - `weights`: each set's share of the rows. By default, its share of the tokens.
    - `rows`: the length of the dataset. By default, as many as all the sets' tokens fill. Raising
      it changes no earlier row.
    - `seed`: with a row's index, it decides that row.

    >>> from tokenloom.training import Mixture
    >>> web, code = [[1, 2, 3]], [[7, 8, 9, 10]]
    >>> mixture = Mixture([web, code], weights=[3, 1], length=4, rows=4)
    >>> mixture[0]["input_ids"].tolist(), mixture.spans(0)
    ([1, 2, 3, 1], [(0, 0, 0, 3), (0, 0, 0, 1)])
    >>> mixture.passes
    [4.0, 1.0]
    """

    @suggesting_options
    def __init__(
        self,
        sets: Sequence[Any],
        *,
        weights: Sequence[float] | None = None,
        length: int,
        rows: int | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(sets, list | tuple) or not sets:
            raise TypeError(f"Mixture takes a list of sets, such as [shards]; got {sets!r:.60}")
        self._sets = list(sets)
        self._length = count("length", length)
        self._seed = checked_seed(seed)
        self._open_streams()
        tokens = [stream.tokens for stream in self._streams]
        if weights is None:
            self._weights = list(map(Fraction, tokens if any(tokens) else [1] * len(tokens)))
        else:
            self._weights = checked_weights(weights, len(sets))
        for number, weight in enumerate(self._weights):
            if weight and not tokens[number]:
                raise ValueError(f"set {number} has no tokens; leave it out")
        self._shares = Shares(self._weights)
        self._rows = (
            self._filled_rows(tokens) if rows is None else count("rows", rows, most=sys.maxsize)
        )
        _warn_of_several_tokenizers(self._sets)

    @property
    def lengths(self) -> Counts:
        """The number of tokens in each row, for samplers."""
        return np.broadcast_to(np.int64(self._length), len(self))

    @property
    def passes(self) -> list[float]:
        """How many times all the rows together go through each set."""
        total = sum(self._weights)
        return [
            float(len(self) * self._length * weight / total / (stream.tokens or 1))
            for weight, stream in zip(self._weights, self._streams, strict=True)
        ]

    def spans(self, index: int) -> list[tuple[int, int, int, int]]:
        """The set, document, first token and end of each part of the row at `index`."""
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no row {index} among {len(self):,} rows")
        number, earlier_rows = self._shares.locate(index % len(self))
        start = earlier_rows * self._length
        spans = self._streams[number].spans(start, start + self._length)
        return [(number, *span) for span in spans]

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: int) -> dict[str, NDArray[np.int64]]:
        ids, labels = np.empty(self._length, np.int64), np.empty(self._length, np.int64)
        starts, filled = [], 0
        for number, document, start, end in self.spans(index):
            part = part_of_row(self._sets[number], document, start, end)
            fields = part if isinstance(part, Mapping) else {"input_ids": part}
            cells = slice(filled, filled + end - start)
            ids[cells] = on_host(fields["input_ids"])
            labels[cells] = _labels(fields, number, document)
            if "position_ids" in fields:  # It was stored packed, and so is several documents.
                starts += (filled + sequence_starts(fields["position_ids"])).tolist()
            else:
                starts.append(filled)
            filled = cells.stop
        labels[starts] = IGNORED_LABEL
        origins = np.repeat(starts, np.diff([*starts, filled]))
        return {"input_ids": ids, "position_ids": np.arange(filled) - origins, "labels": labels}

    def __repr__(self) -> str:
        passes = ", ".join(f"{each:.3g}" for each in self.passes)
        return f"<Mixture: {len(self)} rows of {self._length}; passes over each set: {passes}>"

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_streams", "_shares")
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._shares = Shares(self._weights)
        self._open_streams()

    def _open_streams(self) -> None:
        self._streams = [
            Stream(lengths_of_stored(each, "each set of a Mixture"), self._seed, number)
            for number, each in enumerate(self._sets)
        ]

    def _filled_rows(self, tokens: list[int]) -> int:
        total = sum(size for size, weight in zip(tokens, self._weights, strict=True) if weight)
        if total < self._length:
            raise InputError(
                f"the sets have {total} tokens, too few for one row of ",
                Option("length", self._length),
                "; lower it, or pass ",
                Option("rows"),
                " to repeat them",
            )
        return total // self._length


def _labels(fields: Mapping[str, Any], number: int, document: int) -> NDArray[Any]:
    labels = on_host(fields.get("labels", fields["input_ids"]))
    if labels.shape != (len(fields["input_ids"]),) or labels.dtype.kind not in "iu":
        raise InputError(
            f"the labels of set {number} must be one integer for each token; leave out that column",
            row=document,
        )
    return labels


def _warn_of_several_tokenizers(sets: list[Any]) -> None:
    """Not an error: a base model and its chat model, for one, differ but share their ids."""
    first_sets: dict[str, int] = {}
    for number, each in enumerate(sets):
        if manifest := getattr(each, "manifest", None):
            first_sets.setdefault(manifest["tokenizer"]["digest"], number)
    if len(first_sets) > 1:
        one, other, *_ = first_sets.values()
        warn(
            f"sets {one} and {other} were made with different tokenizers; "
            "unless those have the same ids, shard them again with one"
        )
