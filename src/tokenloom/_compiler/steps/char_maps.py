"""Steps that rewrite each character on its own."""

from dataclasses import field

import numpy as np

from tokenloom import _core
from tokenloom._compiler.cuts.junctions import SPACE, UNKNOWN, Junctions
from tokenloom._compiler.lookups import code_points, partition_map
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CODE_POINTS, CharSet, Partition
from tokenloom._compiler.unicode.sets import sorted_distinct
from tokenloom._core import FIRST_REPLACEMENT, SPACE_OUT
from tokenloom._spec.byte_level import ALPHABET

_DELETE = FIRST_REPLACEMENT  # The first replacement is always the empty one.


class CharMap(Step):
    """Where the three overlap, the first wins."""

    deleted: CharSet = field(default_factory=CharSet)
    replaced: dict[int, str] = field(default_factory=dict)
    spaced_out: CharSet = field(default_factory=CharSet)

    def tables(self) -> Tree:
        replaced = np.array(list(self.replaced), np.int32)
        edges = [self.deleted.bounds, self.spaced_out.bounds, replaced, replaced + 1]
        starts = sorted_distinct(np.concatenate([[0], *edges]))
        starts = starts[starts < CODE_POINTS]
        actions = (self.spaced_out.contains(starts) * SPACE_OUT).astype(np.uint16)
        actions[starts.searchsorted(replaced)] = _DELETE + 1 + np.arange(len(replaced))
        actions[self.deleted.contains(starts)] = _DELETE
        return {
            "kind": "char_map",
            "actions": partition_map(Partition(starts, actions)),
            "replacements": _core.pack_strings(["", *self.replaced.values()]),
        }

    def examine(self, junctions: Junctions) -> None:
        for side, end in ((junctions.left, -1), (junctions.right, 0)):
            deleted = self.deleted.contains(side.codes)
            spaced_out = self.spaced_out.contains(side.codes)
            side.translate({code: ord(text[end]) for code, text in self.replaced.items()})
            side.replace(spaced_out, SPACE)
            side.replace(deleted, UNKNOWN)


class SpellBytes(Step):
    """Writes each byte as GPT-2's character for it."""

    def tables(self) -> Tree:
        return {"kind": "spell_bytes", "alphabet": code_points(ALPHABET).astype(np.uint16)}

    def examine(self, junctions: Junctions) -> None:
        left, right = junctions.left.codes, junctions.right.codes
        last_bytes = np.where(left < 0x80, left, 0x80 | left & 0x3F)
        first_bytes = np.select(
            [right < 0x80, right < 0x800, right < 0x10000],
            [right, 0xC0 | right >> 6, 0xE0 | right >> 12],
            0xF0 | right >> 18,
        )
        junctions.left.codes = code_points(ALPHABET)[last_bytes]
        junctions.right.codes = code_points(ALPHABET)[first_bytes]
