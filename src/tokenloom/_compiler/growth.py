"""Bounds how much longer a tokenizer's steps can make a text, since a chain of them multiplies."""

from collections.abc import Callable, Iterable

import numpy as np

from tokenloom._compiler.cuts import patterns
from tokenloom._compiler.regex import Dfa
from tokenloom._compiler.steps.char_maps import CharMap, SpellBytes
from tokenloom._compiler.steps.precompiled import Precompiled
from tokenloom._compiler.steps.rewriters import MarkSpaces, Prepend, Replace
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.steps.unicode_form import UnicodeForm
from tokenloom._errors import UnsupportedError
from tokenloom._spec import decoders

MOST_GROWTH = 100_000

_LONGEST_DECOMPOSITIONS = {False: 4, True: 18}  # By whether it is a compatibility form.


class _Growth:
    """The most characters that one character of the input can have become.

    The characters that a replacement writes are tracked separately. So replacements that cannot
    match each other's output count as the largest of them, not as their product.
    """

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._of_any = 1.0
        self._of_written: dict[str, float] = {}

    def scale(self, factor: float) -> None:
        """A step that may turn any character into `factor` of any others."""
        self._of_any = self._checked(factor * max([self._of_any, *self._of_written.values()]))
        self._of_written.clear()

    def replace(self, may_match: Callable[[str], bool], shortest: int, content: str) -> None:
        if shortest == 0:
            return self.scale(1 + 2 * len(content))  # It may be put on both sides.
        matched = (growth for char, growth in self._of_written.items() if may_match(char))
        growth = self._checked(max([self._of_any, *matched]) * len(content) / shortest)
        for char in set(content):
            self._of_written[char] = max(growth, self._of_written.get(char, 0))

    def _checked(self, growth: float) -> float:
        if growth > MOST_GROWTH:
            raise UnsupportedError(
                f"{self._subject} could make a text more than {MOST_GROWTH:,} times as long, "
                "which is the limit; remove steps that add or lengthen text"
            )
        return growth


def check_step_growth(steps: Iterable[Step]) -> None:
    growth = _Growth("the normalizer and the pre-tokenizer")
    for step in steps:
        match step:
            case Replace(pattern, content):
                growth.replace(_may_match(pattern), _shortest_match(pattern), content)
            case CharMap(_, replaced, spaced_out):
                growth.scale(max([3 if spaced_out else 1, *map(len, replaced.values())]))
            case MarkSpaces(_, prefix):
                growth.scale(1 if prefix == "never" else 2)
            case Precompiled():
                growth.scale(max(1, step.longest_replacement))
            case Prepend(text):
                growth.scale(1 + len(text))
            case SpellBytes():
                growth.scale(4)
            case UnicodeForm(compatibility):
                growth.scale(_LONGEST_DECOMPOSITIONS[compatibility])


def check_decoder_growth(steps: Iterable[decoders.Decoder]) -> None:
    growth = _Growth("the decoder")
    for step in steps:
        match step:
            case decoders.Replace(str(pattern), content):
                growth.replace(pattern.__contains__, len(pattern), content)
            case decoders.Replace(_, content):
                growth.scale(1 + 2 * len(content))
            case decoders.BPEDecoder() | decoders.CTC() | decoders.WordPiece():
                growth.scale(3)  # At worst, a space on both sides of each character.
            case _:
                growth.scale(1)


def _may_match(pattern: Dfa) -> Callable[[str], bool]:
    by_class = patterns.maybe_matched(pattern)
    return lambda char: bool(by_class[pattern.classes.lookup(ord(char))])


def _shortest_match(pattern: Dfa) -> int:
    """In characters, by a breadth-first search."""
    reached = np.zeros(len(pattern.transitions), bool)
    states, length = pattern.starts, 0
    while states.size and not (pattern.transitions[states] & 1).any():
        reached[states] = True
        is_next = np.zeros_like(reached)
        is_next[pattern.transitions[states] >> 1] = True
        states, length = np.flatnonzero(is_next & ~reached).astype(np.uint16), length + 1
    return length
