"""Arrow's file format, which is also Feather's, and its stream format, which `datasets` writes."""

import io
import mmap
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from tokenloom._reading.batches import Range
from tokenloom._reading.columnar import ColumnarReader, Slice
from tokenloom._reading.feather import compressed_texts


class ArrowReader(ColumnarReader):
    """One record batch may be the whole file, so a local file is mapped, and the pages of each
    slice are given back once it is copied."""

    def _inspect(self, raw: io.BufferedReader) -> Any:
        return open_ipc(raw).schema

    def ranges(self, size: int) -> list[Range]:
        return [Range(0, None, self._source.size)]

    def _read(self, raw: io.BufferedReader, part: Range | None) -> Iterator[Slice]:
        mapped = None if self._source.store else mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ)
        row = 0
        for columns, share_read in self._columns(raw, mapped):
            yield Slice(columns, row, share_read)
            row += len(columns[0])
            if mapped is not None:
                self._source.check_unchanged(raw)  # Touching a page that is gone would crash.
                if hasattr(mapped, "madvise"):
                    mapped.madvise(mmap.MADV_DONTNEED)

    def _columns(self, raw: Any, mapped: mmap.mmap | None) -> Iterator[tuple[list[Any], float]]:
        wanted = sorted({self.names.index(path[0]) for path in self._paths})
        is_text_alone = mapped is not None and len(self._paths) == 1 and bool(self._column)
        if is_text_alone and (parts := compressed_texts(pa.py_buffer(mapped), wanted[0])):
            done, total = 0, sum(part.rows for part in parts)
            for texts in (texts for part in parts for texts in part.slices()):
                done += len(texts)
                yield [texts], done / total
            return
        # Asked for some columns only, pyarrow would copy them out of the mapping.
        stream, only = (raw, wanted) if mapped is None else (pa.BufferReader(mapped), None)
        for rows, share_read in record_batches(stream, only, self._source.size):
            for columns in self._slices(rows):
                yield [pa.concat_arrays([column]) for column in columns], share_read
            del rows  # Freed before the next is decompressed.


def open_ipc(stream: Any, columns: list[int] | None = None) -> Any:
    stream.seek(0)
    is_file = stream.read(6) == b"ARROW1"
    stream.seek(0)
    options = pa.ipc.IpcReadOptions(included_fields=columns, use_threads=False)
    return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream, options=options)


def record_batches(
    stream: Any, columns: list[int] | None, size: int
) -> Iterator[tuple[Any, float]]:
    """Each with the share of the file that has been read."""
    file = open_ipc(stream, columns)
    if isinstance(file, pa.ipc.RecordBatchFileReader):
        for index in range(file.num_record_batches):
            yield file.get_batch(index), (index + 1) / file.num_record_batches
        return
    for rows in file:
        yield rows, stream.tell() / size
    if stream.read(1):
        raise EOFError("more follows the end of its stream. If files were joined, keep them apart")
