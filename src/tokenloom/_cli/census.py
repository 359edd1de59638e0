"""What `tokenloom stats` remembers of a corpus."""

from collections import Counter

import numpy as np

from tokenloom.training._lengths import Counts

SAMPLE_ROWS = 200_000


class Census:
    """Exact counts, and a fair sample of the lengths. Neither grows with the number of rows."""

    def __init__(self) -> None:
        self.rows_by_length: Counter[int] = Counter()
        self.text_tokens = self.unknown_tokens = 0
        self.sample: Counts = np.empty(0, np.int64)
        self._draws = np.empty(0)  # The sample is the rows with the smallest random draws.
        self._random = np.random.default_rng(0)

    def add(self, lengths: Counts) -> None:
        distinct, counts = np.unique(lengths, return_counts=True)
        self.rows_by_length.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        self.sample = np.append(self.sample, lengths)
        self._draws = np.append(self._draws, self._random.random(len(lengths)))
        if len(self.sample) > SAMPLE_ROWS:
            kept = np.argpartition(self._draws, SAMPLE_ROWS)[:SAMPLE_ROWS]
            self.sample, self._draws = self.sample[kept], self._draws[kept]

    def distribution(self) -> tuple[Counts, Counts]:
        """The distinct lengths in order, and the rows of each."""
        lengths, counts = np.array(sorted(self.rows_by_length.items()), np.int64).T
        return lengths, counts
