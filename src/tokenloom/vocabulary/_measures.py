"""What `compare` finds for one encoder on one group of texts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tokenloom._pickling import stable


@stable
class SplitWord(NamedTuple):
    word: str
    occurrences: int
    tokens: tuple[str, ...]


@stable
class DrawnText(NamedTuple):
    """A stretch of the sample. It has no tokens if the encoder drops it, as BERT does spaces."""

    text: str
    tokens: int
    is_unknown: bool


@stable
@dataclass(frozen=True, kw_only=True)
class Measures:
    """A word is a run of letters, marks and digits, or one Han or kana character.

    The template's tokens are not counted. A ratio with nothing to divide by is NaN.
    """

    encoder: str
    group: str
    vocab_size: int
    bytes: int  # Of the texts in UTF-8, before normalizing.
    words: int
    tokens: int
    unknown_tokens: int
    fallback_tokens: int  # Those such as <0xCE>, or byte-level ones with part of a character.
    unused_tokens: int  # Entries of the vocabulary, not special, that never occur.
    worst_words: tuple[SplitWord, ...]  # Those whose tokens after the first add up to the most.
    unknown_characters: tuple[tuple[str, int], ...]  # The commonest, with their counts.
    sample: tuple[DrawnText, ...]

    @property
    def bytes_per_token(self) -> float:
        return _ratio(self.bytes, self.tokens)

    @property
    def tokens_per_word(self) -> float:
        return _ratio(self.tokens, self.words)

    @property
    def unknown_rate(self) -> float:
        return _ratio(self.unknown_tokens, self.tokens)

    @property
    def fallback_rate(self) -> float:
        return _ratio(self.fallback_tokens, self.tokens)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
