"""Ragged tokens on the GPU, and the way into their arrays."""

from typing import NamedTuple

import numpy as np

from tokenloom._runtime.cuda.device import Array, Device
from tokenloom._runtime.cuda.structs import Fields

DROPPED = -1  # Placement::kDropped.


class Stretches(NamedTuple):
    """How tokens move on their way into `Cells`: see Placement in gpu/gather.h."""

    starts: Array
    targets: Array


class Cells(NamedTuple):
    """One entry for each token: TokenArrays in gpu/common.h."""

    ids: Array
    spans: Array | None = None
    word_ids: Array | None = None

    @classmethod
    def empty(cls, device: Device, count: int, *, aligned: bool) -> "Cells":
        empty = device.cupy.empty
        alignment = (empty((count, 2), np.int32), empty(count, np.int32)) if aligned else ()
        return cls(empty(count, np.int32), *alignment)

    def fields(self) -> Fields:
        return {"ids": self.ids, "spans": self.spans, "word_ids": self.word_ids}

    def placement(self, first: int, stretches: Stretches | None) -> Fields:
        """For a launch that places tokens, numbered from `first`, in these arrays."""
        moves = stretches or Stretches(None, None)
        count = len(moves.starts) if stretches else 0
        return {**self.fields(), "first": first, **moves._asdict(), "stretches": count}

    def move(self, device: Device, to: Fields) -> None:
        device.launch("move_tokens", len(self.ids), tokens=self.fields(), to=to)


class Ragged(NamedTuple):
    cells: Cells
    splits: Array
