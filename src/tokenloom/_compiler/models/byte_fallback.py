"""The tokens that spell bytes."""

import numpy as np
from numpy.typing import NDArray

from tokenloom._core import NO_ID
from tokenloom._spec.pieces import Pieces


def byte_ids(pieces: Pieces) -> NDArray[np.uint32]:
    ids = (pieces.id_of(f"<0x{byte:02X}>") for byte in range(256))
    return np.array([NO_ID if i is None else i for i in ids], np.uint32)
