"""One way to read the aligned rows of a padded `Batch` and of ragged `Tokens`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.tensors import like, on_host
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError


class AlignedRows:
    """Every array is flat: row i is the cells from `splits[i]` to `splits[i + 1]`."""

    def __init__(self, rows: Batch | Tokens) -> None:
        if not isinstance(rows, Batch | Tokens):
            raise TypeError(f"expected a Batch or Tokens, not {type(rows).__name__}")
        try:
            self.offsets = on_host(rows.offsets).reshape(-1, 2)
        except AttributeError:
            raise ValueError("these rows have no alignment; encode them with align=True") from None
        self.word_ids = on_host(rows.word_ids).ravel()
        self.sequence_ids = on_host(rows.sequence_ids).ravel()
        self.source_rows: list[int] = rows.source_rows.tolist()
        if isinstance(rows, Tokens):
            self.ids, self.splits = rows.ids, rows.row_splits
            self.real = np.ones(len(self.ids), bool)
        else:
            ids = on_host(rows["input_ids"])
            self.ids, self.splits = ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1]
            self.real = on_host(rows.get("attention_mask", np.ones_like(ids))).ravel() != 0

    def __iter__(self) -> Iterator[tuple[int, slice]]:
        """Each row's source row and cells."""
        cells = (slice(start, end) for start, end in pairwise(self.splits.tolist()))
        return zip(self.source_rows, cells, strict=True)

    def per_sample(self, values: Any, name: str) -> dict[int, Any]:
        """The value for each source row, taken by position."""
        try:
            return {source: item_at(values, source) for source in self.source_rows}
        except IndexError:
            raise ValueError(
                f"these rows come from samples up to row {max(self.source_rows)}, but {name} has "
                "fewer; give one for each sample that was encoded"
            ) from None


def item_at(column: Any, position: int) -> Any:
    """pandas would go by label, and Arrow would give a scalar of its own."""
    item = getattr(column, "iloc", column)[position]
    return item.as_py() if hasattr(item, "as_py") else item


def flat_logits(
    logits: Any, view: AlignedRows, name: str, classes: int | None = None
) -> NDArray[np.float64]:
    """One for each cell of the view; or, with `classes`, that many."""
    each = () if classes is None else (classes,)
    rows = [on_host(row) for row in (on_host(logits) if hasattr(logits, "shape") else logits)]
    widths = np.diff(view.splits).tolist()
    if len(rows) != len(widths):
        raise ValueError(f"{name} has {len(rows)} rows for {len(widths)} windows")
    for number, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if row.shape != (width, *each):
            raise InputError(
                f"{name} has the shape {row.shape} for {width} tokens",
                f" and {classes} tags; " if each else "; ",
                "logits keep their padding for a Batch, and must lose it for Tokens",
                row=number,
            )
    return np.concatenate([np.empty((0, *each)), *rows])


def shaped_like(rows: Batch | Tokens, view: AlignedRows, labels: NDArray[np.int64]) -> Any:
    """Flat labels as a 2-D tensor for a `Batch`, or as a list of rows for `Tokens`."""
    if isinstance(rows, Tokens):
        return [labels[row] for _, row in view]
    return like(rows["input_ids"], labels.reshape(tuple(rows["input_ids"].shape)))
