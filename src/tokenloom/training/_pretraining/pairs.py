"""Divides documents into pairs of segments. A pair is only its places until it is written."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from tokenloom.training._pretraining.marks import INSIDE, SENTENCE
from tokenloom.training._pretraining.store import TokenStore

_MOST_DRAWS = 20
_Range = tuple[int, int]


class Pair(NamedTuple):
    first_start: int
    first_end: int
    second_start: int
    second_end: int
    label: int  # 0 if the second follows the first in its document.
    key: int  # Random: it decides the pair's mask and its place in the file.


class PairMaker:
    """A pair has at most `room` tokens, which any two words must fit. No word is split."""

    def __init__(
        self, store: TokenStore, *, room: int, short_rate: float, swaps: bool, seed: int
    ) -> None:
        """With `swaps`, label 1 means two segments swapped; else, a second from elsewhere."""
        self._store = store
        self._room = room
        self._short_rate = short_rate
        self._swaps = swaps
        # Only `random()` is promised to give the same numbers in every version of Python.
        self._random = random.Random(str(seed)).random

    def pairs(self, document: int) -> Iterator[Pair]:
        """Each call divides the document anew."""
        start, document_end = self._store.document(document)
        while start < document_end:
            marks = self._window(start, document_end)
            is_short = self._random() < self._short_rate
            length = _pair_length(
                marks, 2 + self._below(self._room - 1) if is_short else self._room
            )
            splits = _sentence_places(marks, length) or _word_places(marks, length)
            if not splits:  # One word is left.
                return
            split = splits[self._below(len(splits))]
            middle, end = start + split, start + length
            label, key = self._below(2), self._below(2**53)
            if label and self._swaps:
                yield Pair(middle, end, start, middle, 1, key)
            elif label and (other := self._false_second(document, marks, split, length)):
                yield Pair(start, middle, *other, 1, key)
                # The unused text opens the next pair, unless it is the document's last few words.
                if marks[split] == SENTENCE or end < document_end:
                    end = middle
            else:
                yield Pair(start, middle, middle, end, 0, key)
            start = end

    def _false_second(self, document: int, marks: bytes, split: int, end: int) -> _Range | None:
        """None, very rarely, if every word drawn is too long for what the first leaves."""
        for _ in range(_MOST_DRAWS):
            start, stop = self._elsewhere(document, end - split, marks[split], marks[end])
            if split + stop - start <= self._room:
                return start, stop
        return None

    def _elsewhere(self, document: int, length: int, opening: int, closing: int) -> _Range:
        """Words of another document, like the true second in their length and kinds of edge."""
        other = self._below(self._store.document_count - 1)
        document_start, document_end = self._store.document(other + (other >= document))
        latest = document_start + self._below(max(document_end - length - document_start, 0) + 1)
        earliest = max(document_start, latest - self._room)
        start = earliest + _last_edge(self._store.marks(earliest, latest + 1), 0, opening)
        marks = self._window(start, document_end)
        size = _last_edge(marks[: length + 1], 1, closing) or _word_places(marks, len(marks))[0]
        return start, start + size

    def _window(self, start: int, document_end: int) -> bytes:
        """The marks of as many tokens as fit a pair, and of whatever follows them."""
        end = start + self._room + 1
        marks = self._store.marks(start, min(end, document_end))
        return marks + bytes([SENTENCE]) if end > document_end else marks

    def _below(self, size: int) -> int:
        return int(self._random() * size)


def _pair_length(marks: bytes, target: int) -> int:
    """As many whole words as fit the target, but two if there are two."""
    length = _last_edge(marks[: target + 1], 0, INSIDE)
    if _last_edge(marks[: max(length, 1)], 0, INSIDE) > 0:
        return length
    return _word_places(marks, len(marks))[:2][-1]


def _last_edge(marks: bytes, least: int, like: int) -> int:
    """The last start of a word, or of a sentence if `like` is one and there is any."""
    if like == SENTENCE and (place := marks.rfind(SENTENCE, least)) >= 0:
        return place
    return len(marks.rstrip(bytes([INSIDE]))) - 1


def _sentence_places(marks: bytes, end: int) -> list[int]:
    places, place = [], 0
    while (place := marks.find(SENTENCE, place + 1, end)) > 0:
        places.append(place)
    return places


def _word_places(marks: bytes, end: int) -> list[int]:
    return [place for place in range(1, end) if marks[place] != INSIDE]
