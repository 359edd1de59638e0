"""NFC, NFD, NFKC and NFKD."""

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._compiler import unicode
from tokenloom._compiler.cuts.junctions import UNKNOWN, Junctions
from tokenloom._compiler.lookups import partition_map
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet, Partition
from tokenloom._compiler.unicode.sets import sorted_distinct
from tokenloom._core import COMBINES_BACKWARD, MAY_CHANGE, OPENS_SEGMENT
from tokenloom._lazy import cached_property

_SYLLABLES = CharSet.ranges((0xAC00, 0xD7A3))
_LEADING_JAMO = CharSet.ranges((0x1100, 0x1112))
_FOLLOWING_JAMO = CharSet.ranges((0x1161, 0x1175), (0x11A8, 0x11C2))

_DECOMPOSITION = 1 << 16  # A character's properties end with two bytes for its index.


class UnicodeForm(Step):
    compatibility: bool
    compose: bool

    def tables(self) -> Tree:
        rules = sorted((*pair, composite) for pair, composite in self._compositions.items())
        return {
            "kind": "unicode_form",
            "properties": partition_map(self._properties()),
            "decompositions": _core.pack_strings(list(self._decompositions.values())),
            "compositions": np.array(rules, np.uint32),
        }

    def examine(self, junctions: Junctions) -> None:
        left, right = junctions.left, junctions.right
        unsteady = self._attached | CharSet.of(self._decompositions) | _SYLLABLES
        left.replace(unsteady.contains(left.codes), UNKNOWN)

        right.translate({code: ord(parts[0]) for code, parts in self._decompositions.items()})
        unknown = (self._attached | _SYLLABLES | _LEADING_JAMO).contains(right.codes)
        if self.compose:
            self._add_composites(junctions)
            unknown = np.pad(unknown, (0, len(right.codes) - len(unknown)))
        right.replace(unknown, UNKNOWN)

    def leaves_after_space(self, chars: CharSet) -> CharSet:
        return chars

    def _add_composites(self, junctions: Junctions) -> None:
        """The first character on the right may take up the marks that follow it."""
        composites: dict[int, list[int]] = {}
        for composite in self._compositions.values():
            base = ord(unicode.decompositions(False)[composite][0])
            composites.setdefault(base, []).append(composite)
        right = junctions.right
        bases = np.flatnonzero(CharSet.of(composites).contains(right.codes))
        distinct = {(right.byte_values[i], right.codes[i]): i for i in bases.tolist()}
        pairs = [(i, code) for (_, base), i in distinct.items() for code in composites[base]]
        right.add(*np.array(pairs, int).reshape(-1, 2).T)

    def _properties(self) -> Partition:
        decompositions, classes = self._decompositions, unicode.combining_classes()
        listed = np.array([*decompositions, *classes], np.int32)
        edges = [listed, listed + 1, _SYLLABLES.bounds, self._combining_backward.bounds]
        starts = sorted_distinct(np.concatenate([[0], *edges]))

        def places(codes: dict[int, int] | dict[int, str]) -> NDArray[np.intp]:
            return starts.searchsorted(list(codes))

        first_parts = starts.copy()
        first_parts[places(decompositions)] = [ord(parts[0]) for parts in decompositions.values()]
        values = np.zeros(len(starts), np.uint32)
        values[places(classes)] = list(classes.values())
        values[places(decompositions)] |= _DECOMPOSITION * np.arange(
            1, len(decompositions) + 1, dtype=np.uint32
        )
        values[self._changing().contains(starts)] |= MAY_CHANGE
        values[self._combining_backward.contains(starts)] |= COMBINES_BACKWARD
        values[~self._attached.contains(first_parts)] |= OPENS_SEGMENT
        return Partition(starts, values)

    def _changing(self) -> CharSet:
        """The characters that fail the form's quick check."""
        decomposed = CharSet.of(self._decompositions)
        if not self.compose:
            return decomposed | _SYLLABLES
        canonical = unicode.decompositions(False)
        composites = self._compositions.values()
        restored = CharSet.of(c for c in composites if self._decompositions[c] == canonical[c])
        return (decomposed - restored) | self._combining_backward

    @property
    def _decompositions(self) -> dict[int, str]:
        return unicode.decompositions(self.compatibility)

    @property
    def _compositions(self) -> dict[tuple[int, int], int]:
        return unicode.compositions() if self.compose else {}

    @cached_property
    def _combining_backward(self) -> CharSet:
        seconds = CharSet.of(second for _, second in self._compositions)
        return seconds | _FOLLOWING_JAMO if self.compose else CharSet()

    @cached_property
    def _attached(self) -> CharSet:
        """The characters that can change places with the one before, or combine with it."""
        return CharSet.of(unicode.combining_classes()) | self._combining_backward
