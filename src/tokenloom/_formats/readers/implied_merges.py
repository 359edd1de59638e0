"""Merges for vocabularies that rank their pieces instead: tiktoken's and SentencePiece's."""

import numpy as np
from numpy.typing import NDArray

from tokenloom._spec.pieces import Integers, Pieces, Ranges


def implied_merges(pieces: Pieces, ranked: Integers) -> NDArray[np.int32]:
    """Every way to split each of the pieces at the places `ranked` into two others, in that order.

    Such tokenizers merge the neighbours whose join ranks first. The order among one piece's splits
    is free, since the merges inside a stretch of text can only ever arrive at one of them.
    """
    texts = pieces.texts.ranges.at(ranked).packed()
    data, starts, ends = texts.ranges
    lengths = (ends - starts).astype(np.intp)
    # Every byte may start a right part, if the bytes before it are as long as some piece.
    owners = np.arange(len(texts)).repeat(lengths)
    is_length = np.bincount(lengths, minlength=1) > 0
    is_length[0] = False
    middles = np.flatnonzero(
        is_length[np.arange(len(data)) - starts[owners]] & (data & 0xC0 != 0x80)
    )

    candidates = Pieces.in_order(texts)
    lefts = candidates.places_of(Ranges(data, starts[owners[middles]], middles))
    lefts, middles = lefts[lefts >= 0], middles[lefts >= 0]
    rights = candidates.places_of(Ranges(data, middles, ends[owners[middles]]))
    return pieces.places_of(texts.ranges)[np.column_stack([lefts, rights])[rights >= 0]]
