"""The merges of SentencePiece's BPE, which ranks pieces by score.

It merges the neighbours whose join scores highest, and the leftmost of those that tie. A list of
merges has no ties, so it can stand for the scores only where each tie is of a harmless kind.
"""

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import UnsupportedError
from tokenloom._formats.merges import implied_merges
from tokenloom._spec.pieces import Integers, Pieces, Ranges, Strings

_MOST_TIED_MERGES = 1_000


def merges_by_score(
    pieces: Pieces, scores: NDArray[np.float64], mergeable: NDArray[np.bool_], origin: str
) -> NDArray[np.int32]:
    """Raises UnsupportedError if a tie could change the result."""
    lengths = np.diff(pieces.texts.splits).astype(np.int64)
    order = np.lexsort((-lengths, -scores))  # Longest first, which `_are_all_runs` relies on.
    merges = implied_merges(pieces, order[mergeable[order]])
    joined = pieces.texts.ranges.at(merges.ravel()).packed()
    results = pieces.places_of(Ranges(joined.data, joined.splits[:-1:2], joined.splits[2::2]))
    falling = -scores[results]
    is_tied = (falling[1:] == falling[:-1]) & (results[1:] != results[:-1])
    first_use = np.full(len(lengths), len(merges))  # Of each piece as a part.
    np.minimum.at(first_use, merges.ravel(), np.arange(len(merges)).repeat(2))
    for score in np.unique(falling[1:][is_tied]):
        start, end = falling.searchsorted(score), falling.searchsorted(score, "right")
        tied = np.unique(results[start:end])
        if _are_all_runs(pieces, tied, np.delete(merges, slice(start, end), axis=0)):
            continue
        tie_order = _leftmost_first(merges[start:end], results[start:end])
        # Their order also matters if one of them leads to a merge that ranks as high.
        if tie_order is None or first_use[tied].min() < end:
            raise UnsupportedError(
                f"{len(tied):,} pieces, such as {pieces.texts[tied[0]]!a:.40}, have the same "
                f"score, {-score:g}, so their merges have no order that tokenloom can follow "
                "exactly. Load the model's tokenizer.json.",
                file=origin,
            )
        merges[start:end] = merges[start:end][tie_order]
    return merges


def _leftmost_first(merges: NDArray[np.int32], results: Integers) -> Integers | None:
    """An order in which, of two merges that want the same part, the one on its left comes first."""
    if len(merges) > _MOST_TIED_MERGES:
        return None
    lefts, rights = merges.T
    wins_over = (rights[:, None] == lefts) & (results[:, None] != results)
    wins, loses = wins_over.any(axis=1), wins_over.any(axis=0)
    return None if (wins & loses).any() else np.argsort(loses, kind="stable")


def _are_all_runs(pieces: Pieces, tied: Integers, other_merges: NDArray[np.int32]) -> bool:
    """Whether they are runs of one character, as Llama's spaces are, and no other merge makes one.

    A run of the text then grows at one place, with only single characters to the right of it. So
    the leftmost merge there is also the one with the longest result.
    """
    characters = set(pieces.texts.ranges.at(tied).packed().chars[0].tolist())
    if len(characters) > 1:
        return False
    runs = np.append(tied, pieces.places_of(Strings.of(map(chr, characters)).ranges))
    return not np.isin(other_merges, runs).all(axis=1).any()
