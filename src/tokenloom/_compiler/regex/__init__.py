"""Compiles Oniguruma patterns to minimal DFAs that keep the priorities of backtracking.

source → parser → nodes → nfa → subsets → minimize → Dfa
"""

from tokenloom._compiler.regex.dfa import Dfa, build_dfa
from tokenloom._compiler.regex.digit_groups import DigitGroups, parse_group_starts, parse_grouping
from tokenloom._compiler.regex.graphemes import grapheme_pattern
from tokenloom._compiler.regex.nodes import (
    Ahead,
    Alternation,
    Behind,
    Chars,
    Concat,
    Node,
    Repeat,
    literal,
)
from tokenloom._compiler.regex.parser import parse

__all__ = [
    "Ahead",
    "Alternation",
    "Behind",
    "Chars",
    "Concat",
    "Dfa",
    "DigitGroups",
    "Node",
    "Repeat",
    "build_dfa",
    "grapheme_pattern",
    "literal",
    "parse",
    "parse_group_starts",
    "parse_grouping",
]
