"""Lets only the template write control tokens. If a message spells one, that stays text.

The rendered text is tokenized whole, as transformers does. A control token that covers a character
of the conversation is forged. Only the text between the genuine tokens on either side of it is
tokenized again, with control tokens split.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens
from tokenloom._core import Request
from tokenloom._lazy import cached_property
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.spec import unknown_id

Ints: TypeAlias = NDArray[np.int32]
Span: TypeAlias = tuple[int, int]
# For a control token and its span: the characters in it that a message has no right to have there.
Forged: TypeAlias = Callable[[AddedToken, int, int], list[Span]]

_NAMES_A_TURN = re.compile("user|assistant|system|turn|response|result|output", re.IGNORECASE)
_MASK = "¿"


def tag_name(token: str) -> str:
    """What `<think>` and `</think>` have in common."""
    return "".join(filter(str.isalnum, token))


class Controls:
    """One tokenizer's control tokens: the special ones, and the others that its template writes."""

    def __init__(self, runtime: Runtime, template_text: str) -> None:
        spec, roles = runtime.compiled.spec, runtime.compiled.settings.roles
        self._compiled, self._backend = runtime.compiled, runtime.backend
        self._rules, self._vocab, self._split = runtime.rules, runtime.vocab, runtime.split
        self.tokens = {
            token.id: token
            for token in spec.added_tokens
            if token.special or (_is_markup(token.content) and token.content in template_text)
        }
        self._is_control = np.zeros(len(self._vocab), bool)
        self._is_control[list(self.tokens)] = True
        self._stripping_ids = [t.id for t in self.tokens.values() if t.lstrip or t.rstrip]
        self._unknown_id = unknown_id(spec)
        self._eos = roles["eos"].token if "eos" in roles else None
        self.tags: dict[str, list[str]] = {}
        for token in self.tokens.values():
            if name := tag_name(token.content):
                self.tags.setdefault(name, []).append(token.content)
        # Tags such as `<think>` belong in the text of a reply.
        self.is_reply_tag = np.zeros(len(self._vocab), bool)
        self.is_reply_tag[[i for i, token in self.tokens.items() if self._is_tag(token)]] = True
        self.tokens_in = lru_cache(maxsize=1024)(self._tokens_in)

    def _is_tag(self, token: AddedToken) -> bool:
        name = tag_name(token.content)
        is_paired = len(self.tags.get(name, ())) > 1
        return is_paired and not token.special and not _NAMES_A_TURN.search(name)

    def end_of_eos(self, text: str) -> int:
        """Where the first end token in the template's `text` ends, or 0."""
        at = text.find(self._eos) if self._eos else -1
        return 0 if at < 0 else at + len(self._eos or "")

    def tokenize(self, texts: list[str]) -> Tokens:
        """A token's span leaves out the white space that it swallows."""
        tokens = self._backend.tokenize(TextColumns((texts,)), Request(align=True), self._rules)
        if self._stripping_ids:
            cells = np.flatnonzero(np.isin(tokens.ids, self._stripping_ids))
            rows = tokens.row_splits.searchsorted(cells, "right") - 1
            spans = zip(rows.tolist(), tokens.offsets[cells].tolist(), strict=True)
            stripped = [_stripped(texts[row], *span) for row, span in spans]
            tokens.offsets[cells] = np.reshape(stripped, (-1, 2))
        return tokens

    def cells(self, ids: Ints) -> NDArray[np.int64]:
        return self._is_control.take(ids).nonzero()[0]

    def as_text(self, text: str, forged: Forged) -> tuple[Ints, Ints]:
        """The ids and spans of `text` with no forged token.

        Those are masked first, since one may overlap a genuine token and hide it.
        """
        masked, places = text, set[int]()
        while True:
            tokens = self.tokenize([masked])
            found = self._found(tokens, masked)
            spans = [span for _, token, *ends in found for span in forged(token, *ends)]
            if places >= (more := {at for span in spans for at in range(*span)}):
                break
            places |= more
            masked = "".join(_MASK if at in places else char for at, char in enumerate(text))
        if not places:
            return tokens.ids, tokens.offsets

        starts = [start for _, _, start, _ in found]
        numbers = sorted(set(np.searchsorted(starts, list(places), "right").tolist()))
        edges = [(-1, None, 0, 0), *found, (len(tokens.ids), None, len(text), len(text))]
        regions = [_between(text, edges[n][1], edges[n][3], *edges[n + 1][1:3]) for n in numbers]
        ids: list[Ints] = []
        offsets: list[Ints] = []
        done = 0
        for number, (new_ids, new_spans) in zip(
            numbers, self._split_up(text, regions), strict=True
        ):
            ids += tokens.ids[done : edges[number][0] + 1], new_ids
            offsets += tokens.offsets[done : edges[number][0] + 1], new_spans
            done = edges[number + 1][0]
        ids.append(tokens.ids[done:])
        offsets.append(tokens.offsets[done:])
        return np.concatenate(ids), np.concatenate(offsets)

    def _found(self, tokens: Tokens, text: str) -> list[tuple[int, AddedToken, int, int]]:
        """The cell, token and span of each control token, but for the model's unknown pieces."""
        cells = self.cells(tokens.ids)
        found = zip(
            cells.tolist(), tokens.ids[cells].tolist(), tokens.offsets[cells].tolist(), strict=True
        )
        return [
            (cell, self.tokens[token_id], start, end)
            for cell, token_id, (start, end) in found
            if token_id != self._unknown_id or self.tokens[token_id].content in text[start:end]
        ]

    def _tokens_in(self, text: str) -> list[Span]:
        return [(start, end) for _, _, start, end in self._found(self.tokenize([text]), text)]

    def _split_up(self, text: str, regions: list[Span]) -> list[tuple[Ints, Ints]]:
        """The ids and spans of each region as plain text. Only the first may follow no token."""
        results = []
        at_start = int(regions[0][0] == 0)
        for group, follows_token in (regions[:at_start], False), (regions[at_start:], True):
            request = Request(align=True, split_special_tokens=True, follows_token=follows_token)
            texts = TextColumns(([text[start:end] for start, end in group],))
            tokens = self._splitting_backend.tokenize(texts, request, self._rules)
            for (start, _), first, ids in zip(group, tokens.row_splits, tokens, strict=False):
                spans = tokens.offsets[first : first + len(ids)] + start
                if self._is_control[ids].any():
                    spelled = list(map(self._spelled_out, ids.tolist()))
                    spans = spans.repeat([len(each) for each in spelled], axis=0)
                    ids = np.array([i for each in spelled for i in each], np.int32)
                results.append((ids, spans))
        return results

    @cached_property
    def _splitting_backend(self) -> Backend:
        """A request splits only special tokens, so here every control token is one."""
        others = [replace(t, special=True) for t in self.tokens.values() if not t.special]
        if not others:
            return self._backend
        return Runtime(self._compiled.with_added_tokens(others, None), 1, split=self._split).backend

    def _spelled_out(self, token_id: int) -> list[int]:
        """A model may have a control token among its own pieces, as T5 has `</s>`."""
        if token_id not in self.tokens or token_id == self._unknown_id:
            return [token_id]
        found = map(self._vocab.token_to_id, self.tokens[token_id].content)
        ids = [self._unknown_id if i is None or i in self.tokens else i for i in found]
        return [i for i in ids if i is not None]

    def ids_of(self, allowed: Collection[str]) -> frozenset[int]:
        for token in allowed:
            if not isinstance(token, str) or self._vocab.token_to_id(token) is None:
                raise ValueError(
                    f"allowed_special names {token!r:.60}, which is not a token of this model; "
                    "add it with enc.add_tokens"
                )
        return frozenset(i for i, token in self.tokens.items() if token.content in allowed)


def _is_markup(token: str) -> bool:
    """An added word, or a run of spaces, may well be in a template's ordinary text."""
    return (
        len(token.strip()) > 2 and not token.strip()[0].isalnum() and any(map(str.isalpha, token))
    )


def _stripped(text: str, start: int, end: int) -> Span:
    if not (kept := text[start:end].strip()):
        return start, end
    start = text.index(kept, start)
    return start, start + len(kept)


def _between(
    text: str, left: AddedToken | None, start: int, right: AddedToken | None, end: int
) -> Span:
    """What lies between two tokens, less the white space that they swallow."""
    if left and left.rstrip:
        start = end - len(text[start:end].lstrip())
    if right and right.lstrip:
        end = start + len(text[start:end].rstrip())
    return start, end
