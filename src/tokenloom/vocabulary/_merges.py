"""Learns merges: again and again, the commonest pair of adjacent symbols becomes a new symbol."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core

# The last of n merges is seldom rarer than one in 100 n symbols. A wrong guess costs a little time.
_SYMBOLS_PER_LAST_COUNT = 100

# The new token, the symbols of its two parts, and how often they stand together.
Merge: TypeAlias = tuple[str, int, int, int]


class Merges:
    def __init__(
        self,
        symbols: NDArray[np.int32],
        splits: NDArray[np.int64],
        counts: NDArray[np.uint64],
        *,
        min_frequency: int,
        expected: int,
    ) -> None:
        """Word i is `symbols[splits[i]:splits[i + 1]]`, where -1 joins nothing.

        `expected` is about how many merges will be taken.
        """
        total = int(counts @ np.diff(splits).astype(np.uint64))
        floor = total // (_SYMBOLS_PER_LAST_COUNT * max(expected, 1))
        self._merger = _core.PairMerger(symbols, splits, counts, min_frequency, floor)

    def learn(
        self, tokens: list[str], prefix: str, accepts: Callable[[str], bool]
    ) -> Iterator[Merge]:
        """`tokens` spell the symbols, and gain one for each merge.

        Of equally common pairs, that of smaller symbols is first.
        """
        merge, skipped = self._merger.merge, len(prefix)
        for left, right, frequency in iter(self._merger.offer, None):
            if accepts(token := tokens[left] + tokens[right][skipped:]):
                merge(len(tokens))
                tokens.append(token)
                yield token, left, right, frequency
