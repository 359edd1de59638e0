"""WordPiece by keys alone: the table that native/shared/hashed_word_piece.h probes."""

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._spec import hashed

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio.
_HOMES_PER_KEY = 3  # Most lookups miss, and a miss probes until it meets an empty slot.


class HashedWordPiece(Step):
    model: hashed.HashedWordPiece

    def tables(self) -> Tree:
        model = self.model
        return {
            "kind": "hashed_word_piece",
            **_key_table(model.pieces.keys),
            "continuation": hashed.token_key(model.continuing_subword_prefix),
            "most_chars": model.max_input_chars_per_word,
            "unknown": model.unk_id,
        }


def _key_table(keys_by_id: NDArray[np.uint64]) -> Tree:
    """Linear probing that runs on past the last home rather than wrap, up to an empty slot."""
    ids = np.flatnonzero(keys_by_id != hashed.NO_KEY)
    keys = keys_by_id[ids] << np.uint64(hashed.ID_BITS)
    bits = max(_HOMES_PER_KEY * len(ids), 1).bit_length()
    homes = (keys * _MULTIPLIER >> np.uint64(64 - bits)).astype(np.int64)

    order, ranks = np.argsort(homes, kind="stable"), np.arange(len(ids))
    places = np.maximum.accumulate(homes[order] - ranks) + ranks  # The first free slot from home.
    slots = np.zeros(places.max(initial=2**bits) + 2, np.uint64)
    slots[places] = (keys | ids.astype(np.uint64))[order]
    return {"slots": slots, "multiplier": _MULTIPLIER, "shift": 64 - bits}
