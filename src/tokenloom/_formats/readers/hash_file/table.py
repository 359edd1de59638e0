"""The two-level perfect hash table that cuDF's hash file spells out, and its arithmetic."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._spec.hashed import ID_BITS

Numbers: TypeAlias = NDArray[np.uint64]

_PRIME = 281474976710677

# A bin's coefficient is its multiplier, its addend and its size, from these bits up.
_MULTIPLIER_SHIFT, _ADDEND_SHIFT = 16, 9
ADDEND_LIMIT, _SIZE_LIMIT = 128, 256


@dataclass(frozen=True, kw_only=True, eq=False)
class HashTable:
    multiplier: int
    addend: int
    coefficients: Numbers  # For each bin.
    offsets: Numbers  # For each bin, its first slot.
    slots: Numbers  # The key above the id, or 0 if empty.
    role_ids: dict[str, int]  # Of "unk", "cls" and "sep", in that order.

    @property
    def sizes(self) -> Numbers:
        return self.coefficients % np.uint64(_SIZE_LIMIT)

    @property
    def keys(self) -> Numbers:
        return self.slots >> np.uint64(ID_BITS)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self.slots.astype(np.uint16).astype(np.int64)

    def bins_of(self, keys: Numbers) -> Numbers:
        return spread(keys, self.multiplier, self.addend, len(self.coefficients))

    def slots_for(self, keys: Numbers) -> Numbers:
        """What a lookup of each key reads: one slot's content, or 0 from an empty bin."""
        bins = self.bins_of(keys)
        coefficients, sizes = self.coefficients[bins], self.sizes[bins]
        multipliers = coefficients >> np.uint64(_MULTIPLIER_SHIFT)
        addends = (coefficients >> np.uint64(_ADDEND_SHIFT)) % np.uint64(ADDEND_LIMIT)
        places = self.offsets[bins] + spread(keys, multipliers, addends, np.maximum(sizes, 1))
        found = np.zeros_like(keys)
        found[sizes > 0] = self.slots[places[sizes > 0]]
        return found


def coefficients_of(multipliers: Numbers, addends: Numbers, size: int) -> Numbers:
    packed = multipliers << np.uint64(_MULTIPLIER_SHIFT) | addends << np.uint64(_ADDEND_SHIFT)
    return packed | np.uint64(size)


def spread(
    keys: Numbers, multiplier: Numbers | int, addend: Numbers | int, size: Numbers | int
) -> Numbers:
    """The hash of both levels. The product wraps at 64 bits, as it does in cuDF."""
    a, b, n = (np.asarray(each, np.uint64) for each in (multiplier, addend, size))
    return (keys * a + b) % np.uint64(_PRIME) % n
