"""Ragged tokens."""

import operator
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom._arrays.batch import aligned
from tokenloom._arrays.ragged import gather
from tokenloom._arrays.template import NO_RULES, RowRules
from tokenloom._old_paths import set_state
from tokenloom._pickling import stable

Ids: TypeAlias = NDArray[np.int32]
Splits: TypeAlias = NDArray[np.int64]
# Offsets, word ids, and for each token how its span changes if it is the first of a window.
Alignment: TypeAlias = tuple[Ids, Ids, NDArray[np.uint8] | None]


@stable
class Finish(NamedTuple):
    """What only finished rows have: those with the template and truncation applied."""

    type_ids: Ids
    sequence_ids: Ids | None
    source_rows: Splits | None


@stable
class Parts(NamedTuple):
    """The content of `Tokens`, for the rest of the package: see `parts_of` and `make_tokens`."""

    ids: Ids
    segment_splits: Splits
    sample_splits: Splits | None  # Groups segments into rows; None if each is a row.
    alignment: Alignment | None
    rules: RowRules
    finish: Finish | None


class Tokens:
    """Rows of different lengths, laid end to end: row i is `ids[row_splits[i]:row_splits[i + 1]]`.

    `Tokens(ids, row_splits)` builds plain rows. Those from an encoder also carry its template.
    """

    __slots__ = ("_ids", "_parts")

    # For one short string the core sets these two itself, with only the rules as `_parts`, since
    # most callers read `ids` alone. `parts_of` completes them.
    _ids: Ids
    _parts: Parts | RowRules
    __setstate__ = set_state

    def __init__(self, ids: ArrayLike = (), row_splits: ArrayLike = (0,)) -> None:
        flat = _integers(ids, np.int32, "ids")
        splits = _integers(row_splits, np.int64, "row_splits")
        if splits[:1].tolist() != [0] or splits[-1] != len(flat) or (np.diff(splits) < 0).any():
            raise ValueError(f"row_splits must rise from 0 to {len(flat)}, the number of ids")
        self._ids, self._parts = flat, Parts(flat, splits, None, None, NO_RULES, None)

    if TYPE_CHECKING:

        @property
        def ids(self) -> Ids: ...

    else:  # A getter in Python would cost a twentieth of encoding a short string.
        ids = property(operator.attrgetter("_ids"), doc="Every row's ids, end to end.")

    @property
    def row_splits(self) -> Splits:
        parts = parts_of(self)
        groups = parts.sample_splits
        return parts.segment_splits if groups is None else parts.segment_splits[groups]

    @property
    def lengths(self) -> Splits:
        return np.diff(self.row_splits)

    @property
    def offsets(self) -> Ids:
        """Each token's start and end in its text, in code points; (0, 0) if it has none."""
        alignment = parts_of(self).alignment
        return aligned(alignment and alignment[0], "offsets")

    @property
    def word_ids(self) -> Ids:
        """Each token's word within its text, or -1."""
        alignment = parts_of(self).alignment
        return aligned(alignment and alignment[1], "word_ids")

    @property
    def sequence_ids(self) -> Ids:
        """Each token's segment within its sample, or -1."""
        parts = parts_of(self)
        if parts.finish:
            return aligned(parts.finish.sequence_ids, "sequence_ids")
        groups = self._groups()
        numbers = np.arange(groups[-1]) - groups[:-1].repeat(np.diff(groups))
        return numbers.astype(np.int32).repeat(np.diff(parts.segment_splits))

    @property
    def special_tokens_mask(self) -> NDArray[np.bool_]:
        """True on the template's tokens."""
        return self.sequence_ids < 0

    @property
    def type_ids(self) -> Ids:
        """What the model takes as `token_type_ids`."""
        parts = parts_of(self)
        if parts.finish:
            return parts.finish.type_ids
        segments = self.sequence_ids
        counts = np.diff(self._groups()).repeat(self.lengths)
        type_ids = np.zeros_like(segments)
        for count in set(np.diff(self._groups()).tolist()) - {0}:
            for segment, _, type_id in parts.rules.template.parts(count, special_tokens=False):
                type_ids[(counts == count) & (segments == segment)] = type_id
        return type_ids

    @property
    def source_rows(self) -> Splits:
        """The input sample that each row came from. With `overlap`, several share one."""
        finish = parts_of(self).finish
        rows = finish.source_rows if finish else None
        return np.arange(len(self)) if rows is None else rows

    def segment(self, index: int) -> "Tokens":
        """One side of each sample. A row that has no such segment is left empty."""
        parts, groups = parts_of(self), self._groups()
        if parts.finish:
            raise ValueError("finished rows have no segments; use their sequence_ids")
        if index < 0 or (len(self) and index >= np.diff(groups).max()):
            raise IndexError(f"no sample has a segment {index}; segments count from 0")
        firsts = np.minimum(groups[:-1] + index, groups[1:])
        ends = np.minimum(firsts + 1, groups[1:])
        return self._take(*gather(parts.segment_splits[firsts], parts.segment_splits[ends]))

    def to_list(self) -> list[list[int]]:
        flat = self._ids.tolist()
        if type(self._parts) is RowRules:
            return [flat]
        return [flat[start:end] for start, end in pairwise(self.row_splits.tolist())]

    def __len__(self) -> int:
        parts = parts_of(self)
        return len(parts.segment_splits if parts.sample_splits is None else parts.sample_splits) - 1

    def __iter__(self) -> Iterator[Ids]:
        return (self._ids[start:end] for start, end in pairwise(self.row_splits.tolist()))

    @overload
    def __getitem__(self, rows: int) -> Ids: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "Tokens": ...
    def __getitem__(self, rows: Any) -> "Ids | Tokens":
        """One row's ids; or, for a slice, a list of rows or a mask, those rows."""
        if type(rows) is not int and (isinstance(rows, slice | list) or np.ndim(rows)):
            return self._rows(_row_numbers(rows, len(self)))
        if isinstance(rows, str):
            raise TypeError(f"Tokens have attributes such as ids, not keys such as {rows!r:.60}")
        ids, splits, groups, *_ = parts_of(self)
        row = range(len(self))[operator.index(rows)]
        first, end = (row, row + 1) if groups is None else (groups[row], groups[row + 1])
        return ids[splits[first] : splits[end]]

    def __getitems__(self, rows: Iterable[int]) -> "Tokens":
        """What a `DataLoader` hands its `collate_fn`. Bare ids would lose segments and template."""
        return self[list(rows)]

    def __repr__(self) -> str:
        return f"<Tokens: {len(self._ids)} ids in {len(self)} rows>"

    def _groups(self) -> Splits:
        groups = parts_of(self).sample_splits
        return np.arange(len(self) + 1) if groups is None else groups

    def _rows(self, rows: Splits) -> "Tokens":
        """The time that it takes depends on the chosen rows, not on how many there are in all."""
        _, splits, groups, _, _, finish = parts_of(self)
        segments, groups = (
            (rows, None) if groups is None else gather(groups[rows], groups[rows + 1])
        )
        cells, splits = gather(splits[segments], splits[segments + 1])
        if finish:
            type_ids, sequence_ids, sources = finish
            sources = rows if sources is None else sources[rows]
            finish = Finish(type_ids[cells], _at(sequence_ids, cells), sources)
        return self._take(cells, splits, groups, finish)

    def _take(
        self,
        cells: Splits,
        splits: Splits,
        groups: Splits | None = None,
        finish: Finish | None = None,
    ) -> "Tokens":
        ids, _, _, alignment, rules, _ = parts_of(self)
        if alignment:
            alignment = alignment[0][cells], alignment[1][cells], _at(alignment[2], cells)
        return make_tokens(ids[cells], splits, groups, alignment, rules, finish)


