"""The vocabulary, and the rule that turns a word into its ids."""

from dataclasses import field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._records import Record
from tokenloom._spec.hashed import HashedWordPiece
from tokenloom._spec.pieces import Pieces


class BPE(Record, kw_only=True):
    pieces: Pieces
    # A row for each merge, in order of rank: the places of its two parts among the pieces.
    merges: NDArray[np.int32] = field(repr=False)
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False


class Unigram(Record, kw_only=True):
    pieces: Pieces  # The ids count up from 0.
    scores: NDArray[np.float64] = field(repr=False)  # To the bit as the reference holds them.
    unk_id: int | None = None
    byte_fallback: bool = False


class WordLevel(Record, kw_only=True):
    pieces: Pieces
    unk_token: str = "<unk>"


class WordPiece(Record, kw_only=True):
    pieces: Pieces
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


Model: TypeAlias = BPE | HashedWordPiece | Unigram | WordLevel | WordPiece
