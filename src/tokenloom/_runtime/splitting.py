"""Puts a user's Python function in the place of the pre-tokenizer."""

from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens
from tokenloom._core import Request
from tokenloom._errors import InputTypeError
from tokenloom._rows.layout import Layout
from tokenloom._runtime.backend import Backend


class SplittingBackend:
    def __init__(self, backend: Backend, split: Callable[[str], Iterable[str]]) -> None:
        self._backend = backend
        self._split = split

    def tokenize(self, texts: TextColumns, request: Request, rules: RowRules) -> Tokens:
        return self._backend.tokenize(self._words(texts), request, rules)

    def finish(self, texts: TextColumns, request: Request, layout: Layout) -> Tokens:
        return self._backend.finish(self._words(texts), request, layout)

    def pad(self, texts: TextColumns, request: Request, layout: Layout) -> Batch:
        return self._backend.pad(self._words(texts), request, layout)

    def _words(self, texts: TextColumns) -> TextColumns:
        if texts.word_splits is not None:
            return texts
        columns = texts.columns
        segments = TextColumns(columns).to_list()
        if len(columns) > 1:
            segments = list(chain.from_iterable(segments))
        groups = texts.sample_splits
        if groups is None:
            groups = np.arange(0, len(segments) + 1, len(columns))
        rows = np.arange(len(groups) - 1).repeat(np.diff(groups)).tolist()
        words = [self._split_one(text, row) for text, row in zip(segments, rows, strict=True)]
        return TextColumns((list(chain.from_iterable(words)),), groups, splits_of(map(len, words)))

    def _split_one(self, text: object, row: int) -> list[str]:
        if not isinstance(text, str):
            found = "None" if text is None else type(text).__name__
            raise InputTypeError(f"expected a string, not {found}", row=row)
        words = self._split(text)
        if isinstance(words, str) or not isinstance(words, Iterable):
            raise InputTypeError(f"split must return a list of words, not {words!r:.80}", row=row)
        return list(words)
