"""Counted words as the units that a model starts from: characters, or bytes."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import Model
from tokenloom._spec.pieces import Integers
from tokenloom.vocabulary._counting import WordCounts

_FOLLOWS, _IS_LAST = 1, 2
_BYTE_OF_CHAR = {ord(char): byte for byte, char in enumerate(ALPHABET)}


def raw_bytes(token: str) -> bytes:
    """What a byte-level token stands for."""
    return token.translate(_BYTE_OF_CHAR).encode("latin-1", "ignore")


def affixes_of(model: Model) -> tuple[str, str]:
    """What marks a piece that continues a word, and one that ends it."""
    return getattr(model, "continuing_subword_prefix", ""), getattr(model, "end_of_word_suffix", "")


def forms_of(char: str, prefix: str, suffix: str) -> list[str]:
    """The character with each combination of affixes."""
    return [start + char + end for end in ("", suffix) for start in ("", prefix)]


class Units:
    """A unit's key is its code, and with affixes two more bits that say which of them it takes."""

    def __init__(self, counted: WordCounts, model: Model, *, on_bytes: bool) -> None:
        words, self._counts = counted
        self._on_bytes = on_bytes
        self.prefix, self.suffix = affixes_of(model)
        self._keys: Integers
        self._keys, splits = (words.data, words.splits) if on_bytes else words.chars
        self.splits = splits.astype(np.int64)
        self._bits = 2 if self.prefix or self.suffix else 0
        if self._bits:
            self._keys = self._keys.astype(np.int32) << self._bits | _FOLLOWS
            self._keys[self.splits[:-1]] -= _FOLLOWS
            self._keys[self.splits[1:] - 1] |= _IS_LAST

    def frequencies(self) -> dict[str, dict[str, float]]:
        """For each character in order of code point, how often each of its forms occurs."""
        weights = self._counts.astype(np.float64).repeat(np.diff(self.splits))
        totals = np.bincount(self._keys, weights)
        found: dict[str, dict[str, float]] = {}
        for key in np.flatnonzero(totals).tolist():
            char, form = self._spelled(key)
            forms = found.setdefault(char, {})
            forms[form] = forms.get(form, 0) + totals.item(key)
        return dict(sorted(found.items()))

    def symbols(self, ids: Mapping[str, int]) -> NDArray[np.int32]:
        """The id of each unit, or -1."""
        is_seen = np.zeros(int(self._keys.max()) + 1, bool)
        is_seen[slice(None) if self._on_bytes else self._keys] = True
        table = np.full(len(is_seen), -1, np.int32)
        keys = np.flatnonzero(is_seen)
        table[keys] = [ids.get(self._spelled(key)[1], -1) for key in keys.tolist()]
        return table[self._keys]

    def _spelled(self, key: int) -> tuple[str, str]:
        code, form = divmod(key, 1 << self._bits)
        char = ALPHABET[code] if self._on_bytes else chr(code)
        return char, forms_of(char, self.prefix, self.suffix)[form]
