"""The finished automaton, and the steps from a syntax tree to it."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.regex.alphabet import build_alphabet
from tokenloom._compiler.regex.limits import MAX_CLASSES, too_large
from tokenloom._compiler.regex.minimize import minimize
from tokenloom._compiler.regex.nfa import Nfa
from tokenloom._compiler.regex.nodes import Node
from tokenloom._compiler.regex.subsets import Automaton, determinize
from tokenloom._compiler.unicode import Partition


@dataclass(frozen=True, eq=False)
class Dfa:
    """An anchored matcher with the fewest states and classes. Its arrays are read-only.

    `classes` gives each code point a class below n, and n stands for the edge of the text.
    `starts[class of the previous character]` is the first state. An entry of
    `transitions[state, class]` is `next_state << 1 | matched`, where `matched` says that a match
    ends just before the character being read; this delay is what allows a character of lookahead.
    The last match seen before state 0 is the one a backtracking engine would find.

    State 0 is the only state that cannot reach a match. The end of the text always leads to it.
    """

    classes: Partition
    transitions: NDArray[np.uint16]
    starts: NDArray[np.uint16]


@functools.lru_cache(maxsize=64)
def build_dfa(node: Node) -> Dfa:
    """Raises UnsupportedError for a pattern past one of the limits in limits.py."""
    nfa = Nfa(node)
    alphabet = build_alphabet(dict.fromkeys(leaf.chars for leaf in nfa.leaves))
    return _merge_classes(minimize(determinize(nfa, alphabet)), alphabet.classes)


def _merge_classes(automaton: Automaton, classes: Partition) -> Dfa:
    *columns, edge_column = zip(automaton.starts, *automaton.rows, strict=True)
    numbers: dict[tuple[int, ...], int] = {}
    renumbered = [numbers.setdefault(column, len(numbers)) for column in columns]
    if len(numbers) > MAX_CLASSES:
        raise too_large(MAX_CLASSES, "classes of character")
    table = np.array([*numbers, edge_column], dtype=np.uint16).T.copy()
    table.flags.writeable = False
    values = np.array(renumbered, dtype=np.uint8)[classes.values]
    return Dfa(Partition.merged(classes.starts, values), transitions=table[1:], starts=table[0])
