"""Ragged tokens."""

import operator
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom._arrays.batch import aligned
from tokenloom._arrays.ragged import gather
from tokenloom._arrays.template import RowRules, Template
from tokenloom._spec.settings import Settings

Ids: TypeAlias = NDArray[np.int32]
Splits: TypeAlias = NDArray[np.int64]
# Offsets, word ids, and how each span changes if its token opens a window.
Alignment: TypeAlias = tuple[Ids, Ids, NDArray[np.uint8] | None]

_NO_RULES = RowRules(Template(), Settings())


class Finish(NamedTuple):
    """What laying out has added to finished rows."""

    type_ids: Ids
    sequence_ids: Ids | None
    source_rows: Splits | None


class Tokens:
    """Rows of different lengths, laid end to end: row i is `ids[row_splits[i]:row_splits[i + 1]]`.

    `Tokens(ids, row_splits)` builds plain rows. Those from an encoder also carry its template.
    """

    __module__ = "tokenloom"
    __slots__ = ("_alignment", "_finish", "_ids", "_rules", "_sample_splits", "_segment_splits")

    _ids: Ids
    _segment_splits: Splits
    _sample_splits: Splits | None  # Groups segments into rows; None if each is a row.
    _alignment: Alignment | None
    _rules: RowRules
    _finish: Finish | None  # None until the template and truncation have been applied.

    def __init__(self, ids: ArrayLike = (), row_splits: ArrayLike = (0,)) -> None:
        flat, splits = (
            _integers(ids, np.int32, "ids"),
            _integers(row_splits, np.int64, "row_splits"),
        )
        if splits[:1].tolist() != [0] or splits[-1] != len(flat) or (np.diff(splits) < 0).any():
            raise ValueError(f"row_splits must rise from 0 to {len(flat)}, the number of ids")
        self._ids, self._segment_splits, self._rules = flat, splits, _NO_RULES
        self._sample_splits = self._alignment = self._finish = None

    if TYPE_CHECKING:

        @property
        def ids(self) -> Ids: ...

    else:  # A getter in Python would cost a twentieth of encoding a short string.
        ids = property(operator.attrgetter("_ids"), doc="Every row's ids, end to end.")

    @property
    def row_splits(self) -> Splits:
        groups = self._sample_splits
        return self._segment_splits if groups is None else self._segment_splits[groups]

    @property
    def lengths(self) -> Splits:
        return np.diff(self.row_splits)

    @property
    def offsets(self) -> Ids:
        """Each token's start and end in its text, in code points; (0, 0) if it has none."""
        return aligned(self._alignment and self._alignment[0], "offsets")

    @property
    def word_ids(self) -> Ids:
        """Each token's word within its text, or -1."""
        return aligned(self._alignment and self._alignment[1], "word_ids")

    @property
    def sequence_ids(self) -> Ids:
        """Each token's segment within its sample, or -1."""
        if self._finish:
            return aligned(self._finish.sequence_ids, "sequence_ids")
        groups = self._groups()
        numbers = np.arange(groups[-1]) - groups[:-1].repeat(np.diff(groups))
        return numbers.astype(np.int32).repeat(np.diff(self._segment_splits))

    @property
    def special_tokens_mask(self) -> NDArray[np.bool_]:
        """True on the template's tokens."""
        return self.sequence_ids < 0

    @property
    def type_ids(self) -> Ids:
        """What the model takes as `token_type_ids`."""
        if self._finish:
            return self._finish.type_ids
        segments = self.sequence_ids
        counts = np.diff(self._groups()).repeat(self.lengths)
        type_ids = np.zeros_like(segments)
        for count in set(np.diff(self._groups()).tolist()) - {0}:
            for segment, _, type_id in self._rules.template.parts(count, special_tokens=False):
                type_ids[(counts == count) & (segments == segment)] = type_id
        return type_ids

    @property
    def source_rows(self) -> Splits:
        """The input sample that each row came from. With `overlap`, several share one."""
        rows = self._finish.source_rows if self._finish else None
        return np.arange(len(self)) if rows is None else rows

    def segment(self, index: int) -> "Tokens":
        """One side of each sample. A row that has no such segment is left empty."""
        if self._finish:
            raise ValueError("finished rows have no segments; use their sequence_ids")
        groups = self._groups()
        if index < 0 or (len(self) and index >= np.diff(groups).max()):
            raise IndexError(f"no sample has a segment {index}; segments count from 0")
        firsts = np.minimum(groups[:-1] + index, groups[1:])
        ends = np.minimum(firsts + 1, groups[1:])
        return self._take(*gather(self._segment_splits[firsts], self._segment_splits[ends]), None)

    def to_list(self) -> list[list[int]]:
        flat = self._ids.tolist()
        return [flat[start:end] for start, end in pairwise(self.row_splits.tolist())]

    def __len__(self) -> int:
        groups = self._sample_splits
        return len(self._segment_splits if groups is None else groups) - 1

    def __iter__(self) -> Iterator[Ids]:
        return (self._ids[start:end] for start, end in pairwise(self.row_splits.tolist()))

    @overload
    def __getitem__(self, rows: int) -> Ids: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "Tokens": ...
    def __getitem__(self, rows: Any) -> "Ids | Tokens":
        """One row's ids; or, for a slice, a list of rows or a mask, those rows."""
        if isinstance(rows, slice | list) or np.ndim(rows):
            return self._rows(_row_numbers(rows, len(self)))
        if isinstance(rows, str):
            raise TypeError(f"Tokens have attributes such as ids, not keys such as {rows!r:.60}")
        first = range(len(self))[operator.index(rows)]
        end = first + 1
        if self._sample_splits is not None:
            first, end = self._sample_splits[first], self._sample_splits[end]
        return self._ids[self._segment_splits[first] : self._segment_splits[end]]

    def __getitems__(self, rows: Iterable[int]) -> "Tokens":
        """What a `DataLoader` hands its `collate_fn`. Bare ids would lose segments and template."""
        return self[list(rows)]

    def __repr__(self) -> str:
        return f"<Tokens: {len(self._ids)} ids in {len(self)} rows>"

    def _groups(self) -> Splits:
        return np.arange(len(self) + 1) if self._sample_splits is None else self._sample_splits

    def _rows(self, rows: Splits) -> "Tokens":
        """Its cost follows the rows that are taken, not all that there are."""
        groups = self._sample_splits
        segments, sample_splits = (
            (rows, None) if groups is None else gather(groups[rows], groups[rows + 1])
        )
        cells, splits = gather(self._segment_splits[segments], self._segment_splits[segments + 1])
        taken = self._take(cells, splits, sample_splits)
        if self._finish:
            type_ids, sequence_ids, sources = self._finish
            taken._finish = Finish(
                type_ids[cells],
                _at(sequence_ids, cells),
                rows if sources is None else sources[rows],
            )
        return taken

    def _take(
        self, cells: Splits, segment_splits: Splits, sample_splits: Splits | None
    ) -> "Tokens":
        alignment = None
        if self._alignment:
            offsets, word_ids, openings = self._alignment
            alignment = offsets[cells], word_ids[cells], _at(openings, cells)
        return make_tokens(self._ids[cells], segment_splits, sample_splits, alignment, self._rules)


class OneRow(Tokens):
    """The plain tokens of a lone string. Filling the other fields would add a fifth to its cost."""

    __slots__ = ()

    __init__ = object.__init__
    _sample_splits = _alignment = _finish = None

    @property
    def _segment_splits(self) -> Splits:  # type: ignore[override]
        return np.array([0, len(self._ids)], np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return make_tokens, (self._ids, self._segment_splits, None, None, self._rules)


def make_tokens(
    ids: Ids,
    segment_splits: Splits,
    sample_splits: Splits | None,
    alignment: Alignment | None,
    rules: RowRules,
    finish: Finish | None = None,
) -> Tokens:
    """Without the checks: these arrays come from the core."""
    tokens = object.__new__(Tokens)
    tokens._ids = ids
    tokens._segment_splits = segment_splits
    tokens._sample_splits = sample_splits
    tokens._alignment = alignment
    tokens._rules = rules
    tokens._finish = finish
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
