"""Batch samplers that put rows of similar length together.

Both lay the rows out by group, shortest first, and divide that order into batches once. An epoch
reshuffles only the rows within each group and the order of the steps, so their number is fixed.
"""

import heapq
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tokenloom._arrays.ragged import rounded_up, splits_of
from tokenloom._errors import InputError, Option
from tokenloom._old_paths import set_state
from tokenloom._options import checked_seed, count, suggesting_options
from tokenloom.training._bucket_widths import best_widths
from tokenloom.training._lengths import Counts, lengths_of


class _Sampler:
    _groups: Counts  # Each row's group. Shuffling exchanges only rows of one group.
    _batch_splits: Counts  # Where each batch starts among the ordered rows, and the last ends.
    __setstate__ = set_state

    def __init__(
        self,
        lengths: Any,
        round_to: int | None,
        shuffle: bool,
        seed: int,
        rank: int,
        world_size: int,
        drop_last: bool,
    ) -> None:
        self._lengths = lengths_of(lengths)
        self._round_to = 1 if round_to is None else count("round_to", round_to)
        self._widths: Counts = rounded_up(self._lengths, self._round_to)
        self._shuffle, self._drop_last = shuffle, drop_last
        self._seed, self._epoch = checked_seed(seed), 0
        self._world_size = count("world_size", world_size)
        self._rank = count("rank", rank, least=0)
        if self._rank >= self._world_size:
            raise ValueError(f"rank must be below world_size={world_size}, not {rank}")

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass. Every rank must give the same `epoch`."""
        self._epoch = count("epoch", epoch, least=0)

    @property
    def sampler(self) -> Self:
        """Itself. accelerate passes a loader's epoch on to `batch_sampler.sampler`."""
        return self

    @property
    def padding_waste(self) -> float:
        """The share of this epoch's cells that are padding, over all ranks."""
        order, steps = self._plan()
        if not steps.size:
            return 0.0
        starts, batches = self._batch_splits[:-1], steps.ravel()
        cells = np.maximum.reduceat(self._widths[order], starts) * np.diff(self._batch_splits)
        tokens = np.add.reduceat(self._lengths[order], starts)
        total = int(cells[batches].sum())
        return 1 - int(tokens[batches].sum()) / total if total else 0.0

    def __len__(self) -> int:
        return (len(self._batch_splits) - 1) // self._world_size

    def __iter__(self) -> Iterator[list[int]]:
        order, steps = self._plan()
        splits = self._batch_splits
        return (order[splits[batch] : splits[batch + 1]].tolist() for batch in steps[:, self._rank])

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self._lengths)} rows, {len(self)} steps, "
            f"{self.padding_waste:.1%} padding>"
        )

    def _set_batches(self, groups: Counts, splits: list[int]) -> None:
        self._groups = groups
        batches, ranks = len(splits) - 1, self._world_size
        if 0 < len(groups) < ranks:
            raise ValueError(f"{len(groups)} rows are too few for {ranks} ranks; use fewer ranks")
        if self._drop_last and 0 < batches < ranks:
            raise ValueError(
                f"{batches} batches give {ranks} ranks no step; pass drop_last=False to halve them"
            )
        missing = 0 if self._drop_last else -batches % ranks
        if batches + missing > len(groups):
            raise ValueError(
                f"{len(groups)} rows in {batches} batches cannot give {ranks} ranks equal numbers "
                "of steps; allow larger batches, or pass drop_last=True"
            )
        self._batch_splits = np.array(_halve_largest(splits, missing), np.int64)

    def _plan(self) -> tuple[Counts, Counts]:
        """The ordered rows, and the batch for each step and rank.

        The batches of one step are neighbours in width, so no rank waits long for another.
        """
        batches, kept = np.arange(len(self._batch_splits) - 1), len(self) * self._world_size
        if not self._shuffle:
            steps = batches[:kept].reshape(-1, self._world_size)
            return np.argsort(self._groups, kind="stable"), steps[::-1]
        random = np.random.default_rng([self._seed, self._epoch])
        rows = random.permutation(len(self._groups))
        steps = np.sort(random.permutation(batches)[:kept]).reshape(-1, self._world_size)
        order = rows[np.argsort(self._groups[rows], kind="stable")]
        return order, random.permutation(random.permuted(steps, axis=1))


