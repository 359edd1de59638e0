"""Finds the tokens that start a word, from word ids, offsets and a segmenter."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import splits_of
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import placed
from tokenloom._lazy import cached_property
from tokenloom._pickling import stable
from tokenloom.training._masking import segmenters
from tokenloom.training._masking.candidates import Flags, Indices

_IS_HAN = np.zeros(segmenters.HAN_RANGES[-1][1] + 2, bool)  # Higher code points clip to the last.
for _low, _high in segmenters.HAN_RANGES:
    _IS_HAN[_low : _high + 1] = True
_SPACES = np.array([ord(char) for char in map(chr, range(0x3001)) if char.isspace()], np.uint32)


class Located(NamedTuple):
    """Where each token is, in code points."""

    text_numbers: Indices
    starts: NDArray[Any]
    ends: NDArray[Any]


@stable
class WordFinder:
    """A word is one word id, except that:

    - a segmenter's word is never split, and it alone decides beside a Han character;
    - white space ends a word even where the tokenizer, like Llama's, has one id for a whole text.
    """

    def __init__(self, enc: TextEncoder, segmenter: segmenters.Segmenter | None) -> None:
        self.segmenter = segmenter
        self.enc = TextEncoder(runtime_of(enc))  # Without the user's own stages.

    @cached_property
    def _ignores_spaces(self) -> bool:
        try:
            return len(set(self.enc.tokenize("a b", align=True).word_ids.tolist())) == 1
        except ValueError:  # A list of words, with neither of these and no unknown token.
            return False

    def word_starts(
        self,
        new_word_id: Flags,
        run_starts: Flags,
        texts: Sequence[str],
        locate: Callable[[], Located],
        row_of_text: Callable[[int], int],
        given_words: Sequence[Any] | None = None,
    ) -> Flags:
        """`given_words` has each text's words, which then decide alone."""
        if given_words is not None:
            segmented = [True] * len(texts)
        else:
            segmented = list(map(segmenters.has_han, texts)) if self.segmenter else []
        if not len(run_starts) or not (any(segmented) or self._ignores_spaces):
            return new_word_id | run_starts

        numbers, starts, ends = locate()
        if given_words is None:
            texts = self._needed_parts(texts, numbers, ends)
        chars = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le"), np.uint32)
        origins = splits_of(len(text) + 1 for text in texts)[numbers]
        # The characters on either side of the place where a token meets the one before.
        before, after = (origins + ends - 1)[:-1], (origins + starts)[1:]

        apart = before < after  # Tokens that share a character stay together.
        begins = new_word_id[1:].copy()
        if self._ignores_spaces:
            ends_line = np.isin(chars[before], _SPACES) & (chars[before] != ord(" "))
            begins |= apart & (ends_line | np.isin(chars[after], _SPACES))
        if any(segmented):
            lengths = self._word_lengths(texts, segmented, given_words, row_of_text)
            words = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
            new_word = apart & (words[before] != words[after])
            if given_words is None:
                # A token that is only a space, such as a lone "▁", stays with what follows it.
                opens_han = _is_han(chars[after]) & (chars[before] != ord(" "))
                new_word &= begins | _is_han(chars[before]) | opens_han
            begins = np.where(np.array(segmented)[numbers[1:]], new_word, begins)
        return np.concatenate(([True], begins)) | run_starts

    def _needed_parts(self, texts: Sequence[str], numbers: Indices, ends: Indices) -> list[str]:
        last_ends = np.zeros(len(texts), ends.dtype)
        np.maximum.at(last_ends, numbers, ends)
        return [
            segmenters.needed_part(text, end, self.segmenter)
            for text, end in zip(texts, last_ends.tolist(), strict=True)
        ]

    def _word_lengths(
        self,
        texts: Sequence[str],
        segmented: list[bool],
        given_words: Sequence[Any] | None,
        row_of_text: Callable[[int], int],
    ) -> Indices:
        """The length of every word of every text, with a 1 after each text for its separator."""
        lengths: list[int] = []
        for number, text in enumerate(texts):
            if given_words is not None:
                words = given_words[number]
            else:
                words = self.segmenter(text) if self.segmenter and segmented[number] else [text]
            try:
                lengths += segmenters.word_lengths(text, words)
            except ValueError as error:
                raise placed(error, row=row_of_text(number)) from None
            lengths.append(1)
        return np.fromiter(lengths, np.int64, len(lengths))


def _is_han(chars: NDArray[np.uint32]) -> Flags:
    return _IS_HAN.take(chars, mode="clip")
