"""Launches the kernels that turn a column of text into ragged tokens, one tile at a time."""

from typing import NamedTuple

import numpy as np

from tokenloom._core import Request
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.cuda.cells import Cells, Ragged
from tokenloom._runtime.cuda.columns import TextColumn
from tokenloom._runtime.cuda.device import Array, NeedsCpu
from tokenloom._runtime.cuda.hard_rows import Patch, patch_rows
from tokenloom._runtime.cuda.structs import Fields, record, struct_of
from tokenloom._runtime.cuda.tables import DeviceTables, survey_mode

_COUNTED = ("tokens", "words", "chars")  # The last two only when aligning.
_BITMAPS = (*_COUNTED, "row_starts", "taken")


class _FilledTile(NamedTuple):
    """A tile whose tokens are still in its slots."""

    fields: Fields  # Those that RankRows and GatherTokens share.
    stripes: int
    tokens: range  # Their numbers in the column.


def tokenize_column(
    tables: DeviceTables, cpu: Backend, column: TextColumn, request: Request
) -> Ragged:
    """The column's size in tokens is known only at its last tile. So that one is gathered straight
    into place, and the earlier ones into arrays of their own, from which they move."""
    device, run = tables.device, _Run(tables, column, request)
    earlier = [run.gathered(run.fill(tile)) for tile in range(len(column.tiles) - 1)]
    last = run.fill(len(earlier))
    patch = run.patch(cpu)

    count = last.tokens.stop + (patch.growth if patch else 0)
    cells = Cells.empty(device, count, aligned=request.align)
    moves = patch.others if patch else None
    for first, part in earlier:
        part.move(device, cells.placement(first, moves))
    run.gather(last, cells.placement(last.tokens.start, moves))
    if patch is None:
        return Ragged(cells, run.splits["tokens"])
    patch.cells.move(device, cells.placement(0, patch.places))
    return Ragged(cells, patch.splits)


class _Run:
    """What passes from one tile of a column to the next."""

    def __init__(self, tables: DeviceTables, column: TextColumn, request: Request) -> None:
        self._tables, self._column, self._request = tables, column, request
        self._device = tables.device
        cupy = self._device.cupy
        counted = _COUNTED if request.align else _COUNTED[:1]
        self.splits = {name: cupy.empty(len(column) + 1, np.int64) for name in counted}
        self._hard_rows = cupy.zeros(len(column), np.uint8)
        self._summary = cupy.zeros(len(struct_of("Summary")), np.int64)
        self._so_far = dict.fromkeys(struct_of("Summary"), 0)  # The summary as it was last read.

    def fill(self, number: int) -> _FilledTile:
        """Put a tile's tokens in its slots. Waits for the GPU once, to learn their number."""
        device, column = self._device, self._column
        text, rows = column.text(number), column.rows_of(number)
        stripes = -(-len(text) // device.geometry.stripe_bytes)
        # One more word, to count up to the end.
        bitmaps = device.cupy.zeros((len(_BITMAPS), stripes + 1), np.uint32)
        tile = self._tile(number, text, rows, bitmaps)
        self._match(tile, stripes)
        # The other kernels do without the text: its buffer may be refilled before they have run.
        fields = {"tile": tile | {"text": None, "letters": None}} | self._ranks(tile, rows, bitmaps)
        device.launch("rank_rows", len(rows) + 1, **fields)
        if number + 1 < len(column.tiles):
            column.prefetch(number + 1)

        first = self._so_far["tokens"]
        self._so_far = record("Summary", self._summary.get())
        if self._so_far["has_bad_offsets"]:
            raise NeedsCpu
        return _FilledTile(fields, stripes, range(first, self._so_far["tokens"]))

    def gather(self, tile: _FilledTile, placement: Fields) -> None:
        self._device.launch("gather_tokens", tile.stripes, **tile.fields, to=placement)

    def gathered(self, tile: _FilledTile) -> tuple[int, Cells]:
        """The number of the tile's first token, and its tokens."""
        cells = Cells.empty(self._device, len(tile.tokens), aligned=self._request.align)
        self.gather(tile, cells.placement(0, None))
        return tile.tokens.start, cells

    def patch(self, cpu: Backend) -> Patch | None:
        """The CPU's tokens for the "hard" rows: those that the kernels gave up on."""
        if not self._so_far["has_hard_rows"]:
            return None
        device, splits = self._device, self.splits["tokens"]
        rows = device.cupy.flatnonzero(self._hard_rows).get()
        return patch_rows(device, cpu, self._column, rows, splits, self._request)

    def _tile(self, number: int, text: Array, rows: range, bitmaps: Array) -> Fields:
        cupy, place = self._device.cupy, self._column.tiles[number]
        return {
            "text": text,
            "size": len(text),
            "origin": place.begin,
            "own_begin": place.own_begin - place.begin,
            "own_end": place.own_end - place.begin,
            "reach": self._device.geometry.reach_bytes,
            "offsets": self._column.offsets[rows.start :],
            "rows": len(rows),
            **{name: {"words": bitmaps[i]} for i, name in enumerate(_BITMAPS)},
            "slots": cupy.empty(len(text), np.uint32),
            "slot_spans": cupy.empty((len(text), 2), np.int32) if self._request.align else None,
            "hard_rows": self._hard_rows[rows.start :],
            "summary": self._summary,
            "letters": self._tables.letters,
        }

    def _match(self, tile: Fields, stripes: int) -> None:
        device, tables, request = self._device, self._tables, self._request
        device.launch("mark_rows", tile["rows"], tile=tile)
        device.launch(
            "survey",
            stripes,
            tile=tile,
            raw=tables.added_tokens(request, normalized=False),
            normalized=tables.added_tokens(request, normalized=True),
            mode=survey_mode(request),
        )
        device.launch(tables.kernel, stripes, tile=tile, model=tables.model)

    def _ranks(self, tile: Fields, rows: range, bitmaps: Array) -> Fields:
        """Three RowRanks. One running sum serves them all, as only differences are used."""
        device = self._device
        sums = device.cupy.empty((len(self.splits), bitmaps.shape[1]), np.int32)
        device.launch("count_bits", sums.size, words=bitmaps, counts=sums)
        device.accumulate(sums.reshape(-1))
        fields: Fields = dict.fromkeys(_COUNTED)
        for i, (name, splits) in enumerate(self.splits.items()):
            ranks = {"words": bitmaps[i], "sums": sums[i], "first": tile["own_begin"]}
            ranks["carried"] = self._so_far[name]
            fields[name] = {"ranks": ranks, "splits": splits[rows.start :]}
        return fields
