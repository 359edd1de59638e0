"""A column of text as offsets on the GPU, and bytes that are there or can be sent there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.arrow import ArrowColumn
from tokenloom._arrays.device_columns import device_buffers, is_on_device
from tokenloom._runtime.cuda.device import Array, Device, NeedsCpu


@dataclass(frozen=True)
class TextColumn:
    offsets: Array  # int64. Only the first and last have been checked.
    data: Array | NDArray[np.uint8]
    begin: int
    end: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def bytes_between(self, device: Device, begin: int, end: int) -> Array:
        """Text from the host goes to the GPU a tile at a time, and does not stay."""
        part = self.data[begin:end]
        return device.upload(part) if isinstance(part, np.ndarray) else part

    def bytes_at(self, places: Array) -> NDArray[np.uint8]:
        data = self.data
        return np.asarray(
            data[places.get()] if isinstance(data, np.ndarray) else data[places].get()
        )


def read_column(device: Device, source: Any) -> TextColumn:
    return _from_device(device, source) if is_on_device(source) else _from_host(device, source)


def _from_device(device: Device, source: Any) -> TextColumn:
    cupy = device.cupy
    if (buffers := device_buffers(source)) is None:
        raise NeedsCpu
    for array in buffers:
        device.check_holds(array)
    # A copy, since kernels still read it after the call has returned.
    offsets, data = buffers[0].astype(np.int64, order="C"), cupy.ascontiguousarray(buffers[1])
    ends = offsets[:: max(len(offsets) - 1, 1)].get().tolist()
    if not 0 <= ends[0] <= ends[-1] <= len(data):
        raise NeedsCpu
    return TextColumn(offsets, data, ends[0], ends[-1])


def _from_host(device: Device, source: Any) -> TextColumn:
    import pyarrow as pa

    if len(source) == 0:
        return TextColumn(device.cupy.zeros(1, np.int64), np.empty(0, np.uint8), 0, 0)
    try:
        strings = source.column if isinstance(source, ArrowColumn) else pa.array(source)
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        raise NeedsCpu from None
    if strings.null_count or strings.type not in (pa.string(), pa.large_string(), pa.string_view()):
        raise NeedsCpu
    strings = strings.cast(pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.chunk(0) if strings.num_chunks == 1 else strings.combine_chunks()
    _, index, data = strings.buffers()
    offsets = np.frombuffer(index, np.int64, len(strings) + 1, 8 * strings.offset)
    text = np.frombuffer(data or b"", np.uint8)
    return TextColumn(device.upload(offsets), text, int(offsets[0]), int(offsets[-1]))
