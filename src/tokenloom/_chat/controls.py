"""Lets only the template write special tokens. If a message spells one, that stays text.

Before rendering, a placeholder character replaces the first character of each such spelling. Where
the placeholders land shows which special tokens came from a message. The original characters are
put back and the text is tokenized whole, as transformers does. Then only the text around those
tokens is tokenized again, with special tokens split.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.texts import TextColumns
from tokenloom._arrays.tokens import Tokens
from tokenloom._core import Request
from tokenloom._runtime.runtime import Runtime
from tokenloom._spec.models import Unigram

Ints = NDArray[np.int32]


class Placeholders:
    """Characters that occur nowhere else in one conversation or its template."""

    # Rare ideographs: printable and caseless, so that `repr`, `trim` and `upper` leave them alone.
    _CODES = range(0x20000, 0x2A6D7)

    def __init__(self, taken: str) -> None:
        self._taken = taken
        self._codes = iter(self._CODES)
        self.by_char: dict[str, str] = {}

    def unused(self) -> str:
        for char in map(chr, self._codes):
            if char not in self._taken:
                return char
        raise ValueError("the messages hold every character from U+20000 to U+2A6D6; remove some")

    def hide(self, text: str, places: Iterable[int]) -> str:
        chars = list(text)
        for place in places:
            if text[place] not in self.by_char:
                self.by_char[text[place]] = self.unused()
            chars[place] = self.by_char[text[place]]
        return "".join(chars)

    def reveal(self, text: str) -> str:
        for char, placeholder in self.by_char.items():
            text = text.replace(placeholder, char)
        return text

    def places(self, text: str) -> list[int]:
        if not self.by_char:
            return []
        return [found.start() for found in re.finditer("|".join(self.by_char.values()), text)]


class Controls:
    """What is known of one tokenizer's special tokens."""

    def __init__(self, runtime: Runtime) -> None:
        spec = runtime.compiled.spec
        self._backend = runtime.backend
        self._rules = runtime.rules
        self._vocab = runtime.vocab
        self._tokens = {token.id: token for token in spec.added_tokens if token.special}
        self._is_special = np.zeros(len(self._vocab), bool)
        self._is_special[list(self._tokens)] = True
        self._normalizes = bool(spec.normalizers)
        model = spec.model
        if isinstance(model, Unigram):
            self._unknown_id = model.unk_id
        else:
            self._unknown_id = spec.token_id(getattr(model, "unk_token", None) or "")

        spellings = [token.content for token in self._tokens.values()]
        self._spelling = _any_of(spellings)
        # A text that ends with a prefix of a special token could be completed by the next text.
        # Prefixes that start with a letter are left out, because the end of a role could match.
        self._prefixes = {s[:n] for s in spellings if not s[0].isalnum() for n in range(1, len(s))}
        self._longest = max(map(len, spellings), default=0)
        added = _any_of(token.content for token in spec.added_tokens if token.content.strip())
        self.closing_token = re.compile(rf"\s*(?:{added.pattern})")

    def hide(self, strings: list[str], placeholders: Placeholders) -> dict[str, str]:
        """The replacement for each string that needs one."""
        places = {text: self._spelled_places(text) for text in strings}
        if self._normalizes:  # Normalizing can turn other text into a special token.
            tokens = self.tokenize(list(places), Request(align=True))
            cells = np.flatnonzero(self._is_special[tokens.ids] & (tokens.ids != self._unknown_id))
            rows = tokens.row_splits.searchsorted(cells, "right") - 1
            texts = list(places)
            for row, (start, end) in zip(rows, tokens.offsets[cells].tolist(), strict=True):
                spelling = texts[row][start:end]
                if spelling.strip():
                    places[texts[row]].add(end - len(spelling.lstrip()))
        return {text: placeholders.hide(text, found) for text, found in places.items() if found}

    def tokenize(self, texts: list[str], request: Request) -> Tokens:
        return self._backend.tokenize(TextColumns((texts,)), request, self._rules)

    def as_text(self, text: str, ids: Ints, spans: Ints, hidden: list[int]) -> tuple[Ints, Ints]:
        """The ids and spans of `text` once no special token covers a hidden place."""
        special = np.flatnonzero(self._is_special[ids])
        before = np.searchsorted(hidden, spans[special])
        is_text = before[:, 0] < before[:, 1]
        if not is_text.any():
            return ids, spans
        # The template's tokens. An unknown token that the model produced is not one of them.
        genuine = [
            i for i in special[~is_text].tolist() if self._is_written(text, ids[i], spans[i])
        ]
        to_redo = set(np.searchsorted(genuine, special[is_text]).tolist())

        parts = []
        for number, (left, right) in enumerate(pairwise([-1, *genuine, len(ids)])):
            if number in to_redo:
                parts.append(self._between(text, ids, spans, left, right))
            else:
                parts.append((ids[left + 1 : right], spans[left + 1 : right]))
            parts.append((ids[right : right + 1], spans[right : right + 1]))
        return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])

    def _spelled_places(self, text: str) -> set[int]:
        places, found = set(), self._spelling.search(text)
        while found:
            places.add(found.start())
            found = self._spelling.search(text, found.start() + 1)
        end = len(text.rstrip())
        starts = range(max(end - self._longest, 0), end)
        return places | {start for start in starts if text[start:end] in self._prefixes}

    def _is_written(self, text: str, token_id: int, span: Ints) -> bool:
        spelling = self._tokens[token_id].content
        return token_id != self._unknown_id or spelling in text[span[0] : span[1]]

    def _between(
        self, text: str, ids: Ints, spans: Ints, left: int, right: int
    ) -> tuple[Ints, Ints]:
        """Tokenize, as plain text, what lies between two tokens or a token and an end."""
        start = int(spans[left, 1]) if left >= 0 else 0
        end = int(spans[right, 0]) if right < len(ids) else len(text)
        # A token with lstrip or rstrip consumes white space that its span may not cover.
        if left >= 0 and self._tokens[ids[left]].rstrip:
            start = end - len(text[start:end].lstrip())
        if right < len(ids) and self._tokens[ids[right]].lstrip:
            end = start + len(text[start:end].rstrip())
        request = Request(align=True, split_special_tokens=True, follows_token=left >= 0)
        tokens = self.tokenize([text[start:end]], request)

        spelled = list(map(self._spelled_out, tokens.ids.tolist()))
        new_spans = tokens.offsets.repeat([len(each) for each in spelled], axis=0) + start
        return np.array([i for each in spelled for i in each], np.int32), new_spans

    def _spelled_out(self, token_id: int) -> list[int]:
        """A model may have a control token among its own pieces, as T5 has `</s>`."""
        if token_id not in self._tokens or token_id == self._unknown_id:
            return [token_id]
        found = map(self._vocab.token_to_id, self._tokens[token_id].content)
        ids = [self._unknown_id if i is None or i in self._tokens else i for i in found]
        return [i for i in ids if i is not None]


def _any_of(spellings: Iterable[str]) -> re.Pattern[str]:
    """Longest first; with no spellings, it never matches."""
    ordered = sorted(spellings, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, ordered)) or "(?!)")
