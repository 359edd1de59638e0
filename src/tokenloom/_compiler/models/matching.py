"""The models that look for their tokens in a word."""

import numpy as np

from tokenloom._compiler.lookups import trie
from tokenloom._compiler.models.byte_fallback import byte_ids
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._spec import models

_UNKNOWN_PENALTY = 10.0


class Unigram(Step):
    """It passes no junction: its sums would round differently after a cut, and break ties."""

    model: models.Unigram

    def tables(self) -> Tree:
        model = self.model
        unknown_score = model.scores.min(initial=np.inf) - _UNKNOWN_PENALTY
        return {
            "kind": "unigram",
            "trie": trie(model.pieces.texts, model.pieces.ids),
            "scores": np.concatenate([[unknown_score], model.scores]),
            "unknown": model.unk_id,
            "byte_ids": byte_ids(model.pieces) if model.byte_fallback else None,
        }


class WordLevel(Step):
    model: models.WordLevel

    def tables(self) -> Tree:
        pieces = self.model.pieces
        return {
            "kind": "word_level",
            "index": pieces.index_tables(),
            "unknown": pieces.id_of(self.model.unk_token),
        }


class WordPiece(Step):
    model: models.WordPiece

    def tables(self) -> Tree:
        model = self.model
        return {
            "kind": "word_piece",
            "trie": trie(model.pieces.texts, model.pieces.ids),
            "prefix": model.continuing_subword_prefix,
            "most_chars": min(model.max_input_chars_per_word, 2**62),
            "unknown": model.pieces.id_of(model.unk_token),
        }
