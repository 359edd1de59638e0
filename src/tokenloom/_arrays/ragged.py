"""Arithmetic on rows of different lengths, laid end to end."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def splits_of(lengths: NDArray[np.integer[Any]] | Iterable[int]) -> NDArray[np.int64]:
    """Where each row starts, and where the last one ends."""
    if not isinstance(lengths, np.ndarray):
        lengths = np.fromiter(lengths, np.int64)
    splits = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=splits[1:])
    return splits


def gather(
    starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of these ranges, one after another, and the splits between them."""
    splits = splits_of(ends - starts)
    return np.arange(splits[-1]) + np.repeat(starts - splits[:-1], ends - starts), splits


def rounded_up(lengths: Any, multiple: int) -> Any:
    return -(-lengths // multiple) * multiple
