"""Reads the arguments of a call by the original's rules, which are not those of `annotate`."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.texts import TextColumns

_LISTS = (list, tuple)


class Samples(NamedTuple):
    """Tuples throughout: they are read again later, when the caller's lists may have changed."""

    texts: TextColumns
    columns: tuple[tuple[Any, ...], ...]  # One, or two for pairs; of strings, or of their words.
    is_batched: bool

    def strings(self) -> list[str]:
        return list(chain.from_iterable(self.texts.columns))  # type: ignore[arg-type]

    def for_original(self) -> list[Any]:
        columns = self.columns
        return list(columns[0] if len(columns) == 1 else zip(*columns, strict=True))


def read_samples(text: Any, pair: Any, is_split_into_words: bool) -> Samples | None:
    """None for a form that is unusual or wrong. The core checks that each string is one."""
    is_batched = isinstance(text, _LISTS)
    if is_batched and not text:
        return None
    if is_split_into_words:
        is_batched = is_batched and isinstance(text[0], _LISTS)

    columns: tuple[tuple[Any, ...], ...]
    if not is_batched:
        if not (pair is None or isinstance(pair, (str, *_LISTS))):
            return None
        columns = ((text,), (pair,)) if pair else ((text,),)  # An empty pair is no pair.
    elif pair is not None:
        if not isinstance(pair, _LISTS) or len(pair) != len(text):
            return None
        columns = tuple(text), tuple(pair)
    elif isinstance(text[0], _LISTS) and not is_split_into_words:
        if not all(isinstance(sample, _LISTS) and len(sample) == 2 for sample in text):
            return None
        columns = tuple(zip(*text, strict=True))
    else:
        columns = (tuple(text),)

    if is_split_into_words:
        return _of_words(columns, is_batched)
    return Samples(TextColumns(columns), columns, is_batched)


def _of_words(columns: tuple[tuple[Any, ...], ...], is_batched: bool) -> Samples | None:
    if not all(isinstance(words, _LISTS) for column in columns for words in column):
        return None
    columns = tuple(tuple(map(tuple, column)) for column in columns)
    segments = list(chain.from_iterable(zip(*columns, strict=True)))
    groups = np.arange(0, len(segments) + 1, 2) if len(columns) == 2 else None
    texts = TextColumns(
        (tuple(chain.from_iterable(segments)),), groups, splits_of(map(len, segments))
    )
    return Samples(texts, columns, is_batched)
