"""Parquet shards: a list column of ids, then the kept columns."""

import contextlib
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
from tokenloom.corpus._rows import Rows
from tokenloom.corpus._staging import StagedFile

IDS_COLUMN = "input_ids"
_ROW_GROUP_BYTES = 2 << 20  # At least; small files share a row group.


def write(
    batches: Iterable[tuple[Rows, Sequence[Any]]], create: Callable[[str], StagedFile], kept: Any
) -> None:
    schema = pa.schema([(IDS_COLUMN, pa.list_(pa.int32())), *kept])
    writer = pyarrow.parquet.ParquetWriter(create(".parquet"), schema, compression="snappy")
    group, group_bytes = [], 0
    try:
        for rows, columns in batches:
            group.append(pa.record_batch([rows.to_arrow(), *columns], schema=schema))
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


class ParquetShard:
    """Reading a row decodes its row group, and the last one decoded is kept."""

    def __init__(self, prefix: Path, sequences: int) -> None:
        self._path = Path(f"{prefix}.parquet")
        with _reading(self._path) as mapped:
            self._metadata = pyarrow.parquet.read_metadata(mapped)
        groups = range(self._metadata.num_row_groups)
        self._group_starts = np.cumsum([0, *(self._metadata.row_group(n).num_rows for n in groups)])
        if self._group_starts[-1] != sequences or (np.diff(self._group_starts) < 0).any():
            raise damaged(self._path, f"it does not have {sequences:,} sequences")
        self._last_group: tuple[int, Any] = (-1, None)

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        groups = map(self._group, range(self._metadata.num_row_groups))
        return np.concatenate([np.diff(group.offsets.to_numpy()) for group in groups])

    def row(self, index: int) -> NDArray[np.int32]:
        wanted = int(np.searchsorted(self._group_starts, index, side="right")) - 1
        number, group = self._last_group
        if number != wanted:
            self._last_group = _, group = wanted, self._group(wanted)
        return np.array(group[index - int(self._group_starts[wanted])].values, np.int32)

    def _group(self, number: int) -> Any:
        with _reading(self._path) as mapped:
            file = pyarrow.parquet.ParquetFile(mapped, metadata=self._metadata, pre_buffer=False)
            table = file.read_row_group(number, [IDS_COLUMN], use_threads=False)
            rows = table[IDS_COLUMN].combine_chunks()
        count = self._group_starts[number + 1] - self._group_starts[number]
        is_sound = rows.type == pa.list_(pa.int32()) and len(rows) == count
        if not is_sound or rows.null_count or rows.values.null_count:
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
