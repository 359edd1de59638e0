"""The texts of a compressed Feather file, without holding a whole record batch.

pandas writes 65,536 rows to a batch, which is gigabytes of long documents, and pyarrow can only
decompress all of a buffer. So the text's buffers are found here, in the batch's description
(Message.fbs in Arrow's specification), and are decompressed as streams.
"""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tokenloom._reading.batches import BATCH_BYTES

_CODECS = {b"\x04\x22\x4d\x18": "lz4", b"\x28\xb5\x2f\xfd": "zstd"}
_OFFSET_TYPES = {pa.string(): "<i4", pa.binary(): "<i4"}
_OFFSET_TYPES |= {pa.large_string(): "<i8", pa.large_binary(): "<i8"}
_HEADER = 2  # A field of the table Message.
_LENGTH, _BUFFERS, _COMPRESSION = 0, 2, 3  # Fields of the table RecordBatch.


class CompressedTexts(NamedTuple):
    """One record batch's column."""

    rows: int
    offset_type: str
    buffers: list[Any]  # Validity, offsets and data.

    def slices(self) -> Iterator[Any]:
        """Arrays of large_binary."""
        validity, offsets, data = map(_decompressing, self.buffers)
        bits = np.unpackbits(np.frombuffer(validity.read(), np.uint8), bitorder="little")
        ends = np.frombuffer(offsets.read(), self.offset_type)[: self.rows + 1].astype(np.int64)
        if (
            not 0 < self.rows < len(ends)
            or 0 < len(bits) < self.rows
            or np.diff(ends, prepend=0).min() < 0
        ):
            raise EOFError("a column does not fit its record batch")
        data.read(ends[0])
        start = 0
        while start < self.rows:
            stop = min(int(np.searchsorted(ends, ends[start] + BATCH_BYTES)), self.rows)
            valid = np.packbits(bits[start:stop], bitorder="little") if len(bits) else None
            own = [valid, ends[start : stop + 1] - ends[start], data.read(ends[stop] - ends[start])]
            buffers = [None if buffer is None else pa.py_buffer(buffer) for buffer in own]
            yield pa.Array.from_buffers(pa.large_binary(), stop - start, buffers)
            start = stop
        data.read(1)  # Reaching the end checks the stream.


def compressed_texts(content: Any, column: int) -> list[CompressedTexts] | None:
    """None unless `content` is a compressed file with plain strings in this column."""
    if content[:12].to_pybytes() != b"ARROW1\0\0\xff\xff\xff\xff":
        return None
    file = pa.ipc.open_file(content)
    counts = [_buffer_count(kind) for kind in file.schema.types]
    if not (offset_type := _OFFSET_TYPES.get(file.schema.types[column])):
        return None
    found = []
    for message in pa.ipc.MessageReader.open_stream(content[8:]):
        if message.type == "record batch":
            description = message.metadata.to_pybytes()  # pyarrow has verified its structure.
            batch = _follow(description, _field(description, _follow(description, 0), _HEADER))
            places = _follow(description, _field(description, batch, _BUFFERS))
            [buffer_count] = struct.unpack_from("<I", description, places)
            if not _field(description, batch, _COMPRESSION) or buffer_count != sum(counts):
                return None
            first = places + 4 + 16 * int(sum(counts[:column]))
            ranges = np.frombuffer(description, "<i8", 6, first).reshape(3, 2).tolist()
            if any(not 0 <= at <= at + size <= len(message.body) for at, size in ranges):
                return None
            length = _field(description, batch, _LENGTH)  # Left out if it is 0.
            rows = length and struct.unpack_from("<q", description, length)[0]
            buffers = [message.body.slice(at, size) for at, size in ranges]
            found.append(CompressedTexts(rows, offset_type, buffers))
    return [each for each in found if each.rows] if len(found) == file.num_record_batches else None


def _buffer_count(kind: Any) -> float:
    """NaN for the types whose number of buffers in a file is not that in memory."""
    if pa.types.is_null(kind):
        return 0
    is_special = pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind)
    if is_special or isinstance(kind, pa.BaseExtensionType):
        return math.nan
    inside = (_buffer_count(kind.field(number).type) for number in range(kind.num_fields))
    return int(kind.num_buffers) + sum(inside)


def _field(flatbuffer: bytes, table: int, number: int) -> int:
    """Where a table's field is, or 0 if it is absent."""
    layout = table - struct.unpack_from("<i", flatbuffer, table)[0]
    [size] = struct.unpack_from("<H", flatbuffer, layout)
    entry = 4 + 2 * number
    offset = struct.unpack_from("<H", flatbuffer, layout + entry)[0] if entry < size else 0
    return offset and table + offset


def _follow(flatbuffer: bytes, at: int) -> int:
    return at + int(struct.unpack_from("<I", flatbuffer, at)[0])


def _decompressing(buffer: Any) -> Any:
    """A buffer starts with its full length, which is -1 if it was left uncompressed."""
    stream = pa.BufferReader(buffer[8:])
    if len(buffer) <= 8 or buffer[:8].to_pybytes() == b"\xff" * 8:
        return stream
    if not (codec := _CODECS.get(buffer[8:12].to_pybytes())):
        raise EOFError("a buffer is not compressed as the file says")
    return pa.CompressedInputStream(stream, codec)
