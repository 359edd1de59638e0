"""CharSet and Partition against Python's sets."""

import random

import numpy as np
import pytest

from tokenloom._compiler.unicode import CODE_POINTS, EVERYTHING, CharSet, Partition, storage

POINTS = [*range(12), *range(CODE_POINTS - 4, CODE_POINTS)]


def test_operations():
    rng = random.Random(0)
    for _ in range(300):
        left, right = (set(rng.sample(POINTS, rng.randint(0, 12))) for _ in range(2))
        a, b = CharSet.of(left), CharSet.of(right)
        assert a.code_points().tolist() == sorted(left)
        assert (a | b, a & b, a - b) == tuple(
            map(CharSet.of, (left | right, left & right, left - right))
        )
        assert (~a).contains(np.array(POINTS)).tolist() == [point not in left for point in POINTS]
        assert [point in a for point in POINTS] == [point in left for point in POINTS]
        assert bool(a) == bool(left)
        assert storage.parse_set(storage.format_set(a)) == a


def test_equal_sets_are_one_key_however_they_were_made():
    made = [
        CharSet.of("dcbaa"),
        CharSet.ranges((100, 100), (97, 99), (98, 98)),
        ~~CharSet.of("abcd"),
    ]
    assert len(set(made)) == 1
    assert ~EVERYTHING == CharSet.of("") == CharSet.ranges() == CharSet()


@pytest.mark.parametrize("span", [(-1, 3), (5, 4), (0, CODE_POINTS)])
def test_impossible_ranges(span):
    with pytest.raises(ValueError, match="0x10FFFF"):
        CharSet.ranges(span)


def test_partition():
    partition = Partition.merged(np.array([0, 3, 5, 9]), np.array([1, 0, 0, 2], dtype=np.uint8))
    assert partition.starts.tolist() == [0, 3, 9]
    assert partition.lookup(np.array([0, 2, 3, 8, 9, 0x10FFFF])).tolist() == [1, 1, 0, 0, 2, 2]
    assert np.array_equal(partition.dense(), partition.lookup(np.arange(CODE_POINTS)))
    assert partition.where([1, 2]) == ~CharSet.ranges((3, 8))
    assert not partition.where([])
