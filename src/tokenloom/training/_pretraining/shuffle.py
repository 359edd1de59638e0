"""Shuffles more pairs than memory holds."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from tokenloom.training._masking.candidates import Indices
from tokenloom.training._pretraining.pairs import Pair

PILE_SIZE = 2**18
_WIDTH = len(Pair._fields)
_KEY = Pair._fields.index("key")
_HALF_KEY = 2**26


class ShuffledPairs:
    """Pairs are written in shuffled piles; each block then takes an equal share of every pile.

    Each of the two shuffles sorts by its own half of the pairs' keys.
    """

    def __init__(self, pairs: Iterator[Pair], file: IO[bytes]) -> None:
        self._file = file
        self._sizes = []
        while len(pile := np.fromiter(chain.from_iterable(islice(pairs, PILE_SIZE)), np.int64)):
            pile = pile.reshape(-1, _WIDTH)
            file.write(pile[np.argsort(pile[:, _KEY] // _HALF_KEY, kind="stable")].tobytes())
            self._sizes.append(len(pile))

    def __len__(self) -> int:
        return sum(self._sizes)

    def blocks(self, most: int) -> Iterator[Indices]:
        """Arrays with a row for each pair, and a column for each of its fields."""
        for share in range(len(self._sizes)):
            parts = b"".join(self._part(pile, share) for pile in range(len(self._sizes)))
            pairs = np.frombuffer(parts, np.int64).reshape(-1, _WIDTH)
            pairs = pairs[np.argsort(pairs[:, _KEY] % _HALF_KEY, kind="stable")]
            yield from (pairs[start : start + most] for start in range(0, len(pairs), most))

    def _part(self, pile: int, share: int) -> bytes:
        start, end = (self._sizes[pile] * edge // len(self._sizes) for edge in (share, share + 1))
        self._file.seek((pile * PILE_SIZE + start) * _WIDTH * 8)
        return self._file.read((end - start) * _WIDTH * 8)
