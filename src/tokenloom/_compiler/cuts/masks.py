"""Packs the safe junctions into the two tables of 8-bit masks that the core scans with.

Each bit is a rectangle: some left bytes by some right bytes. Eight may not cover everything, and
what they leave out only makes some fragments longer.
"""

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.cuts.junctions import NON_ASCII, SPACE, Flags

_WHITE = list(b" \t\n\r")


def pack(safe: Flags) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The masks of each byte when it is on the left, and when it is on the right."""
    wanted = safe.copy()
    wanted[SPACE] = False  # A word and its space make one fragment, which halves the lookups.
    wanted[np.ix_(_WHITE, _WHITE)] = False
    lefts, rights = _rectangles(wanted)

    shares = _rough_shares()
    uncovered = wanted * np.outer(shares[: NON_ASCII + 1], shares)
    left, right = np.zeros(NON_ASCII + 1, np.uint8), np.zeros(256, np.uint8)
    for bit in range(8):
        best = ((lefts @ uncovered) * rights).sum(axis=1).argmax()
        left[lefts[best]] |= 1 << bit
        right[rights[best]] |= 1 << bit
        uncovered[np.ix_(lefts[best], rights[best])] = 0
    continuations, leads = np.full(64, left[NON_ASCII]), np.zeros(64, np.uint8)
    return np.concatenate([left[:NON_ASCII], continuations, leads]), right


def _rectangles(wanted: Flags) -> tuple[Flags, Flags]:
    """The largest rectangles through one row or one column."""
    refused = (~wanted).astype(np.float32)
    rights = np.concatenate([_distinct(wanted), _distinct(wanted.T) @ refused == 0])
    return rights @ refused.T == 0, rights


def _distinct(rows: Flags) -> Flags:
    return np.array(list({row.tobytes(): row for row in rows}.values()))


def _rough_shares() -> NDArray[np.float64]:
    """How common each byte is in text at large. Only the order of magnitude matters.

    Whole numbers add up exactly in any order, so every processor breaks ties alike.
    """
    shares = np.ones(256)
    shares[0x21:0x7F] = shares[0xC2:0xF0] = 200
    shares[ord("a") : ord("z") + 1] = shares[list(b".,\n")] = shares[0xE3:0xEA] = 2_000
    shares[SPACE] = shares[NON_ASCII] = 15_000
    return shares
