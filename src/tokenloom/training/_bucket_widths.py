"""Chooses where length buckets end, by dynamic programming over the distinct widths."""

import numpy as np

from tokenloom.training._lengths import Counts

_MOST_CANDIDATE_WIDTHS = 512  # The search takes the square of this in memory.


def best_widths(widths: Counts, buckets: int) -> list[int]:
    """The bucket widths that need the fewest cells if every row is padded to its bucket's."""
    candidates, counts = np.unique(widths, return_counts=True)
    rows_within = np.cumsum(counts)
    if len(candidates) > (most := max(_MOST_CANDIDATE_WIDTHS, buckets)):
        kept = np.linspace(0, len(candidates) - 1, most).round().astype(np.int64)
        candidates, rows_within = candidates[kept], rows_within[kept]
    if len(candidates) <= buckets:
        return [int(width) for width in candidates]

    # bucket_cells[i, j] is for a bucket of width j that follows one of width i.
    bucket_cells = (rows_within - rows_within[:, None]) * candidates.astype(np.float64)
    bucket_cells[np.tril_indices(len(candidates))] = np.inf
    least_cells, predecessors = rows_within * candidates.astype(np.float64), []
    for _ in range(buckets - 1):
        totals = least_cells[:, None] + bucket_cells
        predecessors.append(totals.argmin(0))
        least_cells = totals.min(0)
    chosen = [len(candidates) - 1]
    for previous in reversed(predecessors):
        chosen.append(previous[chosen[-1]])
    return [int(candidates[index]) for index in reversed(chosen)]
