"""Sets and partitions of the code points, held as sorted ranges."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom._records import Record, Value

CODE_POINTS = 0x110000

Integers = NDArray[np.integer[Any]]


def sorted_distinct(numbers: Integers) -> NDArray[np.int32]:
    """Like np.unique, whose first call costs more than compiling a pattern: it imports numpy.ma."""
    ordered = np.sort(numbers).astype(np.int32)
    return ordered[_differs_from_previous(ordered)]


def _differs_from_previous(values: NDArray[Any]) -> NDArray[np.bool_]:
    differs = np.ones(len(values), dtype=bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


class CharSet(Value):
    """An immutable set of code points. `CharSet()` is empty."""

    _packed_bounds: bytes = b""

    @property
    def bounds(self) -> NDArray[np.int32]:
        """Where membership changes, ascending: each range's first and one past its last."""
        return np.frombuffer(self._packed_bounds, dtype=np.int32)

    @staticmethod
    def of(members: str | Iterable[int]) -> "CharSet":
        numbers = map(ord, members) if isinstance(members, str) else members
        points = sorted_distinct(np.fromiter(numbers, dtype=np.int32))
        return CharSet._of_sorted_ranges(points, points + 1)

    @staticmethod
    def ranges(*ranges: tuple[int, int]) -> "CharSet":
        """The union of (first, last) ranges, both ends included, in any order."""
        pairs = np.array(sorted(ranges), dtype=np.int32).reshape(-1, 2)
        return CharSet._of_sorted_ranges(pairs[:, 0], pairs[:, 1] + 1)

    @staticmethod
    def _of_sorted_ranges(starts: Integers, ends: Integers) -> "CharSet":
        if not len(starts):
            return CharSet()
        reach = np.maximum.accumulate(ends)
        if starts[0] < 0 or reach[-1] > CODE_POINTS or (ends <= starts).any():
            raise ValueError("Code points and their ranges must ascend from 0 to 0x10FFFF.")
        gaps = np.flatnonzero(starts[1:] > reach[:-1])
        bounds = np.concatenate([starts[:1], starts[gaps + 1], reach[gaps], reach[-1:]])
        return CharSet(np.sort(bounds).astype(np.int32).tobytes())

    @staticmethod
    def _of_ranges(starts: NDArray[np.int32], inside: NDArray[np.bool_]) -> "CharSet":
        """The marked ranges, each of which runs up to the next start or the last code point."""
        padded = np.concatenate([[False], inside, [False]])
        edges = np.append(starts, np.int32(CODE_POINTS))
        return CharSet(edges[padded[1:] != padded[:-1]].tobytes())

    def contains(self, code_points: ArrayLike) -> NDArray[np.bool_]:
        passed = np.searchsorted(self.bounds, np.asarray(code_points), side="right")
        return (passed & 1).astype(bool)

    def code_points(self) -> NDArray[np.int32]:
        starts, lengths = self.bounds[::2], self.bounds[1::2] - self.bounds[::2]
        members_before = np.cumsum(lengths) - lengths
        shifts = np.repeat(starts - members_before, lengths)
        points: NDArray[np.int32] = (np.arange(len(shifts)) + shifts).astype(np.int32)
        return points

    def to_ranges(self) -> list[tuple[int, int]]:
        """The (first, last) ranges, both ends included."""
        return [(start, end - 1) for start, end in self.bounds.reshape(-1, 2).tolist()]

    def _combine(self, other: "CharSet", keep: np.ufunc) -> "CharSet":
        starts = sorted_distinct(np.concatenate([self.bounds, other.bounds]))
        return CharSet._of_ranges(starts, keep(self.contains(starts), other.contains(starts)))

    def __or__(self, other: "CharSet") -> "CharSet":
        return self._combine(other, np.logical_or)

    def __and__(self, other: "CharSet") -> "CharSet":
        return self._combine(other, np.logical_and)

    def __sub__(self, other: "CharSet") -> "CharSet":
        return self._combine(other, np.greater)

    def __invert__(self) -> "CharSet":
        return EVERYTHING - self

    def __bool__(self) -> bool:
        return bool(self._packed_bounds)

    def __contains__(self, code_point: int) -> bool:
        return bool(self.contains(code_point))

    def __repr__(self) -> str:
        ranges = self.to_ranges()
        shown = " ".join(f"{first:04X}-{last:04X}" for first, last in ranges[:8])
        return f"<CharSet {shown}{' ...' if len(ranges) > 8 else ''}>"


EVERYTHING = CharSet.ranges((0, CODE_POINTS - 1))


class Partition(Record):
    """A class number for every code point: values[i] holds from starts[i] to the next start."""

    starts: NDArray[np.int32]
    values: Integers

    @staticmethod
    def merged(starts: Integers, values: Integers) -> "Partition":
        """A read-only partition in which neighbouring ranges of one class are joined."""
        changes = _differs_from_previous(values)
        partition = Partition(starts[changes].astype(np.int32), values[changes])
        partition.starts.flags.writeable = partition.values.flags.writeable = False
        return partition

    def lookup(self, code_points: ArrayLike) -> Integers:
        return self.values[np.searchsorted(self.starts, np.asarray(code_points), side="right") - 1]

    def dense(self) -> Integers:
        return np.repeat(self.values, np.diff(self.starts, append=CODE_POINTS))

    def where(self, classes: Iterable[int]) -> CharSet:
        """The code points whose class is one of these."""
        wanted = np.fromiter(classes, dtype=np.int64)
        return CharSet._of_ranges(self.starts, (self.values[:, None] == wanted).any(axis=1))
