"""Runs the analysis over a whole pipeline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenloom._compiler.cuts import masks
from tokenloom._compiler.cuts.junctions import (
    LETTER,
    NON_ASCII,
    SPACE,
    VISIBLE_ASCII,
    Flags,
    Junctions,
)
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._records import Record


class Cuts(Record):
    tables: Tree
    unsafe_ends: dict[Step, CharSet]
    positional: bool  # Whether a fragment's tokens can depend on what comes before it.


def derive_cuts(steps: Sequence[Step], model: Step) -> Cuts:
    """Cut between words where the steps end them at spaces, and otherwise inside words."""
    junctions = Junctions(positional=any(step.positional for step in steps))
    unsafe_ends = _examine(steps, junctions)
    if not (junctions.open & junctions.inside_word)[LETTER, SPACE]:
        cuts = _finish(
            junctions.closed, unsafe_ends, junctions.positional, steps, inside_words=False
        )
        followers = VISIBLE_ASCII if junctions.closed[SPACE, SPACE] else junctions.cut_indents
        if followers:
            indents = followers.contains(np.arange(256)).astype(np.uint8)
            return replace(cuts, tables={**cuts.tables, "after_indent": indents})
        return cuts
    junctions = Junctions(positional=True, inside_words=True)
    unsafe_ends = _examine([*steps, model], junctions)
    return _finish(
        junctions.open & junctions.inside_word, unsafe_ends, True, steps, inside_words=True
    )


def _examine(steps: Sequence[Step], junctions: Junctions) -> dict[Step, CharSet]:
    unsafe_ends = {}
    for step in steps:
        if junctions.open.any():
            step.examine(junctions)
            junctions.after_indent = step.leaves_after_space(junctions.after_indent)
            if (chars := junctions.end_step()) is not None:
                unsafe_ends[step] = chars
    return unsafe_ends


def _ends_words_at_spaces(step: Step) -> bool:
    """If none does, words are whole phrases, and come again no more often than fragments do."""
    alone = Junctions(positional=False)
    _examine([step], alone)
    return bool(alone.closed[LETTER, SPACE])


def _finish(
    safe: Flags,
    unsafe_ends: dict[Step, CharSet],
    positional: bool,
    steps: Sequence[Step],
    *,
    inside_words: bool,
) -> Cuts:
    left, right = masks.pack(safe)
    certain_left = np.where(np.arange(256) < NON_ASCII, left, 0) if unsafe_ends else left
    tables = {
        "left": left,
        "right": right,
        "certain_left": certain_left,
        "inside_words": inside_words,
        "by_word": not (left[LETTER] & right[SPACE]) and any(map(_ends_words_at_spaces, steps)),
    }
    return Cuts(tables, unsafe_ends, positional)
