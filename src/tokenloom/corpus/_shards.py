"""Reading a finished job's sequences, in any order."""

import bisect
import functools
import itertools
import operator
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import FormatError
from tokenloom._files import user_path
from tokenloom._lazy import cached_property
from tokenloom._options import suggesting_options
from tokenloom.corpus import _manifest
from tokenloom.corpus._megatron import MegatronShard

# An open Megatron shard takes two mappings, of which Linux gives a process 65,530, and an open
# Parquet shard holds a decoded row group.
_MOST_OPEN_SHARDS = {"megatron": 256, "parquet": 16}


class _Shard(Protocol):
    @property
    def lengths(self) -> NDArray[np.int32]: ...

    def row(self, index: int) -> NDArray[np.int32]: ...


class Shards(Sequence[NDArray[np.int32]]):
    """The sequences that `shard` wrote to a folder, as int32 arrays in input order.

    Files are memory-mapped when first needed, and the object pickles as its path, so it serves
    as a `DataLoader`'s dataset. Sizes are always checked; `verify=True` also checks every checksum.

        shards = Shards("out")
        shards[3], len(shards), shards.lengths, shards.manifest["tokens"]
    """

    __module__ = "tokenloom.corpus"

    manifest: dict[str, Any]

    @suggesting_options
    def __init__(self, folder: str | os.PathLike[str], *, verify: bool = False) -> None:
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
    def __getitem__(self, index: int) -> NDArray[np.int32]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.int32]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.int32] | list[NDArray[np.int32]]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no row {row} among {len(self):,} sequences")
        row %= len(self)
        number = bisect.bisect_right(self._starts, row) - 1
        return self._shard(number).row(row - self._starts[number])

    def __reduce__(self) -> tuple[type["Shards"], tuple[Path]]:
        return type(self), (self._folder,)

    def __repr__(self) -> str:
        return f"Shards({str(self._folder)!r})"

    def _open(self, number: int) -> _Shard:
        prefix = self._folder / self._described[number]["name"]
        sequences = self._described[number]["sequences"]
        if self._format == "megatron":
            return MegatronShard(prefix, sequences)
        from tokenloom.corpus._parquet import ParquetShard

        return ParquetShard(prefix, sequences)
