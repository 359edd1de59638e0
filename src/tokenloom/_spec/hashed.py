"""A WordPiece vocabulary that holds a key for each token, and no strings: cuDF's hash file."""

from collections.abc import Iterable
from dataclasses import field
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from tokenloom._records import Record

KEY_BITS = 48
ID_BITS = 16
NO_KEY = 0  # Also the key of the empty token, which no word matches.


def token_key(token: str) -> int:
    """The sdbm hash of the code points; token_key in native/shared/hashed_word_piece.h."""
    key = 0
    for char in token:
        key = (key * 65599 + ord(char)) % 2**KEY_BITS
    return key


class HashedPieces(Record):
    """Stands in for `Pieces`. It can find the id of a token, but not the token of an id."""

    keys: NDArray[np.uint64] = field(repr=False)  # By id, and distinct apart from NO_KEY.

    @property
    def ids(self) -> NDArray[np.int32]:
        return np.arange(len(self.keys), dtype=np.int32)

    @property
    def texts(self) -> NoReturn:
        self.to_dict()

    def text_of(self, piece_id: int) -> NoReturn:
        self.to_dict()

    def to_dict(self) -> NoReturn:
        raise ValueError(
            "a hash file holds no strings, so it cannot decode ids, list its tokens or be saved as "
            "tokenizer.json. Give the vocab.txt that it was made from in its place, as in "
            "tokenloom.load('vocab.txt', lowercase=...) or SubwordTokenizer('vocab.txt')."
        )

    def id_of(self, token: str) -> int | None:
        key = token_key(token)
        found = np.flatnonzero(self.keys == np.uint64(key))
        return int(found[0]) if key != NO_KEY and len(found) else None

    def ids_of(self, tokens: Iterable[str]) -> dict[str, int]:
        found = {token: token_id for token in tokens if (token_id := self.id_of(token)) is not None}
        return dict(sorted(found.items(), key=lambda item: item[1]))


class HashedWordPiece(Record, kw_only=True):
    """A word that shares a token's key is taken for that token."""

    pieces: HashedPieces
    unk_id: int
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100
