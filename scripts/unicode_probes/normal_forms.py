"""Probes of NFD, NFKD and NFC."""

import functools
import unicodedata
from collections import defaultdict

from tokenizers import normalizers

from tokenloom._compiler.unicode import CharSet
from unicode_probes import Entries, changes, mapping_entries, set_entries, text_of, where

HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
LOWEST_MARK, HIGHEST_MARK = "\u0334", "\u0345"  # Combining classes 1 and 240.

nfc = normalizers.NFC().normalize_str
nfd = normalizers.NFD().normalize_str


@functools.cache
def _canonical() -> dict[str, str]:
    return changes(nfd)


def canonical_decompositions() -> Entries:
    return mapping_entries(
        {char: parts for char, parts in _canonical().items() if ord(char) not in HANGUL_SYLLABLES}
    )


def compatibility_decompositions() -> Entries:
    """Only where NFKD differs from NFD."""
    mapping = changes(normalizers.NFKD().normalize_str)
    return mapping_entries({char: parts for char, parts in mapping.items() if parts != nfd(char)})


def combining_classes() -> Entries:
    """Probing shows which characters move and in what order; Python supplies the numbers."""

    def has_class(char: str) -> bool:
        if char in _canonical():  # Replaced before any reordering, so its class cannot be seen.
            return unicodedata.combining(char) != 0
        probe = HIGHEST_MARK + char + LOWEST_MARK
        return nfd(probe) != probe

    marks = text_of(where(has_class))
    movable = [mark for mark in marks if mark not in _canonical()]
    for order in (movable, movable[::-1]):
        assert nfd("".join(order)) == "".join(sorted(order, key=unicodedata.combining))
    by_class: dict[int, str] = defaultdict(str)
    for mark in marks:
        by_class[unicodedata.combining(mark)] += mark
    assert 0 not in by_class
    return set_entries({str(number): CharSet.of(by_class[number]) for number in sorted(by_class)})


def compositions() -> Entries:
    """Each primary composite, and the pair that NFC joins last to make it."""
    pairs = {
        char: nfc(parts[:-1]) + parts[-1]
        for char, parts in _canonical().items()
        if nfc(parts) == char and ord(char) not in HANGUL_SYLLABLES
    }
    assert all(len(pair) == 2 for pair in pairs.values())
    return mapping_entries(pairs)
