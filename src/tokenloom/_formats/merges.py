"""The merges of a BPE spec: from pairs of strings, from lines, or from ranked pieces alone."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import FormatError
from tokenloom._spec.pieces import Integers, Pieces, Ranges, Strings


def split_merges(
    lines: Strings, error_at: Callable[[int], FormatError], *, skip_empty: bool = False
) -> Ranges:
    """Left, right, left, right... from lines of `left right`, apart from `#version` lines."""
    data, starts, ends = lines.ranges
    is_merge = ends > starts if skip_empty else np.ones(len(lines), bool)
    heads = Ranges(data, starts, np.minimum(ends, starts + len("#version")))
    is_merge &= Pieces.in_order(["#version"]).places_of(heads) < 0
    spaces = np.flatnonzero(data == ord(" "))
    spaces_before = spaces.searchsorted(lines.splits)
    for bad in np.flatnonzero(is_merge & (np.diff(spaces_before) != 1))[:1].tolist():
        raise error_at(bad)
    middles = spaces[spaces_before[:-1][is_merge]]
    part_starts = np.column_stack([starts[is_merge], middles + 1])
    return Ranges(data, part_starts.ravel(), np.column_stack([middles, ends[is_merge]]).ravel())


def find_merges(pieces: Pieces, parts: Ranges, origin: str) -> NDArray[np.int32]:
    """The merges of a BPE spec, from their parts: left, right, left, right..."""
    merges = pieces.places_of(parts).reshape(-1, 2)
    if merges.min(initial=0) < 0:
        rank, side = divmod(int(merges.argmin()), 2)
        left, right = parts.at(slice(2 * rank, 2 * rank + 2)).packed().tolist()
        raise FormatError(
            f"merge {rank + 1} of the BPE model, {left!r:.80} with {right!r:.80}, has a "
            f"{('left', 'right')[side]} part that is not in the vocabulary; use the merges that "
            "belong to this vocabulary",
            file=origin,
        )
    return merges


def implied_merges(pieces: Pieces, ranked: Integers) -> NDArray[np.int32]:
    """Every way to split each of the pieces at the places `ranked` into two others, in that order.

    tiktoken and SentencePiece merge the neighbours whose join ranks first. The order among one
    piece's splits does not matter, since merging its bytes can only ever arrive at one of them.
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
