"""A column of text as the kernels take it: offsets on the GPU, and its bytes a tile at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.device_columns import device_buffers, is_on_device
from tokenloom._arrays.ragged import splits_of
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu

# A tile's margin, in units of `reach_bytes`. A token depends on its word's start, which depends on
# the character before it, which may be in an added token. Each link spans a reach and a character.
_MARGIN_REACHES = 4


class TileRange(NamedTuple):
    """Places among the column's bytes: the tile with its margins, and its own bytes."""

    begin: int
    end: int
    own_begin: int
    own_end: int


class TextColumn(ABC):
    offsets: Array  # int64. Only the first and last have been checked.
    tiles: list[TileRange]  # At least one.

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @abstractmethod
    def text(self, tile: int) -> Array:
        """The tile's bytes, for kernels on the current stream.

        Take the tiles in order, and wait for the kernels that read one before taking the next.
        """

    def prefetch(self, tile: int) -> None:  # noqa: B027
        """Call it for each tile but the first, once the kernels of the one before are queued."""

    def rows_of(self, tile: int) -> range:
        """Rows among which are all that touch the tile."""
        return range(len(self))

    @abstractmethod
    def on_host(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        """The offsets and bytes of a column of just these rows."""

    def wait_for_copies(self) -> None:  # noqa: B027
        """Call it before dropping a column whose tiles were not all waited for."""


@contextmanager
def read_column(device: Device, source: Any, threads: int) -> Iterator[TextColumn]:
    on_device = is_on_device(source)
    column = _DeviceColumn(device, source) if on_device else _HostColumn(device, source, threads)
    try:
        yield column
    except BaseException:
        column.wait_for_copies()
        raise


def _tile_ranges(begin: int, end: int, step: int, reach: int) -> list[TileRange]:
    margin = _MARGIN_REACHES * reach
    return [
        TileRange(max(at - margin, begin), min(at + step + margin, end), at, min(at + step, end))
        for at in range(begin, max(end, begin + 1), step)
    ]


class _DeviceColumn(TextColumn):
    def __init__(self, device: Device, source: Any) -> None:
        if (buffers := device_buffers(source)) is None:
            raise NeedsCpu
        for array in buffers:
            device.check_holds(array)
        self._device = device
        self.offsets = buffers[0].astype(np.int64, order="C")
        self._data = device.cupy.ascontiguousarray(buffers[1])
        ends = self.offsets[:: max(len(self), 1)].get().tolist()
        if not 0 <= ends[0] <= ends[-1] <= len(self._data):
            raise NeedsCpu
        geometry = device.geometry
        self.tiles = _tile_ranges(ends[0], ends[-1], geometry.tile_bytes, geometry.reach_bytes)

    def text(self, tile: int) -> Array:
        return self._data[self.tiles[tile].begin : self.tiles[tile].end]

    def on_host(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        device = self._device
        begins, ends = self.offsets[device.upload(np.stack([rows, rows + 1]))].get()
        splits = splits_of(ends - begins)
        copy = device.cupy.empty(int(splits[-1]), np.uint8)
        device.launch(
            "copy_rows",
            len(copy),
            text=self._data,
            begins=device.upload(begins),
            splits=device.upload(splits),
            rows=len(rows),
            copy=copy,
        )
        return splits, copy.get()


class _HostColumn(TextColumn):
    """The core packs each tile into pinned memory, from which the GPU copies it.

    Tiles take turns in two pairs of buffers. While the kernels read one tile, the next is packed,
    and copied on a stream of its own.
    """

    def __init__(self, device: Device, source: Any, threads: int) -> None:
        try:
            self._packer = _core.TextPacker(source, threads)
        except (TypeError, ValueError):
            raise NeedsCpu from None  # So that the message counts rows as the caller does.
        self._device, cupy, geometry = device, device.cupy, device.geometry
        self._host_offsets = device.pinned(len(self._packer) + 1, np.int64)
        self._packer.measure(self._host_offsets)
        step = min(geometry.tile_bytes, geometry.host_tile_bytes)
        self.tiles = _tile_ranges(0, int(self._host_offsets[-1]), step, geometry.reach_bytes)

        size = max(tile.end - tile.begin for tile in self.tiles)
        self._buffers = [
            (device.pinned(size, np.uint8), cupy.empty(size, np.uint8)) for _ in self.tiles[:2]
        ]
        self._copying = device.stream()
        if len(self.tiles) > 1:
            # A blocking stream would wait for every kernel on the default one.
            self._copying = cupy.cuda.Stream(non_blocking=True)
            # Work that is queued may still use the memory that the buffers were given.
            self._copying.wait_event(device.stream().record())
        self.offsets = cupy.empty(len(self._host_offsets), np.int64)
        self._text: Array = None

    def text(self, tile: int) -> Array:
        if tile == 0:
            self.offsets.set(self._host_offsets)
            self.prefetch(0)
        if len(self.tiles) > 1:
            self._device.stream().wait_event(self._copying.record())
        return self._text

    def prefetch(self, tile: int) -> None:
        begin, end, _, _ = self.tiles[tile]
        packed, self._text = (buffer[: end - begin] for buffer in self._buffers[tile % 2])
        self._packer.pack(begin, packed)
        self._text.set(packed, self._copying)

    def rows_of(self, tile: int) -> range:
        begin, end, _, _ = self.tiles[tile]
        before, after = self._host_offsets.searchsorted([begin, end + 1]).tolist()
        return range(max(before - 1, 0), min(after, len(self)))

    def on_host(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        sizes = self._host_offsets[rows + 1] - self._host_offsets[rows]
        return splits_of(sizes), self._packer.pack_rows(rows)

    def wait_for_copies(self) -> None:
        self._copying.synchronize()
        self._device.stream().synchronize()
