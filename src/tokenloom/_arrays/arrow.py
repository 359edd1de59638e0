"""Arrow string columns, handed to the core as the buffers that they already are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core


class ArrowColumn(_core.ArrowTexts):
    """Takes a pyarrow ChunkedArray of a string type, without nulls."""

    def __init__(self, column: Any) -> None:
        import pyarrow as pa

        super().__init__()
        self.column = column
        for chunk in column.chunks:
            if len(chunk) == 0:
                continue
            _, index, *data = (np.frombuffer(buffer or b"", np.uint8) for buffer in chunk.buffers())
            first, end = chunk.offset, chunk.offset + len(chunk)
            if pa.types.is_string_view(chunk.type):
                self.add_views(index[16 * first : 16 * end].view(np.int32), data)
            else:
                width = 8 if pa.types.is_large_string(chunk.type) else 4
                self.add_offsets(index[width * first : width * (end + 1)].view(f"i{width}"), *data)


def arrow_strings(offsets: NDArray[np.int64], data: NDArray[np.uint8]) -> Any:
    """A ChunkedArray over these buffers. Nothing checks that they hold UTF-8."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)])


def read_arrow(source: Any) -> ArrowColumn | list[Any]:
    """A column of strings as it is; any other as Python objects, for the usual checks."""
    import pyarrow as pa

    column = pa.chunked_array(
        [pa.array(source)] if hasattr(source, "__arrow_c_array__") else source
    )
    if pa.types.is_struct(column.type):
        raise TypeError(
            f"expected one column of text, not a table; pick one of {list(column.type.names)}"
        )
    if pa.types.is_dictionary(column.type):
        chunks = [_decoded(chunk) for chunk in column.chunks]
        column = pa.chunked_array(chunks) if chunks else pa.chunked_array([], pa.string())
    if column.type in (pa.string(), pa.large_string(), pa.string_view()) and not column.null_count:
        return ArrowColumn(column)
    return list(column.to_pylist())


def _decoded(chunk: Any) -> Any:
    import pyarrow as pa

    values = chunk.dictionary
    if pa.types.is_string_view(values.type):  # pyarrow cannot take from views.
        values = values.cast(pa.large_string())
    return values.take(chunk.indices)