class BucketSampler(_Sampler):
    """Batches of up to `batch_size` rows from one length bucket, for `DataLoader(batch_sampler=)`.

    - `lengths`: plain lengths, `Tokens`, shards or any dataset of rows, with their template tokens.
    - `buckets`: the most to use. Their widths are the multiples of `round_to` that waste least.
    - `round_to`: the same as the collator's.
    - `shuffle`: if off, the widest batch comes first.
    - `seed`: with the epoch, it decides the order.
    - `rank`, `world_size`: this process's share. Batches are halved so all ranks get as many steps.
    - `drop_last`: leave out up to `world_size - 1` batches an epoch instead of halving any.

    >>> from tokenloom.training import BucketSampler
    >>> sampler = BucketSampler([3, 40, 4, 38], batch_size=2, buckets=2)
    >>> sampler.set_epoch(1)
    >>> sorted(map(sorted, sampler)), sampler.bucket_widths
    ([[0, 2], [1, 3]], [4, 40])
    """

    @suggesting_options
    def __init__(
        self,
        lengths: Any,
        *,
        batch_size: int,
        buckets: int = 10,
        round_to: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        super().__init__(lengths, round_to, shuffle, seed, rank, world_size, drop_last)
        batch_size = count("batch_size", batch_size)
        self._bucket_widths = best_widths(self._widths, count("buckets", buckets))
        groups = np.searchsorted(self._bucket_widths, self._widths)
        bounds = pairwise(splits_of(np.bincount(groups)).tolist())
        starts = [start for first, end in bounds for start in range(first, end, batch_size)]
        self._set_batches(groups, [*starts, len(groups)])

    @property
    def bucket_widths(self) -> list[int]:
        """The widest that a batch from each bucket can be."""
        return list(self._bucket_widths)


class TokenBudgetSampler(_Sampler):
    """Batches whose rows × width, after rounding, is at most `max_tokens`.

    - `max_rows`: also limits the rows of a batch.
    - `lengths`, `round_to`, `shuffle`, `seed`, `rank`, `world_size`, `drop_last`: as in
      `BucketSampler`.

    >>> from tokenloom.training import TokenBudgetSampler
    >>> sampler = TokenBudgetSampler([3, 40, 4, 5], max_tokens=40)
    >>> sampler.set_epoch(1)
    >>> sorted(map(sorted, sampler))
    [[0, 2, 3], [1]]
    """

    @suggesting_options
    def __init__(
        self,
        lengths: Any,
        *,
        max_tokens: int,
        max_rows: int | None = None,
        round_to: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        super().__init__(lengths, round_to, shuffle, seed, rank, world_size, drop_last)
        max_tokens = count("max_tokens", max_tokens)
        max_rows = max_tokens if max_rows is None else count("max_rows", max_rows)
        if self._widths.max(initial=0) > max_tokens:
            row = self._lengths.argmax()
            raise InputError(
                f"its {self._lengths[row]} tokens need a width of {self._widths[row]}, past ",
                Option("max_tokens", max_tokens),
                "; raise max_tokens, or tokenize with a max_length",
                row=row,
            )
        ordered = np.sort(self._widths)
        splits = [len(ordered)]
        while end := splits[-1]:  # Widest first, since a batch's widest row limits its size.
            rows = min(max_tokens // max(int(ordered[end - 1]), 1), max_rows)
            splits.append(max(end - rows, 0))
        self._set_batches(self._widths, splits[::-1])


def _halve_largest(splits: list[int], times: int) -> list[int]:
    if not times:
        return splits
    heap = [(start - end, start) for start, end in pairwise(splits)]  # Sizes are negated.
    heapq.heapify(heap)
    for _ in range(times):
        negated, start = heapq.heappop(heap)
        half = -negated // 2
        heapq.heappush(heap, (-half, start))
        heapq.heappush(heap, (negated + half, start + half))
    return sorted([splits[-1], *(start for _, start in heap)])
