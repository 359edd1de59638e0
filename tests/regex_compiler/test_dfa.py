"""The structure that other parts of the compiler read out of a Dfa."""

import random

import numpy as np
import pytest
from regex_compiler import random_patterns
from regex_compiler.runner import find_all
from support.split_patterns import PATTERNS

from tokenloom._compiler import regex
from tokenloom._compiler.unicode import CharSet
from tokenloom._errors import FormatError, UnsupportedError


def compiled(source):
    return regex.build_dfa(regex.parse(source))


def count_distinct_states(transitions):
    """Moore's algorithm: the plain way to minimize."""
    blocks = np.zeros(len(transitions), dtype=int)
    while True:
        rows = np.column_stack([blocks, transitions & 1, blocks[transitions >> 1]])
        refined = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
        if refined.max() == blocks.max():
            return blocks.max() + 1
        blocks = refined


def assert_minimal(dfa):
    states, width = dfa.transitions.shape
    assert dfa.transitions.dtype == dfa.starts.dtype == np.uint16
    assert dfa.classes.values.dtype == np.uint8
    assert not dfa.transitions[0].any()
    assert not (dfa.transitions[:, -1] >> 1).any()
    assert count_distinct_states(dfa.transitions) == states
    assert set(dfa.classes.values.tolist()) == set(range(width - 1))
    assert np.unique(np.vstack([dfa.starts, dfa.transitions])[:, :-1], axis=1).shape[1] == width - 1
    reached = {0, *dfa.starts.tolist()}
    for _ in range(states):
        reached |= set((dfa.transitions[list(reached)] >> 1).ravel().tolist())
    assert len(reached) == states


@pytest.mark.parametrize("name", PATTERNS)
def test_real_patterns_are_minimal_and_have_one_start(name):
    dfa = compiled(PATTERNS[name])
    assert_minimal(dfa)
    assert len(set(dfa.starts.tolist())) == 1


def test_random_patterns_are_minimal():
    checked = 0
    for seed in range(400):
        try:
            dfa = compiled(random_patterns.well_formed(random.Random(seed)))
        except (FormatError, UnsupportedError):
            continue
        assert_minimal(dfa)
        checked += 1
    assert checked > 200


def test_a_pattern_that_cannot_match_has_only_the_dead_state():
    dfa = compiled(r"a+(?=b)c")
    assert dfa.transitions.tolist() == [[0, 0]]
    assert dfa.starts.tolist() == [0, 0]


def test_matches_are_reported_one_character_late():
    dfa = regex.build_dfa(regex.literal("a"))
    first = dfa.transitions[dfa.starts[-1], dfa.classes.lookup(ord("a"))]
    assert first & 1 == 0
    assert dfa.transitions[first >> 1].tolist() == [1, 1, 1]


def test_trees_built_by_hand():
    digits = regex.Repeat(regex.Chars(CharSet.of("12")), 1, None)
    tree = regex.Alternation((regex.Concat((regex.literal(".*"), digits)), digits))
    assert find_all(regex.build_dfa(tree), "a.*12.2") == [(1, 5), (6, 7)]
    assert regex.build_dfa(tree) is regex.build_dfa(regex.Alternation(tree.options))