def parts_of(tokens: Tokens) -> Parts:
    parts = tokens._parts
    if isinstance(parts, Parts):
        return parts
    splits = np.array([0, len(tokens._ids)], np.int64)
    tokens._parts = tuple.__new__(Parts, (tokens._ids, splits, None, None, parts, None))
    return tokens._parts


def make_tokens(
    ids: Ids,
    segment_splits: Splits,
    sample_splits: Splits | None,
    alignment: Alignment | None,
    rules: RowRules,
    finish: Finish | None = None,
) -> Tokens:
    """`Tokens` from arrays that the package made itself, and so need not check."""
    tokens = object.__new__(Tokens)
    tokens._ids = ids
    parts = ids, segment_splits, sample_splits, alignment, rules, finish
    tokens._parts = tuple.__new__(Parts, parts)  # Twice as fast as Parts(*parts).
    return tokens


def _row_numbers(rows: Any, count: int) -> Splits:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count), dtype=np.int64)
    given = np.asarray(rows)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise IndexError(f"choose rows by a flat list of numbers, or by a mask of {count} values")
    numbers = given.astype(np.int64)
    if (outside := numbers[(numbers < -count) | (numbers >= count)]).size:
        raise IndexError(f"there is no row {outside[0]} among {count:,} rows")
    return numbers % max(count, 1)


def _at(array: NDArray[Any] | None, cells: Splits) -> NDArray[Any] | None:
    return None if array is None else array[cells]


def _integers(values: ArrayLike, dtype: type[np.integer[Any]], name: str) -> NDArray[Any]:
    given = np.asarray(values)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a flat sequence of integers")
    converted = np.ascontiguousarray(given, dtype)
    if given.dtype != dtype and (converted != given).any():
        raise ValueError(f"{name} must fit in {np.dtype(dtype)}")
    return converted
