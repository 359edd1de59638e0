"""The lookup structures that steps and models share, as native/base/lookups.h takes them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom import _core
from tokenloom._compiler.regex import Dfa
from tokenloom._compiler.tables import Tree, flatten
from tokenloom._compiler.unicode import CODE_POINTS, CharSet, Partition
from tokenloom._spec.pieces import Strings


def partition_map(partition: Partition) -> Tree:
    """A CodePointMap. Blocks that hold a single value are stored once for each value."""
    block_starts = np.arange(0, CODE_POINTS, _core.BLOCK_SIZE)
    mixed = np.zeros(len(block_starts), bool)
    mixed[partition.starts[partition.starts % _core.BLOCK_SIZE != 0] // _core.BLOCK_SIZE] = True
    mixed[0] = True
    plain_values = partition.lookup(block_starts[~mixed])
    distinct = np.array(sorted(set(plain_values.tolist())), partition.values.dtype)

    blocks = np.empty(len(block_starts), np.uint16)
    blocks[mixed] = np.arange(mixed.sum())
    blocks[~mixed] = mixed.sum() + distinct.searchsorted(plain_values)
    mixed_values = partition.lookup(
        (block_starts[mixed, None] + np.arange(_core.BLOCK_SIZE)).ravel()
    )
    return {
        "blocks": blocks,
        "values": np.concatenate([mixed_values, distinct.repeat(_core.BLOCK_SIZE)]),
    }


def sparse_map(code_points: ArrayLike, values: NDArray[Any]) -> Tree:
    """A CodePointMap that is zero elsewhere. Of a repeated code point, the last value counts."""
    block, place = np.divmod(np.asarray(code_points, np.int64), _core.BLOCK_SIZE)
    used = np.zeros(CODE_POINTS // _core.BLOCK_SIZE, bool)
    used[block] = used[0] = True
    blocks = np.where(used, used.cumsum() - 1, used.sum())
    stored = np.zeros((used.sum() + 1, _core.BLOCK_SIZE), values.dtype)
    stored[blocks[block], place] = values
    return {"blocks": blocks.astype(np.uint16), "values": stored}


def as_partition(chars: CharSet) -> Partition:
    """Class 1 inside the set, and 0 outside."""
    starts = np.concatenate([[0], chars.bounds[(chars.bounds > 0) & (chars.bounds < CODE_POINTS)]])
    return Partition(starts.astype(np.int32), chars.contains(starts).astype(np.uint8))


def set_map(chars: CharSet) -> Tree:
    return partition_map(as_partition(chars))


def dfa_tables(dfa: Dfa) -> Tree:
    """A state is stored as the offset of its row, which saves the core a multiplication."""
    width = len(dfa.starts)
    entries = dfa.transitions.astype(np.uint32)
    return {
        "classes": partition_map(dfa.classes),
        "transitions": ((entries >> 1) * width) << 1 | entries & 1,
        "starts": dfa.starts.astype(np.uint32) * width,
    }


def trie(keys: Strings, values: ArrayLike) -> NDArray[np.uint32]:
    arguments = {"keys": keys.tables(), "values": np.asarray(values, np.uint32)}
    return _core.build_trie(flatten(arguments))


def code_points(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)
