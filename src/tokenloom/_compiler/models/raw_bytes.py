"""A byte-level vocabulary as the bytes that its tokens stand for."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._compiler.lookups import code_points, sparse_map
from tokenloom._compiler.tables import Tree, flatten
from tokenloom._core import NO_ID
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.pieces import Pieces, Ranges, Strings

_ALPHABET = code_points(ALPHABET)
BYTE_OF_CODE = np.full(_ALPHABET.max() + 2, -1, np.int16)  # -1 outside the alphabet; clip to it.
BYTE_OF_CODE[_ALPHABET] = np.arange(256)

_PACKED: WeakKeyDictionary[Pieces, Strings] = WeakKeyDictionary()  # The model and seeds share it.


class RawTokens:
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces

    def packed(self) -> Strings:
        """The bytes of each piece. One that spells no bytes is left empty."""
        if self._pieces not in _PACKED:
            codes, splits = self._pieces.texts.chars
            lengths, values = np.diff(splits), BYTE_OF_CODE.take(codes, mode="clip")
            foreign = np.zeros(len(lengths), bool)
            foreign[splits[1:].searchsorted(np.flatnonzero(values < 0), "right")] = True
            data = values[~foreign.repeat(lengths)].astype(np.uint8)
            _PACKED[self._pieces] = Strings.of_lengths(data, np.where(foreign, 0, lengths))
        return _PACKED[self._pieces]

    def whole_chars(self, merges: Tree, rules: NDArray[np.uint32]) -> Tree | None:
        """The table of native/models/whole_chars.h, if each id in the rules has one spelling."""
        present = np.diff(self.packed().splits) > 0
        ids = self._pieces.ids[present]
        data, starts, ends = tokens = self.packed().ranges.at(present)
        spellings = np.bincount(ids, minlength=self._pieces.ids.max(initial=0) + 1)
        if spellings.max() > 1 or not spellings[rules].all():
            return None
        edges = np.zeros((len(spellings), 2), np.uint8)
        edges[ids, 0], edges[ids, 1] = data[starts], data[ends - 1]
        byte_ids = np.full(256, NO_ID, np.uint32)
        byte_ids[data[starts[ends - starts == 1]]] = ids[ends - starts == 1]

        codes = _single_chars(tokens)
        arguments = {"merges": merges, "rules": rules, "byte_ids": byte_ids, "edges": edges}
        chars, sets = _core.build_whole_chars(flatten(arguments | {"code_points": codes}))
        joined = np.zeros((256, 256), bool)
        joined[edges[rules[:, 0], 1], edges[rules[:, 1], 0]] = True
        joined_bytes = np.packbits(joined, bitorder="little")
        return {"chars": sparse_map(codes, chars), "sets": sets, "joined_bytes": joined_bytes}


def _single_chars(tokens: Ranges) -> NDArray[np.int32]:
    """The characters that are tokens."""
    leads = tokens.data[tokens.starts]
    char_bytes = np.where(leads < 0x80, 1, 2) + (leads >= 0xE0) + (leads >= 0xF0)
    lone = ((leads < 0x80) | (leads >= 0xC2)) & (tokens.ends - tokens.starts == char_bytes)
    return code_points(tokens.at(lone).packed().data.tobytes().decode(errors="ignore"))
