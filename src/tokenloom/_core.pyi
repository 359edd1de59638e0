"""The native core. Its sources are in native/python."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

class TableError(ValueError): ...

class Decoder:
    """Its methods raise IndexError for an id outside the vocabulary."""

    def __init__(self, tables: dict[str, NDArray[Any]], /) -> None: ...
    def texts(
        self, ids: NDArray[Any], row_splits: NDArray[np.int64], skip_special: bool, threads: int, /
    ) -> list[str]: ...
    def text_of_short_list(
        self, row: list[Any], ignored: int, skip_special: bool, /
    ) -> str | None: ...
    def pieces(
        self, ids: NDArray[Any], row_splits: NDArray[np.int64], skip_special: bool, /
    ) -> list[list[str]]: ...
    def stream(self, skip_special: bool, /) -> DecoderStream: ...

class DecoderStream:
    def push(self, token_id: int, /) -> str: ...
    def flush(self) -> str: ...

def flatten_id_lists(
    rows: list[Any], ignored: int | None, ids: NDArray[np.int32], row_splits: NDArray[np.int64], /
) -> bool:
    """Fill `ids` and `row_splits`; False unless the rows are lists or tuples of small ints."""
