"""Special tokens, which each call allows, refuses, or leaves as text."""

import functools
import os
import re
from collections.abc import Collection, Mapping, Set
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._lazy import cached_property
from tokenloom.compat.tiktoken._ranks import Ranks, raw_pieces

Allowed: TypeAlias = Literal["all"] | Set[str]
Disallowed: TypeAlias = Literal["all"] | Collection[str]

_OPTION = Option("special_tokens", text="special_tokens")


class Search:
    """Finds the leftmost of some strings, and of those the longest."""

    def __init__(self, strings: frozenset[str]) -> None:
        self._strings = strings
        # Most texts lack this, which is much quicker to learn than to compile or run the pattern.
        self.common_start = os.path.commonprefix(list(strings))  # noqa: RUF071 (not paths)

    def first_in(self, text: str) -> str | None:
        match = self._pattern.search(text) if self._may_be_in(text) else None
        return match[0] if match else None

    def split(self, text: str) -> list[str]:
        """The text between the strings, at even places, and the strings, at odd ones."""
        return self._pattern.split(text) if self._may_be_in(text) else [text]

    def _may_be_in(self, text: str) -> bool:
        return bool(self._strings) and self.common_start in text

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self._strings, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")


class Choice(NamedTuple):
    """The special tokens of one call."""

    allowed: Search
    disallowed: Search


class SpecialTokens:
    def __init__(self, ids: Mapping[str, int]) -> None:
        if not (isinstance(ids, Mapping) and all(isinstance(text, str) for text in ids)):
            raise InputTypeError(_OPTION, f" must map strings to integers, not {ids!r:.80}")
        if "" in ids:
            raise InputError(_OPTION, " holds an empty string")
        self.ids = dict(ids)
        self.tokens = raw_pieces({text.encode(): at for text, at in ids.items()}, _OPTION)
        # A text without this holds none of them. Without any tokens, a rare character serves.
        self.common_start = Search(frozenset(ids)).common_start if ids else "\0"
        self.first_character = self.common_start[:1]  # It is found several times as fast.
        self._choices = functools.lru_cache(128)(functools.partial(_choose, frozenset(ids)))

    def choose(self, allowed: Allowed, disallowed: Disallowed) -> Choice:
        if not isinstance(allowed, Set) and allowed != "all":
            raise InputTypeError(
                Option("allowed_special"), f' takes a set of strings or "all", not {allowed!r:.80}'
            )
        return self._choices(
            None if allowed == "all" else frozenset(allowed),
            None if disallowed == "all" else frozenset(disallowed or ()),
        )

    def tokenize(
        self, ranks: Ranks, texts: list[str], allowed: Search, threads: int | None
    ) -> Tokens:
        """The text between allowed tokens is tokenized part by part, all in one native call."""
        split_texts = list(map(allowed.split, texts))
        parts = [part for each in split_texts for part in each[::2]]
        tokens = ranks.tokenize(parts, threads)
        if len(parts) == len(texts):
            return tokens
        special_ids = [self.ids[text] for each in split_texts for text in each[1::2]]
        # Each text has one more part than special tokens, and one of those follows each other part.
        counts = np.cumsum([0, *(len(each) // 2 for each in split_texts)])
        first_parts = counts + np.arange(len(counts))
        places = np.delete(tokens.row_splits, first_parts)
        row_splits = tokens.row_splits[first_parts] + counts
        return Tokens(np.insert(tokens.ids, places, special_ids), row_splits)


def _choose(
    every: frozenset[str], allowed: frozenset[str] | None, disallowed: frozenset[str] | None
) -> Choice:
    """None stands for "all". What is disallowed need not be a special token."""
    allowed = every if allowed is None else every & allowed
    return Choice(Search(allowed), Search(every - allowed if disallowed is None else disallowed))


def refuse_disallowed(texts: list[str], disallowed: Search) -> None:
    for row, text in enumerate(texts):
        if (token := disallowed.first_in(text)) is not None:
            raise InputError(
                f"The text holds the disallowed special token {token!r}. For its id, pass ",
                Option("allowed_special", {token}),
                ". To encode it as ordinary text, pass ",
                Option("disallowed_special", ()),
                ".",
                row=row if len(texts) > 1 else None,
            )
