"""What `compare` finds for one encoder on one group of texts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tokenloom._pickling import stable


@stable
class SplitWord(NamedTuple):
    """A `word` that takes several `tokens`, and the number of its `occurrences` in the texts.

    >>> from tokenloom.vocabulary import compare
    >>> compare([enc], ["two tokenizers"]).rows[0].worst_words
    (SplitWord(word='tokenizers', occurrences=1, tokens=('token', '##izer', '##s')),)
    """

    word: str
    occurrences: int
    tokens: tuple[str, ...]


@stable
class DrawnText(NamedTuple):
    """Some `text` of the sample, with the number of its `tokens`.

    That is 0 if the encoder drops the text, as BERT does spaces, and more than 1 if tokens share a
    character. `is_unknown` says whether one of them is the unknown token.

    >>> from tokenloom.vocabulary import compare
    >>> [(part.text, part.tokens) for part in compare([enc], ["red fox"]).rows[0].sample]
    [('red', 1), (' ', 0), ('fox', 1)]
    """

    text: str
    tokens: int
    is_unknown: bool


@stable
@dataclass(frozen=True, kw_only=True)
class Measures:
    """What `compare` finds for one encoder on one group. A ratio with no divisor is NaN.

    - `encoder`, `group`: their names.
    - `vocab_size`: the number of ids.
    - `bytes`: of the texts in UTF-8, before normalizing.
    - `words`: a word is a run of letters, marks and digits, or one Han or kana character.
    - `tokens`: the template's are not counted.
    - `bytes_per_token`, `tokens_per_word`: the ratios of those three.
    - `unknown_tokens`, `unknown_rate`: how many tokens are the unknown one, and their share.
    - `fallback_tokens`, `fallback_rate`: the same for tokens such as `<0xCE>`, and byte-level ones
      with part of a character.
    - `unused_tokens`: entries of the vocabulary, not special, that never occur.
    - `worst_words`: those whose tokens after the first add up to the most.
    - `unknown_characters`: the commonest, with their counts.
    - `sample`: one sentence, divided at its tokens.

    >>> from tokenloom.vocabulary import compare
    >>> row = compare([enc], ["two tokenizers"]).rows[0]
    >>> row.words, row.tokens, row.bytes_per_token
    (2, 4, 3.5)
    """

    encoder: str
    group: str
    vocab_size: int
    bytes: int
    words: int
    tokens: int
    unknown_tokens: int
    fallback_tokens: int
    unused_tokens: int
    worst_words: tuple[SplitWord, ...]
    unknown_characters: tuple[tuple[str, int], ...]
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
