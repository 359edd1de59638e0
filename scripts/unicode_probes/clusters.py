"""Makes the grapheme cluster boundaries inside the Precompiled normalizer visible.

Precompiled replaces a cluster of under six bytes as a whole, by the mapping of its shortest prefix,
and a longer one a character at a time. With a map that covers everything, the output tells which
of the two happened.
"""

import struct

from tokenizers import normalizers

ACCENT = "\u0301"


def _revealing_normalizer() -> normalizers.Normalizer:
    """A double-array trie that maps ACCENT's first byte to "y" and any other but NUL to "x"."""
    children, x_leaf, y_leaf = 256, 512, 768
    has_leaf, is_value, offset_shift = 1 << 8, 1 << 31, 10
    units = [0] * 1024
    units[0] = children << offset_shift
    for byte in range(1, 256):
        leaf = y_leaf if byte == ACCENT.encode()[0] else x_leaf
        units[children ^ byte] = byte | has_leaf | (children ^ byte ^ leaf) << offset_shift
    units[x_leaf], units[y_leaf] = is_value | 0, is_value | 2
    trie = struct.pack(f"<{len(units)}I", *units)
    return normalizers.Precompiled(struct.pack("<I", len(trie)) + trie + b"x\0y\0")


reveal = _revealing_normalizer().normalize_str


def is_one_cluster(short_text: str) -> bool:
    """For a text of under six bytes."""
    return len(reveal(short_text)) == 1


def joins(text: str, last: str) -> bool:
    """Whether `last`, of at most three bytes, continues a cluster that it makes four or longer."""
    return reveal(text + last + ACCENT).endswith("y")
