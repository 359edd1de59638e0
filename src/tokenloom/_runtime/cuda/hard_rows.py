"""Has the CPU tokenize the rows that the kernels gave up on, and puts its tokens in their place."""

from typing import Any

import numpy as np

from tokenloom._arrays.arrow import ArrowColumn, arrow_strings
from tokenloom._arrays.template import NO_RULES
from tokenloom._arrays.texts import TextColumns
from tokenloom._core import Request
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.cuda.columns import TextColumn
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu
from tokenloom._runtime.cuda.tokenizing import Cells, Ragged


def mend_rows(
    device: Device, cpu: Backend, column: TextColumn, ragged: Ragged, rows: Array, request: Request
) -> Ragged:
    cupy, begins = device.cupy, column.offsets[rows]
    places, offsets = _gather(device, begins, column.offsets[rows + 1] - begins)
    strings = ArrowColumn(arrow_strings(offsets.get(), column.bytes_at(places)))
    try:
        tokens = cpu.tokenize(TextColumns((strings,)), request, NO_RULES)
    except ValueError:
        raise NeedsCpu from None  # So that the message counts rows as the caller does.

    starts, lengths = ragged.splits[:-1].copy(), ragged.splits[1:] - ragged.splits[:-1]
    starts[rows] = device.upload(tokens.row_splits[:-1] + len(ragged.cells.ids))
    lengths[rows] = device.upload(tokens.lengths)
    chosen, splits = _gather(device, starts, lengths)

    def merged(old: Array | None, name: str) -> Any:
        if old is None:
            return None
        return cupy.concatenate([old, device.upload(getattr(tokens, name))])[chosen]

    return Ragged(Cells(*map(merged, ragged.cells, Cells._fields)), splits)


def _gather(device: Device, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The indices of these ranges, one after another, and the splits between them."""
    cupy = device.cupy
    splits = cupy.zeros(len(lengths) + 1, np.int64)
    splits[1:] = lengths
    device.accumulate(splits)
    cells = cupy.arange(int(splits[-1]), dtype=np.int64)
    cells += (starts - splits[:-1])[cupy.searchsorted(splits[1:], cells, side="right")]
    return cells, splits
