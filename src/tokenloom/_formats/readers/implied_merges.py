"""Merges for vocabularies that rank their tokens instead: tiktoken's and SentencePiece's."""

from itertools import compress, repeat
from operator import itemgetter

import numpy as np


def implied_merges(tokens: list[str]) -> list[str]:
    """Every way to cut each token into two others, in the order of `tokens`.

    Such tokenizers merge the neighbours whose join ranks first. The order among one token's cuts
    is free, since the merges inside a stretch of text can only ever arrive at one of them.
    """
    places = {token: place for place, token in enumerate(tokens)}
    texts = np.array(tokens, dtype=object)
    lengths = np.fromiter(map(len, tokens), np.intp, len(tokens))
    left_lengths = np.unique(lengths[lengths > 0]).tolist()
    found = [np.empty((3, 0), np.intp)]  # Rows: the places of the token, its left and its right.
    for cut in left_lengths:
        longer = np.flatnonzero(lengths > cut)
        candidates = texts[longer].tolist()
        heads = map(itemgetter(slice(cut)), candidates)
        lefts = np.fromiter(map(places.get, heads, repeat(-1)), np.intp, len(longer))
        has_left = lefts >= 0
        tails = map(itemgetter(slice(cut, None)), compress(candidates, has_left.tolist()))
        rights = np.fromiter(map(places.get, tails, repeat(-1)), np.intp)
        found.append(np.stack([longer[has_left], lefts[has_left], rights])[:, rights >= 0])
    cuts = np.concatenate(found, axis=1)
    sides = cuts[1:, np.argsort(cuts[0], kind="stable")].T.ravel()
    merges: list[str] = texts[sides].tolist()
    return merges
