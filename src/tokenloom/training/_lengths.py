"""Row lengths, from whatever holds the rows."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import InputError, InputTypeError

Counts: TypeAlias = NDArray[np.int64]


def lengths_of(rows: Any) -> Counts:
    """Takes anything with `lengths`, plain lengths, rows of ids, or rows with `input_ids`."""
    given = getattr(rows, "lengths", rows)
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise TypeError(f"expected lengths or tokenized rows, not {given!r:.60}")
    if not (hasattr(given, "__array__") and _is_flat_integers(given)):
        given = [
            row if type(row) is int else _length(row, number) for number, row in enumerate(given)
        ]
    lengths = np.array(np.asarray(given), np.int64)
    if lengths.min(initial=0) < 0:
        raise InputError(f"a length cannot be {lengths.min()}", row=lengths.argmin())
    return lengths


def _is_flat_integers(values: Any) -> bool:
    array = np.asarray(values)
    return array.ndim == 1 and array.dtype.kind in "iu"


def _length(row: Any, number: int) -> int:
    if isinstance(row, np.integer):
        return int(row)
    ids: Any = row.get("input_ids") if isinstance(row, Mapping) else row
    if isinstance(ids, str | bytes) or not hasattr(ids, "__len__"):
        raise InputTypeError(
            f"expected a length, ids, or a mapping with input_ids, not {row!r:.60}; "
            "for texts, pass enc.tokenize(texts, add_special_tokens=True)",
            row=number,
        )
    return len(ids)
