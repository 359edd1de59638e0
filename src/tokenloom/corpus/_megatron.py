"""Megatron's indexed dataset: ids back to back in `.bin`, and where each row starts in `.idx`.

Two files of our own may lie beside those. `.mask` has a byte for each token, 1 if it is labelled.
`.starts` lists, as int64, the tokens at which a row or a document in a packed row starts.
"""

import functools
import os
import struct
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._errors import FormatError
from tokenloom._lazy import cached_property
from tokenloom.corpus._manifest import damaged
from tokenloom.corpus._rows import IDS, LABELS, Rows
from tokenloom.corpus._staging import StagedFile

_MAGIC = b"MMIDIDX\0\0"
_HEADER = struct.Struct("<9sQBQQ")  # Magic, version, type code, sequences, documents plus one.
_TYPE_CODES = {"int32": 4, "uint16": 8}
_BOUNDS_AT_ONCE = 1 << 17
_SMALL_VOCABULARY = 65_500  # Megatron's own threshold.


def id_type(vocabulary_size: int) -> str:
    return "uint16" if vocabulary_size < _SMALL_VOCABULARY else "int32"


def write(
    batches: Iterable[tuple[Rows, Sequence[Any]]], create: Callable[[str], StagedFile], dtype: str
) -> None:
    stored = np.dtype(dtype).newbyteorder("<")
    data, index = create(".bin"), create(".idx")
    create_once = functools.cache(create)
    lengths, tokens = [], 0
    for rows, _ in batches:
        data.write(rows.ids.astype(stored, copy=False))
        if rows.labels is not None:
            create_once(".mask").write((rows.labels != IGNORED_LABEL).view(np.uint8))
        if rows.starts is not None:
            create_once(".starts").write((tokens + rows.starts).astype("<i8"))
        tokens += len(rows.ids)
        lengths.append(np.diff(rows.row_splits).astype("<i4"))

    count = sum(map(len, lengths))
    index.write(_HEADER.pack(_MAGIC, 1, _TYPE_CODES[dtype], count, count + 1))
    for part in lengths:
        index.write(part)
    start = 0
    for part in lengths:
        sizes = part.astype("<i8") * stored.itemsize
        index.write((start + np.cumsum(sizes) - sizes).astype("<i8"))
        start += int(sizes.sum())
    for start in range(0, count + 1, _BOUNDS_AT_ONCE):  # Every sequence is a document.
        index.write(np.arange(start, min(start + _BOUNDS_AT_ONCE, count + 1), dtype="<i8"))


class MegatronShard:
    """The index is checked as it is read, so that opening a shard takes constant time."""

    def __init__(self, prefix: Path, sequences: int | None = None) -> None:
        self._prefix = prefix
        self._index_path = Path(f"{prefix}.idx")
        index = _mapped(self._index_path)
        if len(index) < _HEADER.size:
            raise damaged(self._index_path, "it is cut short")
        magic, version, code, count, _ = _HEADER.unpack_from(index.data)
        dtypes = {code: name for name, code in _TYPE_CODES.items()}
        if (magic, version) != (_MAGIC, 1) or code not in dtypes:
            raise FormatError(f"{self._index_path} is not a Megatron index of uint16 or int32 ids")
        if sequences not in (None, count):
            raise damaged(self._index_path, f"it has {count:,} sequences, not {sequences:,}")
        if len(index) < _HEADER.size + 12 * count:
            raise damaged(self._index_path, "it is cut short")
        self._lengths = np.frombuffer(index, "<i4", count, _HEADER.size)
        self._byte_starts = np.frombuffer(index, "<i8", count, _HEADER.size + 4 * count)
        self._dtype = np.dtype(dtypes[code]).newbyteorder("<")
        self._data = _mapped(Path(f"{prefix}.bin"))

    @property
    def lengths(self) -> NDArray[np.int32]:
        total_bytes = self._lengths.sum(dtype=np.int64) * self._dtype.itemsize
        if self._lengths.min(initial=0) < 0 or total_bytes != len(self._data):
            raise damaged(self._index_path, "its lengths do not add up to the stored ids")
        return self._lengths

    def row(self, index: int) -> NDArray[np.int32]:
        length, start = self._lengths.item(index), self._byte_starts.item(index)
        is_last = index + 1 == len(self._lengths)
        end = len(self._data) if is_last else self._byte_starts.item(index + 1)
        if not 0 <= start <= end <= len(self._data) or end - start != length * self._dtype.itemsize:
            raise damaged(self._index_path, f"the place of its sequence {index} is wrong")
        return np.frombuffer(self._data, self._dtype, length, start).astype(np.int32)

    def value(self, index: int, name: str) -> NDArray[np.int32]:
        """One row of the column that a Parquet shard would have under this name."""
        ids = self.row(index)
        if name == IDS:
            return ids
        first = self._byte_starts.item(index) // self._dtype.itemsize
        if name == LABELS:
            ids[self._mask[first : first + len(ids)] == 0] = IGNORED_LABEL
            return ids
        starts = self._starts[slice(*self._starts.searchsorted([first, first + len(ids)]))]
        return np.diff(starts, append=first + len(ids)).astype(np.int32)

    @cached_property
    def _mask(self) -> NDArray[np.uint8]:
        mask = _mapped(path := Path(f"{self._prefix}.mask"))
        if len(mask) * self._dtype.itemsize != len(self._data):
            raise damaged(path, "it does not have a byte for each token")
        return mask

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        data = _mapped(Path(f"{self._prefix}.starts"))
        return np.frombuffer(data, "<i8", len(data) // 8)


def _mapped(path: Path) -> NDArray[np.uint8]:
    """Unlike NumPy's, a mapping of Arrow's outlives its file descriptor, and those are few."""
    with pa.memory_map(os.fsencode(path)) as file:
        return np.frombuffer(file.read_buffer(), np.uint8)
