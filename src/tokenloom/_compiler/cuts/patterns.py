"""What a pattern's automaton proves about a junction, by the classes on its two sides."""

import numpy as np

from tokenloom._compiler.cuts.junctions import Flags, all_along
from tokenloom._compiler.regex import Dfa


def passes(dfa: Dfa) -> Flags:
    """Where the matches in the two sides apart are those in the whole.

    That holds if, in every state that the left character can lead to, the right one acts as the
    end of the text would, and a search starts after the left one as at the start of the text.
    """
    table = dfa.transitions
    return _passes_unless(dfa, table[:, :-1] != table[:, -1:])


def passes_before(dfa: Dfa, followers: Flags) -> Flags:
    """The same, given that the right character is followed by one of these classes."""
    table = dfa.transitions
    stops = all_along(table[:, :-1][:, followers] == 0, 1)
    matches_alike = table[:, :-1] & 1 == table[:, -1:] & 1
    return _passes_unless(dfa, ~(matches_alike & stops[table[:, :-1] >> 1]))


def _passes_unless(dfa: Dfa, unlike_edge: Flags) -> Flags:
    """`unlike_edge` is by state and by the class on the right."""
    table, edge = dfa.transitions, len(dfa.starts) - 1
    if (table[dfa.starts] & 1).any():  # It can match nothing at all, and so at any edge.
        return np.zeros((edge, edge), bool)
    leads_to = np.zeros((edge, len(table)), np.float32)
    leads_to[np.arange(edge), table[:, :edge] >> 1] = 1
    result: Flags = (leads_to @ unlike_edge == 0) & (dfa.starts[:edge, None] == dfa.starts[edge])
    return result


def always_matched(dfa: Dfa) -> Flags:
    """The classes that are a match by themselves, so that no search can leave them out."""
    ends_match = all_along(dfa.transitions & 1, 1)
    return all_along(ends_match[dfa.transitions[dfa.starts, :-1] >> 1], 0)


def maybe_matched(dfa: Dfa) -> Flags:
    """The classes that can be part of a match."""
    return ~all_along(dfa.transitions[:, :-1] >> 1 == 0, 0)
