"""One set's documents as an endless stream of tokens: pass after pass, each in a new order."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from tokenloom._arrays.ragged import splits_of
from tokenloom.training._lengths import Counts

# Changing the rounds, or how their tables are drawn, changes the rows of every seed.
_ROUNDS = 6
_BLOCK_DOCUMENTS = 128
_DOCUMENTS_AT_ONCE = 128 * _BLOCK_DOCUMENTS  # Few enough for their arrays to stay in the cache.
_MOST_PASSES_KEPT = 1024


class Permutation:
    """A random order of `size` numbers, any part of which can be computed alone.

    It is a Feistel network. A number is a cell of a nearly square grid, and each round moves it
    along one axis, by a random amount that depends on the other. The few numbers that land on
    spare cells are moved again until they do not, which is known as cycle walking.
    """

    def __init__(self, size: int, seed: np.random.SeedSequence) -> None:
        self._size = size
        self._width = math.isqrt(size - 1) + 1
        self._height = -(-size // self._width)
        # NumPy promises the same raw bits in every version, but not the same shuffles.
        bits = np.random.PCG64(seed).random_raw((2, _ROUNDS // 2, self._width))
        self._across = (bits[0] % np.uint64(self._width)).astype(np.uint32)
        self._down = (bits[1] % np.uint64(self._height)).astype(np.uint32)

    def part(self, start: int, end: int) -> Counts:
        numbers = self._moved(np.arange(start, min(end, self._size)))
        while len(spare := np.flatnonzero(numbers >= self._size)):
            numbers[spare] = self._moved(numbers[spare])
        return numbers

    def _moved(self, numbers: Counts) -> Counts:
        lines = numbers // self._width
        y, x = lines.astype(np.uint32), (numbers - lines * self._width).astype(np.uint32)
        width, height = np.uint32(self._width), np.uint32(self._height)
        for across, down in zip(self._across, self._down, strict=True):
            # Subtracting wraps around below 0, so `minimum` does the work of the much slower %.
            x += across.take(y)
            x = np.minimum(x, x - width)
            y += down.take(x)
            y = np.minimum(y, y - height)
        return y.astype(np.int64) * self._width + x


class _Pass:
    """Keeps only where each block of its order starts, so that many passes fit in memory."""

    def __init__(self, lengths: Counts, seed: np.random.SeedSequence) -> None:
        self._lengths = lengths
        self._order = Permutation(len(lengths), seed)
        block_tokens = []
        for first in range(0, len(lengths), _DOCUMENTS_AT_ONCE):
            ordered = lengths.take(self._order.part(first, first + _DOCUMENTS_AT_ONCE))
            block_tokens.append(np.add.reduceat(ordered, range(0, len(ordered), _BLOCK_DOCUMENTS)))
        self._block_splits = splits_of(np.concatenate(block_tokens))

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        first = int(self._block_splits.searchsorted(start, "right")) - 1
        past = int(self._block_splits.searchsorted(end, "left"))
        documents = self._order.part(first * _BLOCK_DOCUMENTS, past * _BLOCK_DOCUMENTS)
        splits = splits_of(self._lengths[documents]) + self._block_splits[first]
        inside = splits.clip(start, end)
        used = np.flatnonzero(np.diff(inside))
        starts, ends = inside[used] - splits[used], inside[used + 1] - splits[used]
        return zip(documents[used].tolist(), starts.tolist(), ends.tolist(), strict=True)


class Stream:
    """`number` tells this set's orders from those of other sets with the same seed."""

    def __init__(self, lengths: Counts, seed: int, number: int) -> None:
        self.tokens = int(lengths.sum())

        @functools.lru_cache(_MOST_PASSES_KEPT)
        def planned(pass_number: int) -> _Pass:
            return _Pass(lengths, np.random.SeedSequence(seed, spawn_key=(number, pass_number)))

        self._pass = planned

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """The document, first token and end of each part of this range of the stream."""
        for number in range(start // self.tokens, (end - 1) // self.tokens + 1):
            origin = number * self.tokens
            yield from self._pass(number).spans(
                max(start - origin, 0), min(end - origin, self.tokens)
            )
