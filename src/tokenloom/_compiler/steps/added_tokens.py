"""The step that finds added tokens. It runs once on raw text and once on normalized text."""

from itertools import pairwise

import numpy as np

from tokenloom._compiler import unicode
from tokenloom._compiler.cuts.junctions import Junctions
from tokenloom._compiler.lookups import set_map, trie
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.pieces import Strings


class AddedTokens(Step):
    tokens: dict[str, AddedToken]  # By the text to find, which is not empty.
    follows_normalizer: bool

    def tables(self) -> Tree:
        tokens = self.tokens.values()
        flags = [(t.special, t.single_word, t.lstrip, t.rstrip) for t in tokens]
        ids = np.array([[token.id] for token in tokens], np.uint32)
        needs_words = any(token.single_word for token in tokens)
        return {
            "tokens": np.hstack([ids, np.array(flags, np.uint8).view(np.uint32)]),
            "trie": trie(Strings.of(self.tokens), np.arange(len(tokens))),
            "whitespace": set_map(unicode.char_set("whitespace")),
            "word_chars": set_map(_word_chars()) if needs_words else None,
        }

    def examine(self, junctions: Junctions) -> None:
        junctions.refuse_pairs({pair for text in self.tokens for pair in pairwise(text)})
        if junctions.positional:
            junctions.refuse(left=CharSet.of(ord(text[-1]) for text in self.tokens))

        whitespace = unicode.char_set("whitespace")
        if any(token.lstrip or token.rstrip for token in self.tokens.values()):
            junctions.refuse(left=whitespace)
        junctions.refuse(left=self._ends("rstrip", -1), right=whitespace)
        if firsts := self._ends("single_word", 0):
            junctions.refuse(left=_word_chars(), right=firsts)
            junctions.refuse(left=self._ends("single_word", -1), right=_word_chars())

    def leaves_after_space(self, chars: CharSet) -> CharSet:
        for text in self.tokens:
            # By now a normalizer may have composed an ASCII character into any other.
            if text.endswith(" ") or (self.follows_normalizer and not text[0].isascii()):
                return CharSet()
        return chars - CharSet.of(ord(text[0]) for text in self.tokens)

    def _ends(self, flag: str, end: int) -> CharSet:
        """The first or last characters of the tokens with this flag."""
        return CharSet.of(ord(text[end]) for text, t in self.tokens.items() if getattr(t, flag))


def _word_chars() -> CharSet:
    return unicode.char_set("single_word_neighbours")
