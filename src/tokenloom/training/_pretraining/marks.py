"""Tokenizes lines of text, and marks the tokens that start a word or a sentence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import splits_of
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom.training._masking.candidates import Flags, Indices, changes
from tokenloom.training._masking.words import Located, WordFinder

INSIDE, WORD, SENTENCE = range(3)  # What a token starts. A sentence starts a word too.

_SENTENCE_END = re.compile(r"""[。！？]+[”’」』）]*|[.!?]["')\]”’]*(?=\s+[^\sa-z])""")


class MarkedLines(NamedTuple):
    ids: NDArray[np.int32]
    marks: NDArray[np.uint8]
    line_splits: Indices


class Marker:
    """Without a `finder`, each token is a word. No word is longer than `longest_word` tokens."""

    def __init__(self, enc: TextEncoder, finder: WordFinder | None, longest_word: int) -> None:
        self._enc = enc
        self._finder = finder
        self._longest_word = longest_word

    def __call__(
        self,
        lines: Sequence[str],
        words: Sequence[list[str] | None],
        *,
        split_sentences: bool,
    ) -> MarkedLines:
        """Each line starts a sentence. With `split_sentences`, punctuation starts more.

        words: those of each line that came with any.
        """
        align = split_sentences or self._finder is not None
        tokens = self._enc.tokenize(lines, align=align, split_special_tokens=True)
        numbers = np.arange(len(lines)).repeat(tokens.lengths)
        sentence_starts = changes(numbers)
        word_starts = np.ones(len(numbers), bool)
        if self._finder:
            located = Located(numbers, *tokens.offsets.T)
            word_starts = self._finder.word_starts(
                changes(tokens.word_ids), sentence_starts, lines, lambda: located, int, words
            )
            word_starts = self._shortened(word_starts)
        if split_sentences:
            sentence_starts |= word_starts & _new_sentences(lines, numbers, tokens.offsets[:, 0])
        marks = word_starts.astype(np.uint8)
        marks[sentence_starts] = SENTENCE
        return MarkedLines(tokens.ids, marks, tokens.row_splits)

    def _shortened(self, word_starts: Flags) -> Flags:
        places = np.arange(len(word_starts))
        places -= np.maximum.accumulate(places * word_starts)
        starts: Flags = places % self._longest_word == 0
        return starts


def _new_sentences(lines: Sequence[str], numbers: Indices, starts: NDArray[np.int32]) -> Flags:
    ends = np.fromiter((end.end() for end in _SENTENCE_END.finditer("\n".join(lines))), np.int64)
    origins = splits_of(len(line) + 1 for line in lines)
    return changes(ends.searchsorted(origins[numbers] + starts, "right"))
