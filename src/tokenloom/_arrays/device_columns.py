"""Columns of text in a GPU's memory: a cuDF Series, or a tuple of offsets and bytes."""

from importlib import import_module
from typing import Any

import numpy as np

from tokenloom._arrays.arrow import arrow_strings
from tokenloom._errors import InputError

_OFFSET_TYPES: dict[str, np.dtype[Any]] = {"INT32": np.dtype(np.int32), "INT64": np.dtype(np.int64)}


def is_device_array(array: Any) -> bool:
    """Torch has the interface only on a GPU, and refuses it for a tensor that tracks gradients."""
    return getattr(array, "is_cuda", False) is True or hasattr(array, "__cuda_array_interface__")


def is_on_device(source: Any) -> bool:
    if type(source) is tuple:
        return len(source) == 2 and all(map(is_device_array, source))
    return hasattr(type(source), "to_pylibcudf")


def row_count(source: Any) -> int:
    is_buffers = type(source) is tuple and is_on_device(source)
    return max(source[0].shape[0] - 1, 0) if is_buffers else len(source)


def as_cupy(array: Any) -> Any:
    """Without a copy. DLPack makes the current stream wait for the one that wrote the array."""
    cupy = import_module("cupy")
    if hasattr(array, "__dlpack__") and not isinstance(array, cupy.ndarray):
        return cupy.from_dlpack(array)
    return cupy.asarray(array)


def device_buffers(source: Any) -> tuple[Any, Any] | None:
    """The offsets and bytes, as CuPy views. None unless the column is strings without nulls."""
    return _checked_buffers(source) if type(source) is tuple else _cudf_buffers(source)


def _checked_buffers(source: tuple[Any, ...]) -> tuple[Any, Any]:
    offsets, data = map(as_cupy, source)
    is_flat = offsets.ndim == data.ndim == 1 and len(offsets) > 0
    if not is_flat or offsets.dtype.kind not in "iu" or data.dtype not in (np.uint8, np.int8):
        raise TypeError(
            "a column on the GPU is a tuple of integer offsets, one more than there are rows, and "
            f"uint8 bytes, both flat; got {offsets.dtype} of shape {offsets.shape} and "
            f"{data.dtype} of shape {data.shape}"
        )
    return offsets, data.view(np.uint8)


def to_arrow(source: Any) -> Any:
    """A copy on the host."""
    if type(source) is not tuple:
        return source.to_arrow()
    offsets, data = _checked_buffers(source)
    offsets = offsets.get().astype(np.int64)
    is_outside = (offsets < 0) | (offsets > len(data))
    is_outside[1:] |= offsets[1:] < offsets[:-1]
    if is_outside.any():
        raise InputError(
            f"offsets must never fall, and must stay within the {len(data)} bytes of the text",
            row=max(is_outside.argmax() - 1, 0),
        )
    return arrow_strings(offsets - offsets[0], data[int(offsets[0]) : int(offsets[-1])].get())


def _cudf_buffers(series: Any) -> tuple[Any, Any] | None:
    """A slice shares its parent's buffers, and starts `offset()` rows into them."""
    if getattr(series, "ndim", 1) != 1:
        return None
    column, _ = series.to_pylibcudf()
    if column.type().id().name != "STRING" or column.null_count() or not column.size():
        return None
    cuda = import_module("cupy").cuda
    cuda.get_current_stream().wait_event(cuda.Stream.null.record())  # The one that cuDF works on.
    index = column.child(0)
    offsets = _view(
        index.data(), index.offset() + index.size(), _OFFSET_TYPES[index.type().id().name]
    )
    offsets = offsets[index.offset() + column.offset() :][: column.size() + 1]
    return offsets, _view(column.data(), int(offsets[-1]), np.dtype(np.uint8))


def _view(buffer: Any, count: int, dtype: np.dtype[Any]) -> Any:
    cupy = import_module("cupy")
    if count == 0:  # Such a buffer may be absent, or have no address.
        return cupy.empty(0, dtype)
    memory = cupy.cuda.UnownedMemory(buffer.ptr, count * dtype.itemsize, buffer)
    return cupy.ndarray((count,), dtype, cupy.cuda.MemoryPointer(memory, 0))
