"""The core's arrays, padded or ragged, in the forms that the original returns."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.tensors import from_numpy
from tokenloom._arrays.tokens import Tokens
from tokenloom.compat.transformers._original import BatchEncoding

TENSOR_KINDS = ("pt", "np")  # Equal to the members of TensorType, which are strings.


class Table:
    """A column is an array with a cell for each token: 2-D if rows are padded, else flat."""

    def __init__(self, rows: Batch | Tokens) -> None:
        self.rows = rows
        self.inputs: dict[str, Any]
        self.width: int | None = None  # If rows are padded.
        if isinstance(rows, Batch):
            self.inputs = rows
            self._count, self.width = rows["input_ids"].shape
        else:
            self.inputs = {"input_ids": rows.ids, "token_type_ids": rows.type_ids}
            self._splits: list[int] = rows.row_splits.tolist()
            self._count = len(self._splits) - 1

    def __len__(self) -> int:
        return int(self._count)

    def attention_mask(self) -> Any:
        if self.width is None:
            return np.ones(self._splits[-1], np.int8)
        return self.inputs["attention_mask"]

    def lengths(self) -> NDArray[np.int64]:
        """Padding included."""
        return self.rows.lengths if self.width is None else np.full(self._count, self.width)

    def longest(self) -> int:
        if self.width is not None:
            return self.width
        return self._splits[1] if self._count == 1 else int(self.rows.lengths.max())

    def row(self, column: NDArray[Any], index: int) -> Any:
        if self.width is None:
            return column[self._splits[index] : self._splits[index + 1]]
        return column[index]

    def exports_tensors(self, kind: Any) -> bool:
        """The original finds its own shapes and errors for ragged or empty rows."""
        return kind in TENSOR_KINDS and bool(self.width or (self._count == 1 and self.longest()))

    def export(self, columns: dict[str, NDArray[Any]], kind: Any) -> dict[str, Any]:
        if not self.exports_tensors(kind):
            return {name: self._lists(column) for name, column in columns.items()}
        if self.width is None:
            columns = {name: column[None] for name, column in columns.items()}
        convert = tensor_maker(kind)
        return {k: convert(column.astype(np.int64, copy=False)) for k, column in columns.items()}

    def _lists(self, column: NDArray[Any]) -> Any:
        if column.dtype == bool:
            column = column.view(np.int8)
        if self.width is not None:
            return column.tolist() if column.ndim == 2 else list(map(spans, column))
        flat = column.tolist() if column.ndim == 1 else spans(column)
        return [flat[start:end] for start, end in pairwise(self._splits)]


def spans(offsets: NDArray[np.int32]) -> list[tuple[int, int]]:
    return list(zip(*offsets.T.tolist(), strict=True))


@cache
def tensor_maker(kind: Any) -> Callable[[Any], Any]:
    return (from_numpy("pt") if kind == "pt" else None) or np.asarray


def batch_encoding(data: dict[str, Any], encodings: Any = None, segments: int | None = None) -> Any:
    encoded = BatchEncoding(n_sequences=segments)
    encoded.data = data  # The constructor would copy it key by key.
    encoded._encodings = encodings
    return encoded
