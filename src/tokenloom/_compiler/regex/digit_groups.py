"""Recognizes the patterns that group digits from the right, as in 1, 234 and 567.

Their lookahead counts to the end of the run, which no DFA can do, and which costs a backtracking
engine quadratic time. Each is rewritten as patterns that read a run a fixed number of times.
"""

import re
from typing import NamedTuple

import numpy as np

from tokenloom._compiler.regex.dfa import build_dfa
from tokenloom._compiler.regex.limits import MAX_PATTERN_CHARS
from tokenloom._compiler.regex.nodes import Chars, Node, either
from tokenloom._compiler.regex.parser import parse
from tokenloom._compiler.unicode import CharSet
from tokenloom._errors import FormatError, UnsupportedError

_DIGIT = r"(?P<digit>\\d|\\p\{Nd?\}|\[0-9\])"
_NO_DIGIT = r"\(\?!(?P=digit)\)"
# As in \d{1,3}(?=(?:\d{3})*\b), alone or as one of the pattern's alternatives.
_GROUP = re.compile(
    rf"(?s)(?:(?P<before>.*)\|)?{_DIGIT}\{{1,(?P<size>[1-9])\}}"
    rf"\(\?=\((?:\?:)?(?P=digit)\{{(?P=size)\}}\)\*(?P<end>\\b|{_NO_DIGIT})\)(?:\|(?P<after>.*))?"
)
# As in (?=(\d{3})+(?!\d)), which is the whole pattern.
_BEFORE_GROUP = re.compile(rf"\(\?=\((?:\?:)?{_DIGIT}\{{(?P<size>[1-9])\}}\)\+{_NO_DIGIT}\)")
_OPTION_SWITCH = re.compile(r"\(\?[-imx]+\)")  # It would hold for the alternatives after it too.


class DigitGroups(NamedTuple):
    """Each match that starts with a digit is a run of them, which is divided from the right."""

    digits: CharSet
    size: int


def parse_grouping(source: str) -> tuple[Node, DigitGroups] | None:
    """The pattern with the alternative for one group replaced by one for the whole run."""
    found = len(source) <= MAX_PATTERN_CHARS and _GROUP.fullmatch(source)
    if not found or _OPTION_SWITCH.search(source):
        return None
    digit = parse(found["digit"])
    assert isinstance(digit, Chars)
    try:  # These fail if the bars are in a group or a class, or escaped.
        before, after = ([] if found[k] is None else [parse(found[k])] for k in ("before", "after"))
    except (FormatError, UnsupportedError):
        return None
    # A run is always followed by something that is not a digit, but not always by a boundary.
    rivals = before + after if found["end"] == r"\b" else before
    if any(_may_match_at(rival, digit.chars) for rival in rivals):
        return None
    run = parse(f"{found['digit']}+{found['end']}")
    return either(*before, run, *after), DigitGroups(digit.chars, int(found["size"]))


def parse_group_starts(source: str) -> tuple[Node, Node] | None:
    """For the pattern that matches nothing before each group: all groups of a run, and one."""
    found = _BEFORE_GROUP.fullmatch(source)
    if not found:
        return None
    group = f"{found['digit']}{{{found['size']}}}"
    return parse(f"(?:{group})+(?!{found['digit']})"), parse(group)


def _may_match_at(pattern: Node, chars: CharSet) -> bool:
    dfa = build_dfa(pattern)
    first_classes = np.flatnonzero(dfa.transitions[dfa.starts, :-1].any(axis=0))
    return bool(dfa.classes.where(first_classes) & chars)
