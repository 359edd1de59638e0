"""Pads values of any type that belong to the tokens of rows which need no other work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import rounded_up
from tokenloom._lazy import cached_property


class Grid:
    """The cells of a padded batch whose rows have these lengths."""

    def __init__(
        self,
        lengths: NDArray[Any],
        least_width: int = 0,
        round_to: int = 1,
        *,
        pad_left: bool = False,
    ) -> None:
        self.width: int = rounded_up(int(lengths.max(initial=least_width)), round_to)
        self._lengths = lengths
        self._pad_left = pad_left

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """True in the cells that hold a token."""
        columns = np.arange(self.width)
        return (columns[::-1] if self._pad_left else columns) < self._lengths[:, None]

    def pad(self, values: NDArray[Any], padding: float) -> NDArray[Any]:
        """`values` has one entry for each token, with the rows end to end."""
        padded = np.full(self.filled.shape + values.shape[1:], padding, values.dtype)
        padded[self.filled] = values
        return padded
