"""Best-fit decreasing: each sequence, longest first, goes to the fullest bin that has room for it.

Sequences of one size are placed together, and bins with the same room are kept as runs of
consecutive numbers. So the loop is over distinct sizes and runs, not over sequences.
"""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import gather


class _Bins:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._count = 0
        self._rooms: list[int] = []  # The keys of _runs, sorted.
        self._runs: dict[int, list[tuple[int, int]]] = {}  # First bin and number of bins, by room.

    def place(self, size: int, sequences: int) -> tuple[int, int, int]:
        """Places some equal sequences. Returns the first bin, the bins and how many in each.

        A bin that takes one sequence is the best fit for the next too, for as long as it has room.
        """
        index = bisect_left(self._rooms, size)
        is_open = index < len(self._rooms)
        room = self._rooms[index] if is_open else self._capacity
        each = min(room // size, sequences)
        bins = sequences // each
        if is_open:
            first, bins = self._take(index, bins)
        else:
            first, self._count = self._count, self._count + bins
        if left := room - each * size:
            self._put(left, first, bins)
        return first, bins, each

    def _take(self, index: int, most: int) -> tuple[int, int]:
        runs = self._runs[self._rooms[index]]
        first, bins = runs.pop()
        if bins > most:
            runs.append((first + most, bins - most))
            return first, most
        if not runs:
            del self._runs[self._rooms.pop(index)]
        return first, bins

    def _put(self, room: int, first: int, bins: int) -> None:
        if room not in self._runs:
            self._rooms.insert(bisect_left(self._rooms, room), room)
            self._runs[room] = []
        self._runs[room].append((first, bins))


def best_fit(sizes: NDArray[np.int64], capacity: int) -> NDArray[np.int64]:
    """The bin of each sequence. Sizes are in falling order, and from 1 to `capacity`."""
    bins = _Bins(capacity)
    placements: list[int] = []
    distinct, counts = np.unique(sizes, return_counts=True)
    for size, sequences in zip(distinct[::-1].tolist(), counts[::-1].tolist(), strict=True):
        while sequences:
            _, used, each = placement = bins.place(size, sequences)
            placements += placement
            sequences -= used * each
    firsts, bin_counts, sequence_counts = np.array(placements, np.int64).reshape(-1, 3).T
    return gather(firsts, firsts + bin_counts)[0].repeat(sequence_counts.repeat(bin_counts))
