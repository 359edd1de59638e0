"""The vocabulary, and the rule that turns a word into its ids."""

from collections.abc import Set
from dataclasses import dataclass, field
from itertools import compress, count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._spec.hashed import HashedWordPiece


@dataclass(frozen=True, eq=False)
class Pieces:
    """A model's tokens and their ids, in parallel. A token that occurs twice takes its last id."""

    texts: list[str] = field(repr=False)
    ids: NDArray[np.int32] = field(repr=False)

    @classmethod
    def in_order(cls, texts: list[str]) -> "Pieces":
        """Tokens whose ids count up from 0."""
        return cls(texts, np.arange(len(texts), dtype=np.int32))

    def id_of(self, token: str) -> int | None:
        """The id of one token, by a linear search."""
        try:
            return int(self.ids[~self.texts[::-1].index(token)])
        except ValueError:
            return None

    def ids_of(self, tokens: Set[str]) -> dict[str, int]:
        """The ids of those tokens that are here, in one pass."""
        if not tokens:
            return {}
        places = compress(count(), map(tokens.__contains__, self.texts))
        return {self.texts[place]: int(self.ids[place]) for place in places}


@dataclass(frozen=True, kw_only=True, eq=False)
class BPE:
    pieces: Pieces
    merges: list[str] = field(repr=False)  # Left, right, left, right... in order of rank.
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Unigram:
    pieces: Pieces  # The ids count up from 0.
    scores: NDArray[np.float64] = field(repr=False)  # To the bit as the reference holds them.
    unk_id: int | None = None
    byte_fallback: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class WordLevel:
    pieces: Pieces
    unk_token: str = "<unk>"


@dataclass(frozen=True, kw_only=True, eq=False)
class WordPiece:
    pieces: Pieces
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


Model: TypeAlias = BPE | HashedWordPiece | Unigram | WordLevel | WordPiece
