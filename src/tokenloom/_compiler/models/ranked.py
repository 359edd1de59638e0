"""Byte-level BPE from ranks alone, with only the merges that are ever made."""

import numpy as np

from tokenloom import _core
from tokenloom._compiler.models.raw_bytes import RawTokens
from tokenloom._compiler.tables import flatten
from tokenloom._spec.models import BPE
from tokenloom._spec.pieces import Pieces


def ranked_bpe(pieces: Pieces) -> BPE:
    """The pieces are distinct, in the byte-level alphabet, and merge in the order of their ids.

    A reader of rank files lists every way to divide each piece, as other tools do when they write a
    tokenizer.json. This gives the same ids, and compiles in about half the time.
    """
    by_rank = np.argsort(pieces.ids).astype(np.int32)
    tokens = RawTokens(pieces).packed().ranges.at(by_rank).packed()
    parts = _core.find_last_merges(flatten({"tokens": tokens.tables()})).reshape(-1, 2)
    is_merged = parts[:, 0] != _core.NO_ID
    # tiktoken first looks a whole word up, which matters only if merging cannot arrive at it.
    needs_whole_words = bool((~is_merged & (np.diff(tokens.splits) > 1)).any())
    return BPE(pieces=pieces, merges=by_rank[parts[is_merged]], ignore_merges=needs_whole_words)
