"""Steps that replace, strip or add text."""

from tokenloom._compiler import unicode
from tokenloom._compiler.cuts import patterns
from tokenloom._compiler.cuts.junctions import SPACE, UNKNOWN, Junctions
from tokenloom._compiler.lookups import dfa_tables, set_map
from tokenloom._compiler.regex import Dfa
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._spec.pre_tokenizers import PrependScheme


class Replace(Step):
    pattern: Dfa
    content: str

    def tables(self) -> Tree:
        return {"kind": "replace", "pattern": dfa_tables(self.pattern), "content": self.content}

    def examine(self, junctions: Junctions) -> None:
        junctions.apply(self.pattern.classes, patterns.passes(self.pattern))
        always, maybe = patterns.always_matched(self.pattern), patterns.maybe_matched(self.pattern)
        for side, end in ((junctions.left, -1), (junctions.right, 0)):
            image = ord(self.content[end]) if self.content else UNKNOWN
            classes = self.pattern.classes.lookup(side.codes)
            side.replace(always[classes], image)
            side.add((maybe & ~always)[classes], image)


class Strip(Step):
    left: bool
    right: bool

    def tables(self) -> Tree:
        stripped = set_map(unicode.char_set("whitespace"))
        return {"kind": "strip", "stripped": stripped, "left": self.left, "right": self.right}

    def examine(self, junctions: Junctions) -> None:
        junctions.refuse(left=unicode.char_set("whitespace"))
        junctions.needs_text_on_left()

    @property
    def positional(self) -> bool:
        return self.left


class Prepend(Step):
    prefix: str

    def tables(self) -> Tree:
        return {"kind": "prepend", "prefix": self.prefix}

    def examine(self, junctions: Junctions) -> None:
        junctions.needs_text_on_left()

    @property
    def positional(self) -> bool:
        return True


class MarkSpaces(Step):
    marker: str
    prefix: PrependScheme

    def tables(self) -> Tree:
        prefix = ("never", "first", "always").index(self.prefix)
        return {"kind": "mark_spaces", "marker": self.marker, "prefix": prefix}

    def examine(self, junctions: Junctions) -> None:
        if self.prefix == "always":
            junctions.refuse(right=~CharSet.of(" " + self.marker))
        for side in (junctions.left, junctions.right):
            side.replace(side.codes == SPACE, ord(self.marker))

    @property
    def positional(self) -> bool:
        return self.prefix == "first"
