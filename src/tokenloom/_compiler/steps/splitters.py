"""Steps that split pieces of text into smaller ones."""

import numpy as np

from tokenloom._compiler import unicode
from tokenloom._compiler.cuts import patterns
from tokenloom._compiler.cuts.junctions import Flags, Junctions
from tokenloom._compiler.lookups import dfa_tables, partition_map, set_map
from tokenloom._compiler.regex import Dfa, DigitGroups
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._spec.pre_tokenizers import Behavior

_GAP = 0  # A part is a gap, or else a match (1).

# Whether two neighbouring parts go in one piece, by whether each is a delimiter.
_JOINS: dict[Behavior, list[list[bool]]] = {
    "Removed": [[False, False], [False, False]],
    "Isolated": [[False, False], [False, False]],
    "MergedWithPrevious": [[False, True], [False, False]],
    "MergedWithNext": [[False, False], [True, False]],
    "Contiguous": [[True, False], [False, True]],
}


class Split(Step):
    pattern: Dfa
    behavior: Behavior
    invert: bool = False  # The gaps are the delimiters, rather than the matches.
    # This depends on the match alone, so it is the same in a fragment as in the whole text.
    groups: DigitGroups | None = None

    def tables(self) -> Tree:
        groups = self.groups
        return {
            "kind": "split",
            "pattern": dfa_tables(self.pattern),
            "keeps": self._keeps,
            "joins": self._joins,
            "groups": groups and {"digits": set_map(groups.digits), "size": groups.size},
        }

    def examine(self, junctions: Junctions) -> None:
        may_be = np.stack(  # By class, then by part.
            [~patterns.always_matched(self.pattern), patterns.maybe_matched(self.pattern)], axis=1
        )
        stays_whole = self._joins.copy()
        stays_whole[_GAP, _GAP] = self._keeps[_GAP]  # There, the two sides are one gap.
        closes = ~(may_be @ stays_whole @ may_be.T)
        if junctions.after_indent:
            passes = patterns.passes_before(self.pattern, self._visible_classes())
            junctions.close_indents(self.pattern.classes, passes & closes)
        junctions.apply(
            self.pattern.classes,
            patterns.passes(self.pattern),
            closes=closes,
            inside_word=~(may_be @ ~stays_whole @ may_be.T),
        )

    def leaves_after_space(self, chars: CharSet) -> CharSet:
        """Those that no match can hold, if the same goes for a space: then both lie in one gap."""
        matched = self.pattern.classes.where(np.flatnonzero(patterns.maybe_matched(self.pattern)))
        is_sure = self._keeps[_GAP] and patterns.passes(self.pattern).any()
        return chars - matched if is_sure and not matched & CharSet.of(" ") else CharSet()

    def _visible_classes(self) -> Flags:
        classes, visible = self.pattern.classes, ~unicode.char_set("whitespace")
        count = len(self.pattern.starts) - 1
        return np.array([bool(classes.where(np.array([each])) & visible) for each in range(count)])

    @property
    def _keeps(self) -> Flags:
        keeps = np.array([True, self.behavior != "Removed"])
        return keeps[::-1] if self.invert else keeps

    @property
    def _joins(self) -> Flags:
        joins = np.array(_JOINS[self.behavior])
        return joins[::-1, ::-1] if self.invert else joins


class FixedLength(Step):
    length: int

    def tables(self) -> Tree:
        return {"kind": "fixed_length", "length": min(self.length, 2**62)}


class Scripts(Step):
    def tables(self) -> Tree:
        return {"kind": "scripts", "scripts": partition_map(unicode.scripts())}
