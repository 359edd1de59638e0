"""Parquet files. A range is a run of row groups."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow.parquet

from tokenloom._reading.batches import BATCH_BYTES, Range
from tokenloom._reading.columnar import ColumnarReader, Slice

# A column's stored size says little of its text where values repeat, so few rows are decoded at
# a time whatever it says.
_MOST_DECODED_ROWS = 1024
_MOST_INDEX_BYTES = 4  # A row of a dictionary-encoded page takes no more.


class ParquetReader(ColumnarReader):
    def _inspect(self, raw: io.BufferedReader) -> Any:
        file = pyarrow.parquet.ParquetFile(raw)
        self._metadata = file.metadata
        return file.schema_arrow

    def ranges(self, size: int) -> list[Range]:
        sizes = [_bytes_of(self._chunks(group)) for group in range(self._metadata.num_row_groups)]
        even_size = sum(sizes) / (-(-sum(sizes) // size) or 1)
        ranges, done = [Range(0, 0, 0)], 0
        for group, own in enumerate(sizes):
            last = ranges[-1]
            if last.size and done + own / 2 > even_size * len(ranges):
                ranges.append(Range(group, group + 1, own))
            else:
                ranges[-1] = Range(last.start, group + 1, last.size + own)
            done += own
        return ranges

    def _read(self, raw: io.BufferedReader, part: Range | None) -> Iterator[Slice]:
        every = range(self._metadata.num_row_groups)
        counts = [self._metadata.row_group(group).num_rows for group in every]
        groups = every[part.start : part.stop] if part else every
        row = first_row = sum(counts[: groups.start])
        total = sum(counts[groups.start : groups.stop])
        for group in groups:
            chunks = self._chunks(group)
            # A buffer, and no reading ahead: a row group may be far larger than memory allows.
            file = pyarrow.parquet.ParquetFile(
                raw,
                metadata=self._metadata,
                buffer_size=BATCH_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                read_dictionary=[self._column] if self._has_only_indices(chunks) else None,
            )
            fitting = counts[group] * BATCH_BYTES // (_bytes_of(chunks) or 1)
            for rows in file.iter_batches(
                batch_size=max(1, min(fitting, _MOST_DECODED_ROWS)),
                row_groups=[group],
                columns=list(dict.fromkeys(".".join(path) for path in self._paths)),
                use_threads=False,
            ):
                for columns in self._slices(rows):
                    yield Slice(columns, row, (row + len(columns[0]) - first_row) / total)
                    row += len(columns[0])

    def _chunks(self, group: int) -> list[Any]:
        """The descriptions of the wanted columns' chunks in this row group."""
        names = tuple(".".join([*path, ""]) for path in self._paths)
        chunks = map(self._metadata.row_group(group).column, range(self._metadata.num_columns))
        return [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(names)]

    def _has_only_indices(self, chunks: list[Any]) -> bool:
        """Whether the texts are all in a dictionary, which is then expanded a slice at a time."""
        for chunk in chunks:
            if chunk.path_in_schema == self._column and chunk.has_dictionary_page:
                dictionary = chunk.data_page_offset - chunk.dictionary_page_offset
                pages = chunk.total_compressed_size - dictionary
                return bool(pages < _MOST_INDEX_BYTES * chunk.num_values + 1024)
        return False


def _bytes_of(chunks: list[Any]) -> int:
    return sum(chunk.total_uncompressed_size for chunk in chunks)
