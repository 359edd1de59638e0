"""Reads parts of single rows, from whatever holds the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tokenloom._arrays.tensors import on_host
from tokenloom._arrays.tokens import Tokens, rules_of
from tokenloom.training._lengths import Counts, is_packed, lengths_of
from tokenloom.training._views import item_at


def lengths_of_stored(rows: Any, reader: str) -> Counts:
    """For a dataset that will read parts of these rows later, by their numbers."""
    is_dataset = hasattr(rows, "__getitem__") and hasattr(rows, "__len__")
    if not is_dataset or isinstance(rows, str | bytes | Mapping):
        raise TypeError(
            f"{reader} takes Shards, Tokens or another sequence of tokenized rows, "
            f"not {rows!r:.60}; open a folder with tokenloom.corpus.Shards"
        )
    lengths = lengths_of(rows)
    first = item_at(rows, 0) if len(lengths) else []
    lacks_ids = isinstance(first, Mapping) and "input_ids" not in first
    if lacks_ids or isinstance(first, int | np.integer) or is_packed(first):
        raise TypeError(f"{reader} takes rows of ids or rows with input_ids, not {first!r:.60}")
    return lengths


def part_of_row(rows: Any, number: int, start: int, end: int) -> Any:
    """Some of a row's ids; or, if the row has fields, a dict with those tokens' values."""
    row = _row(rows, number)
    return sliced(row, start, end) if isinstance(row, Mapping) else row[start:end]


def sliced(row: Mapping[str, Any], start: int, end: int) -> dict[str, Any]:
    """A field that does not have a value for each token is kept whole."""
    length = len(row["input_ids"])
    return {
        name: values[start:end] if _has_length(values, length) else values
        for name, values in row.items()
    }


def sequence_starts(position_ids: Any) -> Counts:
    """Where each sequence of a packed row starts: wherever the positions do not rise."""
    positions = on_host(position_ids)
    return np.flatnonzero(np.diff(positions, prepend=positions[:1]) <= 0)


def _row(rows: Any, number: int) -> Any:
    """A row of `Tokens` is bare ids, so its other fields come from `Tokens` of that one row."""
    take = getattr(rows, "__getitems__", None)
    chosen = take([number]) if take else None
    if not isinstance(chosen, Tokens):
        return item_at(rows, number) if chosen is None else chosen[0]
    fields = {"input_ids": chosen.ids}
    if "token_type_ids" in rules_of(chosen).settings.model_inputs:
        fields["token_type_ids"] = chosen.type_ids
    if (labels := getattr(chosen, "labels", None)) is not None:
        fields["labels"] = labels
    return fields if len(fields) > 1 else chosen.ids


def _has_length(values: Any, length: int) -> bool:
    is_sequence = isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0
    return is_sequence and len(values) == length
