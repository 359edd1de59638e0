"""Runs a word segmenter, and finds its words in the text."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

from tokenloom._pickling import stable

Segmenter: TypeAlias = Callable[[str], Iterable[Any]]
SegmenterOption: TypeAlias = Segmenter | Literal["rjieba"] | None

_RJIEBA_RESTARTS = re.compile("[，。！？；、 ]")


@stable
def rjieba_words(text: str) -> list[str]:
    import rjieba

    words: list[str] = rjieba.cut(text)
    return words


def checked_segmenter(option: Any) -> Segmenter | None:
    if option is None or callable(option):
        segmenter: Segmenter | None = option
        return segmenter
    if not (isinstance(option, str) and option == "rjieba"):
        raise ValueError(
            "segmenter must be 'rjieba', a function from a text to its words, or None; "
            f"got {option!r:.80}"
        )
    return rjieba_words


def needed_part(text: str, end: int, segmenter: Segmenter | None) -> str:
    """As much of a truncated text as decides its words up to `end`."""
    if segmenter is rjieba_words and (restart := _RJIEBA_RESTARTS.search(text, end)):
        return text[: restart.end()]
    return text


def word_lengths(text: str, words: Any) -> list[int]:
    """The lengths of the words and of whatever they leave out, which together cover the text.

    A word is a string, or a tuple that starts with one, as `jieba.tokenize` gives.
    """
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise ValueError(f"expected a list of words, not {words!r:.60}")
    words = list(words)
    if words and isinstance(words[0], tuple):
        words = [word[0] for word in words]
    try:
        if "".join(words) == text:
            return list(map(len, words))
    except TypeError:
        raise ValueError(f"words must be strings, but got {words!r:.60}") from None
    lengths, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            raise ValueError(
                f"the word {word!r:.40} is not in the text after character {end}; "
                "words must come in order, spelled as they are in the text"
            )
        lengths += [start - end, len(word)]
        end = start + len(word)
    return [*lengths, len(text) - end]
