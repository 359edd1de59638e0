"""Launches the kernels that turn a column of text into ragged tokens, one tile at a time."""

from typing import NamedTuple

import numpy as np

from tokenloom._core import Request
from tokenloom._runtime.cuda.columns import TextColumn
from tokenloom._runtime.cuda.device import Array, NeedsCpu
from tokenloom._runtime.cuda.tables import DeviceTables, Fields, survey_mode

# A tile's margin, in units of `reach_bytes`. A token depends on its word's start, which depends on
# the character before it, which may be in an added token. Each link spans a reach and a character.
_MARGIN_REACHES = 4
_BITMAPS = 5  # Of Tile. The first three can be counted: tokens, words and characters.


class Cells(NamedTuple):
    """One entry for each token: TokenArrays in gpu/rows.h."""

    ids: Array
    offsets: Array | None
    word_ids: Array | None


class Ragged(NamedTuple):
    cells: Cells
    splits: Array


def tokenize_column(
    tables: DeviceTables, column: TextColumn, request: Request
) -> tuple[Ragged, Array | None]:
    """The tokens, and the "hard" rows: those that the kernels gave up on, for the CPU to redo."""
    cupy, step = tables.device.cupy, tables.device.geometry.tile_bytes
    run = _Run(tables, column, request)
    starts = range(column.begin, max(column.end, column.begin + 1), step)
    parts = [run.tile(start, min(start + step, column.end)) for start in starts]
    cells = parts[0]
    if len(parts) > 1:
        fields = zip(*parts, strict=True)
        cells = Cells(*(None if each[0] is None else cupy.concatenate(each) for each in fields))
    hard_rows = cupy.flatnonzero(run.hard_rows) if run.has_hard_rows else None
    return Ragged(cells, run.splits[0]), hard_rows


class _Run:
    """What passes from one tile of a column to the next."""

    def __init__(self, tables: DeviceTables, column: TextColumn, request: Request) -> None:
        self._tables, self._column, self._request = tables, column, request
        self._device = tables.device
        self._aligned = request.align
        cupy = self._device.cupy
        self._counts = [0, 0, 0] if self._aligned else [0]  # Of each counted bitmap, so far.
        self._summary = cupy.zeros(5, np.int64)
        self.splits = cupy.empty((len(self._counts), len(column) + 1), np.int64)
        self.hard_rows = cupy.zeros(len(column), np.uint8)
        self.has_hard_rows = False

    def tile(self, begin: int, end: int) -> Cells:
        """The tokens whose slots are these bytes. Waits for the GPU once, to learn their number."""
        device, column, cupy = self._device, self._column, self._device.cupy
        reach = device.geometry.reach_bytes
        origin = max(begin - _MARGIN_REACHES * reach, column.begin)
        text = column.bytes_between(device, origin, min(end + _MARGIN_REACHES * reach, column.end))
        size = len(text)
        stripes = -(-size // device.geometry.stripe_bytes)
        bitmaps = cupy.zeros(
            (_BITMAPS, stripes + 1), np.uint32
        )  # One more, to count up to the end.
        tile = (
            (text, size, origin, begin - origin, end - origin, reach, column.offsets, len(column)),
            tuple(bitmaps[i] for i in range(_BITMAPS)),
            cupy.empty(size, np.uint32),
            cupy.empty((size, 2), np.int32) if self._aligned else None,
            (self.hard_rows, self._summary, self._tables.letters),
        )
        self._fill_slots(tile, stripes)
        ranks = self._ranks(bitmaps, begin - origin)
        device.launch("rank_rows", len(column) + 1, tile=tile, ranks=ranks)

        count = self._read_summary()
        cells = Cells(
            cupy.empty(count, np.int32),
            cupy.empty((count, 2), np.int32) if self._aligned else None,
            cupy.empty(count, np.int32) if self._aligned else None,
        )
        device.launch("gather_tokens", stripes, tile=tile, ranks=ranks, cells=cells)
        return cells

    def _fill_slots(self, tile: Fields, stripes: int) -> None:
        device, tables, request = self._device, self._tables, self._request
        device.launch("mark_rows", len(self._column), tile=tile)
        device.launch(
            "survey",
            stripes,
            tile=tile,
            raw=tables.added_tokens(request, normalized=False),
            normalized=tables.added_tokens(request, normalized=True),
            mode=survey_mode(request),
        )
        device.launch(tables.kernel, stripes, tile=tile, model=tables.model)

    def _ranks(self, bitmaps: Array, own_begin: int) -> Fields:
        """Three RowRanks. One running sum serves them all, as only differences are used."""
        device, used = self._device, len(self._counts)
        sums = device.cupy.empty((used, bitmaps.shape[1]), np.int32)
        device.launch("count_bits", sums.size, words=bitmaps, counts=sums)
        device.accumulate(sums.reshape(-1))
        ranks = [
            (bitmaps[i], sums[i], own_begin, count, self.splits[i])
            for i, count in enumerate(self._counts)
        ]
        return *ranks, *[(None,) * 5] * (3 - used)

    def _read_summary(self) -> int:
        *counts, has_hard_rows, has_bad_offsets = self._summary.get().tolist()
        if has_bad_offsets:
            raise NeedsCpu
        self.has_hard_rows = bool(has_hard_rows)
        added: int = counts[0] - self._counts[0]
        self._counts = counts[: len(self._counts)]
        return added
