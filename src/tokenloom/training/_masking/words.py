"""Finds the tokens that start a word, from word ids, offsets and a segmenter."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import splits_of
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import Option, placed, warn
from tokenloom._lazy import cached_property
from tokenloom._pickling import stable
from tokenloom.training._masking import segmenters
from tokenloom.training._masking.candidates import Flags, Indices
from tokenloom.training._scripts import SPACED, UNSPACED, has_han, has_unspaced, script_kinds

_SPACE = ord(" ")
_SPACES = np.array([ord(char) for char in map(chr, range(0x3001)) if char.isspace()], np.uint32)


class Located(NamedTuple):
    """Where each token is, in code points."""

    text_numbers: Indices
    starts: NDArray[Any]
    ends: NDArray[Any]


@stable
class WordFinder:
    """Words that the user gives, with a text or by a segmenter of their own, decide alone.

    In any other text a word is one word id, except that:

    - white space ends a word even where the tokenizer, like Llama's, has one id for a whole text;
    - in a script without spaces, where a word id is a whole clause, every token starts a word;
    - in a text with Han characters, no word of the default segmenter is split.

    Tokens that share a character always stay together.
    """

    _has_warned = False

    def __init__(self, enc: TextEncoder, segmenter: segmenters.Segmenter | None) -> None:
        self.segmenter = segmenter
        self.enc = TextEncoder(runtime_of(enc))  # Without the user's own stages.

    @property
    def has_own_segmenter(self) -> bool:
        return self.segmenter is not None and self.segmenter is not segmenters.rjieba_words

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
        """`given_words` has each text's words, or None for a text that came without any."""
        given = [None] * len(texts) if given_words is None else given_words
        is_own = np.array([words is not None for words in given], bool) | self.has_own_segmenter
        needs_texts = is_own.any() or any(map(has_unspaced, texts)) or self._ignores_spaces
        if not len(run_starts) or not needs_texts:
            return new_word_id | run_starts

        numbers, starts, ends = locate()
        is_segmented = is_own | [self.segmenter is not None and has_han(text) for text in texts]
        if not is_own.any():
            texts = self._needed_parts(texts, numbers, ends)
        chars = np.frombuffer("\n".join([*texts, ""]).encode("utf-32-le"), np.uint32)
        origins = splits_of(len(text) + 1 for text in texts)[numbers]
        firsts, lasts = origins + starts, origins + ends - 1
        # Each array below has a value for each place where a token meets the one before.
        before, after, apart = chars[lasts[:-1]], chars[firsts[1:]], lasts[:-1] < firsts[1:]

        begins = new_word_id[1:].copy()
        if self._ignores_spaces:
            ends_line = np.isin(before, _SPACES) & (before != _SPACE)
            begins |= apart & (ends_line | np.isin(after, _SPACES))
        kind_before, kind_after = script_kinds(before), script_kinds(after)
        lacks_segmenter = (kind_before == UNSPACED) & (kind_after == UNSPACED)
        if self.segmenter is None:
            lacks_segmenter = (kind_before != SPACED) & (kind_after != SPACED)
        if len(places := np.flatnonzero(lacks_segmenter & apart & ~begins & ~is_own[numbers[1:]])):
            self._warn_once(texts[numbers[places[0] + 1]], starts[places[0] + 1])
        # A token that is only a space, such as a lone "▁", stays with what follows it.
        begins |= apart & ((kind_before != SPACED) | ((kind_after != SPACED) & (before != _SPACE)))

        if is_segmented.any():
            lengths = self._word_lengths(texts, is_segmented.tolist(), given, row_of_text)
            words = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
            begins &= ~is_segmented[numbers[1:]] | (
                apart & (words[lasts[:-1]] != words[firsts[1:]])
            )
            if is_own.any():
                firsts += chars[firsts] == _SPACE  # So a leading space is of its token's word.
                new_word = apart & (words[np.maximum(firsts, lasts)[:-1]] != words[firsts[1:]])
                begins = np.where(is_own[numbers[1:]], new_word, begins)
        return np.concatenate(([True], begins)) | run_starts

    def _warn_once(self, text: str, place: int) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"{text[max(place - 10, 0) : place + 10]!r} is in a script without spaces, so its "
                "tokens are masked one by one. For whole words, give ",
                Option("segmenter"),
                " a function that finds this language's words, or that splits at spaces if the "
                "text is segmented already",
            )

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
        is_segmented: list[bool],
        given_words: Sequence[Any],
        row_of_text: Callable[[int], int],
    ) -> Indices:
        """The length of every word of every text, with a 1 after each text for its separator."""
        lengths: list[int] = []
        for number, (text, words) in enumerate(zip(texts, given_words, strict=True)):
            if words is None:
                runs = text and is_segmented[number]
                words = self.segmenter(text) if self.segmenter and runs else [text]
            try:
                lengths += segmenters.word_lengths(text, words)
            except ValueError as error:
                raise placed(error, row=row_of_text(number)) from None
            lengths.append(1)
        return np.fromiter(lengths, np.int64, len(lengths))
