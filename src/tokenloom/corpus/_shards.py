"""Reading a finished job's sequences, in any order."""

import bisect
import functools
import itertools
import operator
import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import splits_of
from tokenloom._errors import FormatError, InputError, Option, warn
from tokenloom._files import user_path
from tokenloom._lazy import cached_property
from tokenloom._options import suggesting_options
from tokenloom.corpus import _manifest
from tokenloom.corpus._megatron import MegatronShard
from tokenloom.corpus._rows import DOCUMENT_LENGTHS, IDS, LABELS

Row = TypeVar("Row")
_POSITIONS = "position_ids"

# An open Megatron shard takes up to four mappings, of which Linux gives a process 65,530, and an
# open Parquet shard holds a decoded row group.
_MOST_OPEN_SHARDS = {"megatron": 256, "parquet": 16}


class _Shard(Protocol):
    @property
    def lengths(self) -> NDArray[np.int32]: ...

    def row(self, index: int) -> NDArray[np.int32]: ...

    def value(self, index: int, name: str) -> Any: ...


class Shards(Sequence[Row]):
    r"""The sequences that `shard` wrote to a `folder`, as int32 arrays in input order.

    Files are memory-mapped when first needed, and the object pickles as its path, so it serves
    as a `DataLoader`'s dataset. `manifest` is what `shard` returned.

    - `columns`: makes each row a dict of these: `"input_ids"`, `"labels"`, and any that the job
      kept. A packed row also has `"position_ids"`, which restart with each of its documents.
    - `verify`: check every checksum. The files' sizes are always checked.

    >>> from pathlib import Path
    >>> from tokenloom.corpus import Shards, shard
    >>> _ = Path("notes.txt").write_text("red fox\nowl\n")
    >>> manifest = shard(enc, "notes.txt", "shards")
    >>> shards = Shards("shards")
    >>> shards[0].tolist(), shards.lengths.tolist()
    ([2417, 4419], [2, 1])
    """

    __module__ = "tokenloom.corpus"

    manifest: dict[str, Any]

    @overload
    def __init__(
        self: "Shards[NDArray[np.int32]]",
        folder: str | os.PathLike[str],
        *,
        columns: None = None,
        verify: bool = False,
    ) -> None: ...
    @overload
    def __init__(
        self: "Shards[dict[str, Any]]",
        folder: str | os.PathLike[str],
        *,
        columns: Sequence[str],
        verify: bool = False,
    ) -> None: ...
    @suggesting_options
    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        columns: Sequence[str] | None = None,
        verify: bool = False,
    ) -> None:
        self._folder = user_path(folder)
        if not (self._folder / _manifest.NAME).is_file():
            raise FileNotFoundError(
                f"{folder} has no {_manifest.NAME}. If a job was writing there, it has not "
                "finished: run the same command again."
            )
        self.manifest = _manifest.read(self._folder)
        self._described = self.manifest["shards"]
        if fault := _manifest.first_fault(self._folder, self._described, checksums=verify):
            raise FormatError(fault)
        self._starts = [0, *itertools.accumulate(shard["sequences"] for shard in self._described)]
        self._format = self.manifest["options"]["format"]
        self._shard = functools.lru_cache(_MOST_OPEN_SHARDS[self._format])(self._open)
        self._columns = None if columns is None else self._checked(columns)
        self._warns_of_labels = _manifest.has_labels(self.manifest)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The number of tokens in each sequence."""
        lengths = np.empty(len(self), np.int64)
        for number, (start, stop) in enumerate(itertools.pairwise(self._starts)):
            lengths[start:stop] = self._shard(number).lengths
        lengths.flags.writeable = False
        return lengths

    def __len__(self) -> int:
        return int(self._starts[-1])

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no row {row} among {len(self):,} sequences")
        row %= len(self)
        number = bisect.bisect_right(self._starts, row) - 1
        shard, row = self._shard(number), row - self._starts[number]
        if self._columns is not None:
            return {name: self._value(shard, row, name) for name in self._columns}
        if self._warns_of_labels:
            self._warns_of_labels = False
            warn(
                "these shards have labels, which rows of bare ids leave out; pass ",
                Option("columns", [IDS, LABELS]),
            )
        return shard.row(row)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._folder,), self._columns and {"_columns": self._columns}

    def __repr__(self) -> str:
        columns = f", columns={self._columns}" if self._columns else ""
        return f"Shards({str(self._folder)!r}{columns})"

    def _checked(self, columns: Sequence[str]) -> list[str]:
        options = self.manifest["options"]
        known = [IDS, *[LABELS] * _manifest.has_labels(self.manifest), *options.get("keep", ())]
        wanted = [columns] if isinstance(columns, str) else list(columns)
        # Release 0.1 did not record where documents start, but an end token shows it.
        if _manifest.has_starts(self.manifest) or (
            options.get("pack") and options.get("append_eos")
        ):
            known.append(_POSITIONS)
            wanted += [_POSITIONS] * (IDS in wanted)
        for name in [name for name in wanted or [""] if name not in known]:
            raise InputError(
                f"{self._folder} has no column {name!r:.60}. Give ",
                Option("columns"),
                f" some of {known}. Labels come from a job on chats, and others from its ",
                Option("keep"),
            )
        return list(dict.fromkeys(wanted))

    def _value(self, shard: _Shard, row: int, name: str) -> Any:
        if name != _POSITIONS or not self.manifest["options"].get("pack"):
            return shard.value(row, name)
        ids = shard.row(row)
        if _manifest.has_starts(self.manifest):
            lengths = shard.value(row, DOCUMENT_LENGTHS)
        else:
            ends = np.flatnonzero(ids == self.manifest["options"]["eos_id"]) + 1
            lengths = np.diff(ends, prepend=0, append=len(ids))
        if lengths.sum() != len(ids) or lengths.min(initial=0) < 0:
            raise _manifest.damaged(self._folder, "the documents of a row do not add up to it")
        return (np.arange(len(ids)) - splits_of(lengths)[:-1].repeat(lengths)).astype(np.int32)

    def _open(self, number: int) -> _Shard:
        prefix = self._folder / self._described[number]["name"]
        sequences = self._described[number]["sequences"]
        if self._format == "megatron":
            return MegatronShard(prefix, sequences)
        from tokenloom.corpus._parquet import ParquetShard

        return ParquetShard(prefix, sequences, self.manifest["options"].get("keep", ()))
