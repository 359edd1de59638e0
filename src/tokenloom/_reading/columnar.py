"""Parquet and Arrow files, whose rows are counted from 0."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from tokenloom._errors import FormatError
from tokenloom._reading.batches import BATCH_BYTES, BadRow, Range, TextBatch, is_valid
from tokenloom._reading.columns import find_columns
from tokenloom._reading.options import ReadOptions, compression_of
from tokenloom._reading.sources import Source

_MOST_BATCH_ROWS = 1 << 16


class _ColumnarReader:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        if source.is_pipe or compression_of(source.path):
            raise FormatError(
                f"{source.name}: Parquet and Arrow are read only from files that are not "
                "compressed as a whole. Save it as such a file first."
            )
        self._source = source
        with source.open_raw() as raw:
            schema = self._inspect(raw)
        self._columns = find_columns(schema.names, options, source.name)
        self._names = [schema.names[index] for index in self._columns]
        text_type, *self.kept_types = (schema.types[index] for index in self._columns)
        if not _holds_text(text_type):
            others = ", ".join(repr(field.name) for field in schema if _holds_text(field.type))
            raise FormatError(
                f"{source.name}: the column {self._names[0]!r} holds {text_type}, not text. "
                f"Its text columns are: {others or 'none'}. Pick one with --column."
            )

    def _inspect(self, raw: Any) -> Any:
        """The file's schema."""
        raise NotImplementedError

    def _batches(self, rows: Any, first_row: int, share_read: float) -> Iterator[TextBatch]:
        """A record batch in slices of a size that keeps memory bounded."""
        texts, *kept = (rows.column(name) for name in self._names)
        fitting = len(rows) * BATCH_BYTES // (texts.get_total_buffer_size() or 1)
        step = max(1, min(fitting, _MOST_BATCH_ROWS))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            positions = first_row + np.arange(start, min(start + step, len(rows)))
            batch = TextBatch(self._source.name, "row", texts[part], positions)
            batch.kept, batch.share_read = [column[part] for column in kept], share_read
            yield self._without_bad_rows(batch)

    def _without_bad_rows(self, batch: TextBatch) -> TextBatch:
        if pa.types.is_dictionary(batch.texts.type):
            batch.texts = batch.texts.dictionary_decode()
        cells = batch.texts.cast(pa.large_binary())
        if not cells.null_count and is_valid(cells.view(pa.large_string())):
            batch.texts = cells.view(pa.large_string())
            return batch
        good = cells.is_valid().to_numpy(zero_copy_only=False).copy()
        nulls = np.flatnonzero(~good).tolist()
        bad_rows = dict.fromkeys(nulls, (f"{self._names[0]!r} is null", b""))
        if not is_valid(cells.view(pa.large_string())):
            for row, cell in enumerate(cells.to_pylist()):
                if cell is not None and cell.decode(errors="ignore").encode() != cell:
                    good[row], bad_rows[row] = False, ("is not valid utf-8", cell)
        batch.bad_rows = [BadRow(int(batch.positions[r]), *bad_rows[r]) for r in sorted(bad_rows)]
        batch.texts = pc.filter(cells, good).view(pa.large_string())
        batch.kept = [pc.filter(column, good) for column in batch.kept]
        batch.positions = batch.positions[good]
        return batch


class ParquetReader(_ColumnarReader):
    """Ranges are runs of row groups."""

    def _inspect(self, raw: Any) -> Any:
        file = pyarrow.parquet.ParquetFile(raw)
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        self._group_bytes = [group.total_byte_size for group in groups]
        self._group_rows = [group.num_rows for group in groups]
        return file.schema_arrow

    def ranges(self, size: int) -> list[Range]:
        ranges = [Range(0, 0, 0)]
        for index, group_bytes in enumerate(self._group_bytes):
            last = ranges[-1]
            if last.size and last.size + group_bytes > size:
                ranges.append(Range(index, index + 1, group_bytes))
            else:
                ranges[-1] = Range(last.start, index + 1, last.size + group_bytes)
        return ranges

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        groups = range(len(self._group_rows))[slice(part.start, part.stop) if part else slice(None)]
        row = first_row = sum(self._group_rows[: groups.start])
        range_rows = sum(self._group_rows[group] for group in groups)
        with self._source.open_raw() as raw:
            # A buffer, and no reading ahead: a row group may be far larger than memory allows.
            file = pyarrow.parquet.ParquetFile(raw, buffer_size=BATCH_BYTES, pre_buffer=False)
            for group in groups:
                fitting = self._group_rows[group] * BATCH_BYTES // (self._group_bytes[group] or 1)
                for rows in file.iter_batches(
                    batch_size=max(1, min(fitting, _MOST_BATCH_ROWS // 4)),
                    row_groups=[group],
                    columns=list(dict.fromkeys(self._names)),
                ):
                    yield from self._batches(rows, row, (row + len(rows) - first_row) / range_rows)
                    row += len(rows)


class ArrowReader(_ColumnarReader):
    """The file format, or the stream format that `datasets` writes."""

    def _inspect(self, raw: Any) -> Any:
        return _open_ipc(raw).schema

    def ranges(self, size: int) -> list[Range]:
        return [Range(0, None, self._source.size)]

    def read(self, part: Range | None = None) -> Iterator[TextBatch]:
        row = 0
        with self._source.open_raw() as raw:
            for rows, share_read in self._record_batches(raw):
                yield from self._batches(rows, row, share_read)
                row += len(rows)

    def _record_batches(self, raw: Any) -> Iterator[tuple[Any, float]]:
        file = _open_ipc(raw)
        if isinstance(file, pa.ipc.RecordBatchFileReader):
            count = file.num_record_batches
            return ((file.get_batch(index), (index + 1) / count) for index in range(count))
        return ((rows, raw.tell() / self._source.size) for rows in file)


def _open_ipc(raw: Any) -> Any:
    is_file = raw.read(6) == b"ARROW1"
    raw.seek(0)
    return pa.ipc.open_file(raw) if is_file else pa.ipc.open_stream(raw)


def _holds_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    strings = [pa.string(), pa.large_string(), pa.string_view()]
    return kind in [*strings, pa.binary(), pa.large_binary(), pa.binary_view()]
