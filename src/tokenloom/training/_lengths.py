"""Row lengths, from whatever holds the rows."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import InputError, InputTypeError

Counts: TypeAlias = NDArray[np.int64]


def lengths_of(rows: Any) -> Counts:
    """Takes anything with `lengths`, plain lengths, rows of ids, or rows with `input_ids`.

    The result cannot be changed through `rows`, and may be read-only.
    """
    if _is_of_torch(rows, "Subset") and _knows_lengths(rows.dataset):
        return lengths_of(rows.dataset)[np.asarray(rows.indices, np.int64)]
    if _is_of_torch(rows, "ConcatDataset"):
        return np.concatenate([lengths_of(each) for each in rows.datasets])
    given = getattr(rows, "lengths", rows)
    if not isinstance(given, Iterable) and _is_dataset(given):
        given = map(given.__getitem__, range(len(given)))
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise TypeError(f"expected lengths or tokenized rows, not {given!r:.60}")
    if not (hasattr(given, "__array__") and _is_flat_integers(given)):
        given = [
            row if type(row) is int else _length(row, number) for number, row in enumerate(given)
        ]
    lengths = np.asarray(given)
    lengths = lengths.astype(np.int64, copy=lengths.flags.writeable or not lengths.flags.owndata)
    if lengths.min(initial=0) < 0:
        raise InputError(f"a length cannot be {lengths.min()}", row=lengths.argmin())
    return lengths


def is_packed(row: Any) -> bool:
    """Whether this is a list of sequences, as each item of a `Packing` is."""
    if not isinstance(row, list) or not row:
        return False
    return isinstance(row[0], Mapping | list | tuple) or getattr(row[0], "ndim", 0) > 0


def _is_of_torch(rows: Any, name: str) -> bool:
    """A subclass does not count, since it may change the rows."""
    return type(rows).__name__ == name and type(rows).__module__.startswith("torch.")


def _knows_lengths(rows: Any) -> bool:
    """Whether `lengths_of` need not read the rows."""
    if _is_of_torch(rows, "Subset"):
        return _knows_lengths(rows.dataset)
    if _is_of_torch(rows, "ConcatDataset"):
        return all(map(_knows_lengths, rows.datasets))
    return hasattr(rows, "lengths")


def _is_dataset(rows: Any) -> bool:
    return hasattr(rows, "__getitem__") and hasattr(rows, "__len__")


def _is_flat_integers(values: Any) -> bool:
    array = np.asarray(values)
    return array.ndim == 1 and array.dtype.kind in "iu"


def _length(row: Any, number: int) -> int:
    if isinstance(row, np.integer):
        return int(row)
    if is_packed(row):
        return sum(_length(sequence, number) for sequence in row)
    ids: Any = row.get("input_ids") if isinstance(row, Mapping) else row
    if isinstance(ids, str | bytes) or not hasattr(ids, "__len__"):
        raise InputTypeError(
            f"expected a length, ids, or a mapping with input_ids, not {row!r:.60}; "
            "for texts, pass enc.tokenize(texts, add_special_tokens=True)",
            row=number,
        )
    return len(ids)
