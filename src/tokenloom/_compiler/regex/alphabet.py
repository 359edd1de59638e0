"""Groups the code points that a pattern's character sets cannot tell apart."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tokenloom._compiler.regex.limits import MAX_UNMERGED_CLASSES, too_large
from tokenloom._compiler.unicode import CODE_POINTS, CharSet, Partition
from tokenloom._compiler.unicode.sets import sorted_distinct


@dataclass(frozen=True)
class Alphabet:
    """`size` classes, and the classes that make up each set. Class `size` is the text's edge."""

    classes: Partition
    size: int
    members: dict[CharSet, list[int]]


def build_alphabet(sets: Collection[CharSet]) -> Alphabet:
    bounds = [np.array([0, CODE_POINTS]), *(chars.bounds for chars in sets)]
    starts = sorted_distinct(np.concatenate(bounds))[:-1]
    classes = np.zeros(len(starts), dtype=np.intp)
    size = 1
    for chars in sets:  # Each set splits the classes that it holds a part of.
        halves = 2 * classes + chars.contains(starts)
        numbers = np.cumsum(np.bincount(halves) > 0) - 1
        classes, size = numbers[halves], int(numbers[-1]) + 1
        if size > MAX_UNMERGED_CLASSES:
            raise too_large(MAX_UNMERGED_CLASSES, "kinds of character")
    examples = np.zeros(size, dtype=np.int32)
    examples[classes] = starts
    members = {chars: np.flatnonzero(chars.contains(examples)).tolist() for chars in sets}
    return Alphabet(Partition(starts, classes), size, members)
