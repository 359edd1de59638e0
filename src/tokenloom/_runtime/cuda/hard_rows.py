"""Has the CPU tokenize the rows that the kernels gave up on, and makes room for its tokens.

That happens before the column's tokens are put together, so it adds no pass over them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.arrow import ArrowColumn, arrow_strings
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import NO_RULES
from tokenloom._arrays.texts import TextColumns
from tokenloom._core import Request
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.cuda.cells import DROPPED, Cells, Stretches
from tokenloom._runtime.cuda.columns import TextColumn
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu


class Patch(NamedTuple):
    cells: Cells  # The CPU's tokens.
    places: Stretches  # Where they go.
    others: Stretches  # Where the kernels' tokens go.
    growth: int  # How many more tokens the column has with it.
    splits: Array  # Of the column, with it.


def patch_rows(
    device: Device,
    cpu: Backend,
    column: TextColumn,
    rows: NDArray[np.int64],
    splits: Array,
    request: Request,
) -> Patch:
    """`splits` are those of the kernels' tokens."""
    strings = ArrowColumn(arrow_strings(*column.on_host(rows)))
    try:
        tokens = cpu.tokenize(TextColumns((strings,)), request, NO_RULES)
    except ValueError:
        raise NeedsCpu from None  # So that the message counts rows as the caller does.
    cells = Cells(device.upload(tokens.ids))
    if request.align:
        cells = Cells(cells.ids, device.upload(tokens.offsets), device.upload(tokens.word_ids))

    bounds = splits[device.upload(np.stack([rows, rows + 1], axis=1))].get()
    begins, ends = bounds.T
    growths = tokens.lengths - (ends - begins)
    shifts = splits_of(growths)  # The growth before each of these rows, and after the last.
    places = Stretches(device.upload(tokens.row_splits[:-1]), device.upload(begins + shifts[:-1]))
    # From token 0 on, a stretch that is kept alternates with a row that is dropped.
    targets = np.stack([np.full_like(ends, DROPPED), ends + shifts[1:]], axis=1)
    others = Stretches(device.upload(np.append(0, bounds)), device.upload(np.append(0, targets)))

    moved = device.cupy.zeros(len(splits), np.int64)
    moved[device.upload(rows + 1)] = device.upload(growths)
    device.accumulate(moved)
    moved += splits
    return Patch(cells, places, others, int(shifts[-1]), moved)
