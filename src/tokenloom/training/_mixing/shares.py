"""Decides which set each row of a mixture comes from."""

import heapq
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple


class _Fork(NamedTuple):
    """Deals its rows to two branches. A branch is another fork, or the number of a set."""

    left: "_Fork | int"
    right: "_Fork | int"
    left_share: Fraction

    def rows_to_left(self, rows: int) -> int:
        """Of this fork's first `rows`: their exact share, rounded to the nearest integer."""
        share = self.left_share
        return (2 * rows * share.numerator + share.denominator) // (2 * share.denominator)


class Shares:
    """Interleaves sets by weight, in exact arithmetic and without a table of the rows.

    Take any number of first rows. If every set's share of them is an integer, no fork rounds, so
    every set has exactly its share. Otherwise each fork above a set errs by at most half a row,
    of which the set bears its part. The forks make a Huffman tree, in which those parts fall at
    least as fast as 1, 1, 1/2, 1/3, 1/5..., so no set is off by as much as two rows.
    """

    def __init__(self, weights: list[Fraction]) -> None:
        # The middle of each entry is unique, so that branches are never compared.
        heap: list[tuple[Fraction, int, _Fork | int]] = sorted(
            (weight, number, number) for number, weight in enumerate(weights) if weight
        )
        while len(heap) > 1:
            (light, order, left), (heavy, _, right) = heapq.heappop(heap), heapq.heappop(heap)
            fork = _Fork(left, right, light / (light + heavy))
            heapq.heappush(heap, (light + heavy, order, fork))
        self._root = heap[0][2]

    def locate(self, index: int) -> tuple[int, int]:
        """The set of this row, and how many earlier rows come from that set."""
        branch = self._root
        while isinstance(branch, _Fork):
            before = branch.rows_to_left(index)
            if branch.rows_to_left(index + 1) > before:
                branch, index = branch.left, before
            else:
                branch, index = branch.right, index - before
        return branch, index


def checked_weights(weights: Any, sets: int) -> list[Fraction]:
    """Each is read as it is printed, so that 0.7 and 0.3 give the same rows as 7 and 3."""
    is_list = isinstance(weights, Iterable) and not isinstance(weights, str | Mapping | set)
    given = list(weights) if is_list else [None]
    if not all(map(_is_weight, given)) or not any(given):
        raise ValueError(
            f"weights must be a list of numbers, none negative and not all 0; got {weights!r:.80}"
        )
    if len(given) != sets:
        raise ValueError(f"there are {len(given)} weights for {sets} sets; give one for each")
    return [Fraction(str(weight)) for weight in given]


def _is_weight(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf
