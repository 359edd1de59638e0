"""A stand-in for cudf.Series, written from the documented interface of cuDF and pylibcudf 26.10.

Its buffers are in the memory of whatever `import cupy` gives.
"""

from enum import IntEnum
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

TypeId = IntEnum("TypeId", {"INT32": 3, "INT64": 4, "STRING": 23})


class _Span:
    def __init__(self, host):
        self._array = import_module("cupy").asarray(host)
        self.ptr, self.size = self._array.data.ptr, host.nbytes


def _column(type_id, size, data, *, offset=0, null_count=0, children=()):
    return SimpleNamespace(
        type=lambda: SimpleNamespace(id=lambda: type_id),
        size=lambda: size,
        offset=lambda: offset,
        null_count=lambda: null_count,
        data=lambda: _Span(data) if data.size else None,
        child=lambda index: children[index],
    )


class Series:
    """Over a pyarrow array of strings or int64. A slice keeps its parent's buffers, as in cuDF."""

    ndim = 1

    def __init__(self, values):
        self._values = values if isinstance(values, pa.Array) else pa.array(values, pa.string())
        self.copies_to_host = 0

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        raise TypeError("Series object is not iterable")

    def __getitem__(self, rows):
        return Series(self._values[rows])

    def to_arrow(self):
        self.copies_to_host += 1
        return self._values

    def to_pylibcudf(self):
        values = self._values
        place = {"offset": values.offset, "null_count": values.null_count}
        if values.type == pa.int64():
            return _column(TypeId.INT64, len(values), values.to_numpy(), **place), {}
        _, index, data = values.buffers()
        is_large = values.type == pa.large_string()
        offsets = np.frombuffer(index, np.int64 if is_large else np.int32)
        child = _column(TypeId.INT64 if is_large else TypeId.INT32, len(offsets), offsets)
        children = [child] if len(values) else []
        text = np.frombuffer(data or b"", np.uint8)
        return _column(TypeId.STRING, len(values), text, children=children, **place), {}
