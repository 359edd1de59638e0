"""The words that a token classifier tags: where each is in its text, and in the rows."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tokenloom._errors import InputError, InputTypeError
from tokenloom.training._scripts import has_unspaced
from tokenloom.training._views import AlignedRows


@dataclass(slots=True)
class Word:
    """`start` and `end` count code points; or words, if the sample is a list of them."""

    start: int
    end: int
    word_id: int
    # The cell of its first token in each window, and how far that is from the window's nearer end.
    cells: dict[int, int] = field(default_factory=dict)


def tagged_words(
    view: AlignedRows, texts: Any, segment: int, *, by_token: bool
) -> Iterator[tuple[int, Any, list[Word]]]:
    """Each sample's source row, text and words, joined over its windows."""
    by_sample = view.per_sample(texts, "texts")
    windows: dict[int, list[Any]] = {source: [] for source in by_sample}
    for source, row in view:
        if len(cells := row.start + np.flatnonzero(view.sequence_ids[row] == segment)):
            windows[source].append(cells)
    for source, text in by_sample.items():
        tokens = _tokens(view, windows[source])
        if isinstance(text, str):
            _check_fit(max((token.end for token in tokens), default=0), text, source)
            yield source, text, _words_of_text(tokens, text, by_token)
        elif isinstance(text, list | tuple | np.ndarray):
            _check_fit(max((token.word_id + 1 for token in tokens), default=0), text, source)
            yield source, text, _given_words(tokens)
        else:
            raise InputTypeError(f"expected a text or its words, not {text!r:.60}", row=source)


def _tokens(view: AlignedRows, windows: list[Any]) -> list[Word]:
    """Each token once, in order, as a word of its own."""
    # A token's word, end and id identify it in every window; its start can move when it opens one.
    tokens: dict[tuple[int, int, int], Word] = {}
    for cells in sorted(windows, key=lambda c: (view.word_ids[c[0]], view.offsets[c[0], 1])):
        columns = cells, view.ids[cells], view.word_ids[cells], *view.offsets[cells].T
        seen = set()
        for place, (cell, token_id, word_id, start, end) in enumerate(np.array(columns).T.tolist()):
            if (key := (word_id, end, token_id)) not in seen:
                seen.add(key)
                token = tokens.setdefault(key, Word(start, end, word_id))
                token.cells[cell] = min(place, len(cells) - 1 - place)
    return list(tokens.values())


def _words_of_text(tokens: list[Word], text: str, by_token: bool) -> list[Word]:
    """A word id alone will not do: XLM-R has one for "Oslo,", and Llama one for a whole text."""
    words: list[Word] = []
    space = None
    for token in tokens:
        part = text[token.start : token.end]
        if not part.strip():
            space = token
            continue
        token.start, token.end = token.end - len(part.lstrip()), token.start + len(part.rstrip())
        if space and space.word_id == token.word_id and not by_token:
            token.cells = space.cells  # A lone "▁" is its word's first token, as in `token_labels`.
        space = None
        if words and _continues(words[-1], token, text, by_token):
            words[-1].end = max(words[-1].end, token.end)
        else:
            words.append(token)
    return words


def _continues(word: Word, token: Word, text: str, by_token: bool) -> bool:
    if token.start < word.end:  # They share a character.
        return True
    between = text[word.end : token.start]  # Such as a soft hyphen, which the normalizer removed.
    if by_token or token.word_id != word.word_id or any(map(str.isspace, between)):
        return False
    return _joins(text[word.end - 1]) and _joins(text[token.start])


@lru_cache(maxsize=4096)
def _joins(char: str) -> bool:
    """Whether this is a letter, mark or digit of a script that has spaces between its words."""
    return unicodedata.category(char)[0] in "LMN" and not has_unspaced(char)


def _given_words(tokens: list[Word]) -> list[Word]:
    words: dict[int, Word] = {}
    for token in tokens:
        number = token.word_id
        words.setdefault(number, Word(number, number + 1, number, token.cells))
    return list(words.values())


def _check_fit(needed: int, text: Any, row: int) -> None:
    if needed > len(text):
        raise InputError(
            "its tokens reach past the end of its text; give the texts, or the lists of words, "
            "that were encoded",
            row=row,
        )
