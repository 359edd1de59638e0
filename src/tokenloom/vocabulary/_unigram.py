"""Learns a Unigram model's pieces: from many substrings, drops those that are missed the least."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._compiler.lookups import code_points
from tokenloom._compiler.tables import flatten
from tokenloom._progress import Progress
from tokenloom._spec.pieces import Integers, Pieces, Ranges, Strings
from tokenloom.vocabulary._counting import WordCounts

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

DEFAULT_LENGTH = 16
_MOST_SEEDS = 1_000_000
_SHARE_KEPT = 0.75  # In each round.
_LEAST_COUNT = 0.5


class Learned(NamedTuple):
    """The score of each piece: its log probability."""

    given: dict[str, float]
    new: dict[str, float]  # The most useful first.


def holding(codes: Integers, is_marked: Flags, starts: Integers, ends: Integers) -> Flags:
    """Whether each stretch of the codes has a marked one."""
    before = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(is_marked.take(codes, mode="clip"), dtype=np.int32, out=before[1:])
    return before[ends] > before[starts]


def flags_of(chars: str) -> Flags:
    """By code point. The last stands for all larger ones."""
    codes = code_points(chars)
    flags = np.zeros(codes.max(initial=0) + 2, bool)
    flags[codes] = True
    return flags


class Seeds:
    """The repeated substrings of the words, which are the candidates for pieces."""

    def __init__(self, counted: WordCounts, max_length: int, min_frequency: int) -> None:
        self._words = counted.words
        self._codes, splits = counted.words.chars
        is_seen = np.zeros(self._codes.max() + 1, bool)
        is_seen[self._codes] = True
        numbers = np.cumsum(is_seen, dtype=np.int32)[self._codes]
        self._starts, self._lengths, self._counts = _core.find_substrings(
            numbers, splits.astype(np.int64), counted.counts, max_length
        )
        self._is_kept = self._counts >= min_frequency

    def keep_made_of(self, chars: str) -> None:
        self._is_kept &= ~self._holding(~flags_of(chars))

    def keep_holding(self, is_wanted: Flags) -> None:
        self._is_kept &= self._holding(is_wanted)

    def best(self, most: int) -> tuple[Strings, Floats]:
        """Those that cover the most text, with how many characters each covers."""
        covered = self._counts.astype(np.float64) * self._lengths * self._is_kept
        places = np.flatnonzero(_largest(covered, most) & self._is_kept)
        data = self._words.data
        char_starts = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        starts = self._starts[places]
        ranges = Ranges(data, char_starts[starts], char_starts[starts + self._lengths[places]])
        return ranges.packed(), covered[places]

    def _holding(self, is_marked: Flags) -> Flags:
        return holding(self._codes, is_marked, self._starts, self._starts + self._lengths)


def learn_pieces(
    counted: WordCounts,
    seeds: Seeds,
    count: int,
    *,
    given: dict[str, float],
    taken: Pieces,
    threads: int,
    progress: Progress,
) -> Learned:
    """Up to `count` of the seeds, but none that is `taken`.

    The `given` pieces stay whatever happens. They include every character of the words, and come
    with a guess at how many characters each covers.
    """
    texts, covered = seeds.best(max(_MOST_SEEDS, 4 * count))
    weights = np.array(list(given.values()), np.float64)
    known = Pieces.in_order(list(given))
    places = known.places_of(texts.ranges)
    weights[places[places >= 0]] = covered[places >= 0]
    is_new = (places < 0) & (taken.places_of(texts.ranges) < 0)
    pieces = known.texts + texts.ranges.at(is_new).packed()
    model = _Model(counted, pieces, np.append(weights, covered[is_new]), len(given), threads)

    start = model.free
    while model.free > count:
        progress("Pruning", math.log(start / model.free), math.log(start / max(count, 1)))
        for _ in range(2):
            model.estimate(least=count)
        losses = model.losses()
        model.keep(losses, max(count, min(int(_SHARE_KEPT * model.free), (losses > 0).sum())))
    for _ in range(2):
        model.estimate(least=count)

    order = np.argsort(-model.losses(), kind="stable") + len(given)
    scores = np.log(model.probabilities).round(6)  # Every reader of JSON gets these exactly.
    new = pieces.ranges.at(model.places[order]).packed().tolist()
    return Learned(
        dict(zip(given, scores[: len(given)].tolist(), strict=True)),
        dict(zip(new, scores[order].tolist(), strict=True)),
    )


class _Model:
    """The first pieces are fixed. The others are free, which means that they may be dropped."""

    def __init__(
        self, counted: WordCounts, pieces: Strings, weights: Floats, fixed: int, threads: int
    ) -> None:
        strings = flatten({"words": counted.words.tables(), "pieces": pieces.tables()})
        self._lattice = _core.Lattice(strings, counted.counts, threads)
        self._fixed = fixed
        self.places: Integers = np.arange(len(pieces))
        self.probabilities: Floats = weights / weights.sum()

    @property
    def free(self) -> int:
        return len(self.places) - self._fixed

    def estimate(self, least: int) -> None:
        """One step of expectation maximization. It drops unused pieces, down to `least`."""
        expected = self._lattice.expected_counts(self.probabilities)
        damped = _exp_digamma(np.maximum(expected, _LEAST_COUNT))
        self.probabilities = damped / max(expected.sum(), damped.sum())
        free = expected[self._fixed :]
        self.keep(free, max(least, int((free >= _LEAST_COUNT).sum())))

    def losses(self) -> Floats:
        """For each free piece, how many more tokens the text would take without it.

        On held-out text this gives 1 to 4% more bytes per token than the loss of likelihood does.
        """
        scores = np.log(self.probabilities)
        _, splits = self._lattice.alternatives(scores)
        losses: Floats = self._lattice.best_counts(scores) * (np.diff(splits) - 1.0)
        return losses[self._fixed :]

    def keep(self, merits: Floats, most: int) -> None:
        """Keeps the free pieces with the highest merits."""
        if most < self.free:
            is_kept = np.append(np.ones(self._fixed, bool), _largest(merits, most))
            self._lattice.keep(is_kept)
            self.places, self.probabilities = self.places[is_kept], self.probabilities[is_kept]


def _largest(values: Floats, most: int) -> Flags:
    """Flags for so many of the largest values. Of equal ones, the earlier are taken."""
    if not 0 < most < len(values):
        return np.full(len(values), most > 0)
    least = np.partition(values, -most)[-most]
    flags: Flags = values > least
    flags[np.flatnonzero(values == least)[: most - flags.sum()]] = True
    return flags


def _exp_digamma(counts: Floats) -> Floats:
    """About half less than each count. As in SentencePiece, this makes rare pieces fade."""
    shifted = counts + 1.5  # The series is for digamma(x + 1/2), and two steps make it accurate.
    return (shifted + 1 / (24 * shifted)) * np.exp(-1 / counts - 1 / (counts + 1))
