"""SentencePiece's character map: a Darts double array, then the replacements that it points to."""

import numpy as np

from tokenloom._compiler import regex
from tokenloom._compiler.cuts import patterns
from tokenloom._compiler.cuts.junctions import LETTER, UNKNOWN, Junctions
from tokenloom._compiler.lookups import dfa_tables
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._errors import FormatError

_LABEL, _HAS_LEAF, _VALUE = 0x800000FF, 0x100, 0x7FFFFFFF
_LONGEST_CLUSTER = 5  # Longer ones are mapped character by character.
_MOST_NODES_SEARCHED = 64


class Precompiled(Step):
    def __init__(self, charsmap: bytes) -> None:
        size = int.from_bytes(charsmap[:4], "little")
        if size < 4 or 4 + size > len(charsmap):
            raise FormatError("the Precompiled normalizer's character map is cut short")
        self._units = np.frombuffer(charsmap[4 : 4 + size // 4 * 4], np.uint32)
        self._replacements = charsmap[4 + size // 4 * 4 :]
        self._graphemes = regex.build_dfa(regex.grapheme_pattern())
        try:
            self._replacements.decode()
        except UnicodeDecodeError:
            raise FormatError("the Precompiled normalizer's character map is not UTF-8") from None

    @property
    def longest_replacement(self) -> int:
        """In characters."""
        return max(map(len, self._replacements.decode().split("\0")))

    def tables(self) -> Tree:
        return {
            "kind": "precompiled",
            "graphemes": dfa_tables(self._graphemes),
            "units": self._units,
            "replacements": self._replacements,
        }

    def examine(self, junctions: Junctions) -> None:
        passes, classes = patterns.passes(self._graphemes), self._graphemes.classes
        # A cluster that starts with one of these could swallow the ASCII character after it.
        prefixes = classes.where(np.flatnonzero(~passes[:, classes.lookup(LETTER)])).code_points()
        if any(self._node(chr(code).encode()) is not None for code in prefixes.tolist()):
            return junctions.refuse_all()
        junctions.apply(classes, passes)
        junctions.needs_text_on_left()

        for side, images in ((junctions.left, self._lasts), (junctions.right, self._firsts)):
            codes = side.codes
            found = {code: sorted(images(code)) for code in set(codes[codes < 0x80].tolist())}
            side.translate({code: each[0] for code, each in found.items()})
            side.replace(codes >= 0x80, UNKNOWN)
            for code, each in found.items():
                for other in each[1:]:
                    side.add(np.flatnonzero(codes == code), other)

    def _lasts(self, code: int) -> set[int]:
        """What a text that ends with this ASCII character may then end with."""
        keys = [b"\n", b"\r", b"\r\n"] if code == ord("\n") else [bytes([code])]
        texts = [self._mapping(keys[0], chr(code)), *(self._mapping(key, None) for key in keys[1:])]
        return {ord(text[-1]) if text else UNKNOWN for text in texts if text is not None}

    def _firsts(self, code: int) -> set[int]:
        """Likewise at the start, where marks may follow. Only white space is worth the search."""
        if chr(code) not in " \t\n\r":
            return {UNKNOWN}
        if (alone := self._mapping(bytes([code]), None)) is not None:
            return {ord(alone[0]) if alone else UNKNOWN}
        firsts, keys = {code}, [bytes([code])]
        for key in keys:
            if len(keys) > _MOST_NODES_SEARCHED:
                return {UNKNOWN}
            if (text := self._mapping(key, None)) is not None:
                firsts.add(ord(text[0]) if text else UNKNOWN)
            elif len(key) < _LONGEST_CLUSTER and self._node(key) is not None:
                longer = (key + bytes([byte]) for byte in range(1, 256))
                keys += [each for each in longer if self._node(each) is not None]
        return firsts

    def _node(self, key: bytes) -> int | None:
        """Where the unit for the last byte of `key` is."""
        at = 0
        for byte in key:
            at = self._children(at) ^ byte
            if byte == 0 or at >= len(self._units) or self._units.item(at) & _LABEL != byte:
                return None
        return at

    def _children(self, at: int) -> int:
        unit: int = self._units.item(at)
        return at ^ unit >> 10 << (8 if unit & 0x200 else 0)

    def _mapping(self, key: bytes, default: str | None) -> str | None:
        at = self._node(key)
        if at is None or not self._units.item(at) & _HAS_LEAF:
            return default
        try:
            start = self._units.item(self._children(at)) & _VALUE
            return self._replacements[start : self._replacements.index(0, start)].decode()
        except (IndexError, ValueError):
            raise FormatError("the Precompiled normalizer's character map is damaged") from None
