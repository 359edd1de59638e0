"""Parquet shards: list columns of ids, labels and documents' lengths, then the kept columns."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from tokenloom._lazy import cached_property
from tokenloom.corpus._manifest import damaged
from tokenloom.corpus._rows import DOCUMENT_LENGTHS, IDS, LABELS, Rows, list_array
from tokenloom.corpus._staging import StagedFile

_ROW_GROUP_BYTES = 2 << 20  # At least; small files share a row group.


def write(
    batches: Iterable[tuple[Rows, Sequence[Any]]], create: Callable[[str], StagedFile], kept: Any
) -> None:
    first = next(batches := iter(batches))
    schema = pa.schema([*((name, pa.list_(pa.int32())) for name in _own_columns(first[0])), *kept])
    writer = pyarrow.parquet.ParquetWriter(create(".parquet"), schema, compression="snappy")
    group, group_bytes = [], 0
    try:
        for rows, columns in itertools.chain([first], batches):
            group.append(pa.record_batch([*_own_columns(rows).values(), *columns], schema=schema))
            group_bytes += group[-1].nbytes
            if group_bytes >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, group_bytes = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
    except BaseException:
        # Closing writes, and so fails again on a full disk; the first error is the one to tell.
        with contextlib.suppress(OSError, pa.ArrowException):
            writer.close()
        writer.is_open = False
        raise
    writer.close()


def _own_columns(rows: Rows) -> dict[str, Any]:
    columns = {IDS: rows.to_arrow()}
    if rows.labels is not None:
        columns[LABELS] = list_array(rows.labels, rows.row_splits)
    if rows.starts is not None:
        lengths = np.diff(rows.starts, append=len(rows.ids)).astype(np.int32)
        columns[DOCUMENT_LENGTHS] = list_array(lengths, rows.starts.searchsorted(rows.row_splits))
    return columns


class ParquetShard:
    """Reading a row decodes its row group, and each column's last one is kept."""

    def __init__(self, prefix: Path, sequences: int, kept: Sequence[str]) -> None:
        self._kept = kept  # These can be of any type. Every other column holds lists of int32.
        self._path = Path(f"{prefix}.parquet")
        with _reading(self._path) as mapped:
            self._metadata = pyarrow.parquet.read_metadata(mapped)
        groups = range(self._metadata.num_row_groups)
        self._group_starts = np.cumsum([0, *(self._metadata.row_group(n).num_rows for n in groups)])
        if self._group_starts[-1] != sequences or (np.diff(self._group_starts) < 0).any():
            raise damaged(self._path, f"it does not have {sequences:,} sequences")
        self._last_groups: dict[str, tuple[int, Any]] = {}

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        groups = (self._group(number, IDS) for number in range(self._metadata.num_row_groups))
        return np.concatenate([np.diff(group.offsets.to_numpy()) for group in groups])

    def row(self, index: int) -> NDArray[np.int32]:
        ids: NDArray[np.int32] = self.value(index, IDS)
        return ids

    def value(self, index: int, name: str) -> Any:
        """A list of numbers becomes an array, and anything else a Python object."""
        wanted = int(np.searchsorted(self._group_starts, index, side="right")) - 1
        number, group = self._last_groups.get(name, (-1, None))
        if number != wanted:
            self._last_groups[name] = _, group = wanted, self._group(wanted, name)
        cell = group[index - int(self._group_starts[wanted])]
        if name == LABELS and name not in self._kept and len(cell) != len(self.row(index)):
            raise damaged(self._path, f"its row {index} has more or fewer labels than ids")
        items = cell.values if isinstance(cell, pa.ListScalar) else None
        if items is not None and not items.null_count and pa.types.is_primitive(items.type):
            return items.to_numpy(zero_copy_only=False, writable=True)
        return cell.as_py()

    def _group(self, number: int, name: str) -> Any:
        with _reading(self._path) as mapped:
            file = pyarrow.parquet.ParquetFile(mapped, metadata=self._metadata, pre_buffer=False)
            table = file.read_row_group(number, [name], use_threads=False)
            rows = table[name].combine_chunks()
        count = self._group_starts[number + 1] - self._group_starts[number]
        is_ids = rows.type == pa.list_(pa.int32()) and not (
            rows.null_count or rows.values.null_count
        )
        if len(rows) != count or (name not in self._kept and not is_ids):
            raise damaged(self._path, f"its row group {number} does not hold {count:,} rows of ids")
        return rows


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[Any]:
    """pyarrow reports damage with several exceptions, one of them an OSError without a number."""
    try:
        with pa.memory_map(os.fsencode(path)) as mapped:
            yield mapped
    except (KeyError, OSError, ValueError, pa.ArrowException) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise damaged(path, str(error).strip().rstrip(".")) from None
