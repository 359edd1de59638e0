"""What a pattern's automaton proves about a junction, by the classes on its two sides."""

import numpy as np

from tokenloom._compiler.cuts.junctions import Flags, all_along
from tokenloom._compiler.regex import Dfa


def passes(dfa: Dfa) -> Flags:
    """Where the matches in the two sides apart are those in the whole.

    That holds if, in every state that the left character can lead to, the right one acts as the
    end of the text would, and a search starts after the left one as at the start of the text.
    """
    table, edge = dfa.transitions, len(dfa.starts) - 1
    if (table[dfa.starts] & 1).any():  # It can match nothing at all, and so at any edge.
        return np.zeros((edge, edge), bool)
    leads_to = np.zeros((edge, len(table)), np.float32)
    leads_to[np.arange(edge), table[:, :edge] >> 1] = 1
    unlike_edge = table[:, :edge] != table[:, edge:]
    result: Flags = (leads_to @ unlike_edge == 0) & (dfa.starts[:edge, None] == dfa.starts[edge])
    return result


def always_matched(dfa: Dfa) -> Flags:
    """The classes that are a match by themselves, so that no search can leave them out."""
    ends_match = all_along(dfa.transitions & 1, 1)
    return all_along(ends_match[dfa.transitions[dfa.starts, :-1] >> 1], 0)


def maybe_matched(dfa: Dfa) -> Flags:
    """The classes that can be part of a match."""
    return ~all_along(dfa.transitions[:, :-1] >> 1 == 0, 0)
