"""The tokens that spell bytes."""

import numpy as np
from numpy.typing import NDArray

from tokenloom._core import NO_ID
from tokenloom._spec.pieces import Pieces

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def byte_ids(pieces: Pieces) -> NDArray[np.uint32]:
    ids = pieces.ids_of(BYTE_TOKENS)
    return np.array([ids.get(token, NO_ID) for token in BYTE_TOKENS], np.uint32)
