"""Text from ids that arrive one at a time."""

import operator
from typing import Any, SupportsIndex

from tokenloom import _core
from tokenloom._arrays.id_rows import IGNORED_LABEL


class Stream:
    """Decodes one row as it is generated. What it returns joins to `decode_text` of the row.

    >>> stream = enc.stream()
    >>> "".join(map(stream.push, ids)) + stream.flush() == enc.decode_text(ids)
    True
    """

    __slots__ = ("_native", "_vocabulary_size")

    def __init__(self, native: _core.DecoderStream, vocabulary_size: int) -> None:
        self._native = native
        self._vocabulary_size = vocabulary_size

    def push(self, token_id: SupportsIndex) -> str:
        """Add one id, and return the new text that later ids cannot change. It may be empty."""
        number = token_id if type(token_id) is int else _as_int(token_id)
        if 0 <= number < self._vocabulary_size:
            return self._native.push(number)
        if number == IGNORED_LABEL:
            return ""
        raise ValueError(
            f"The id {number} is outside the vocabulary of {self._vocabulary_size} tokens."
        )

    def flush(self) -> str:
        """End the row, and return the text that was held back. The next id starts a new row."""
        return self._native.flush()


def _as_int(token_id: Any) -> int:
    try:
        return operator.index(token_id.item() if hasattr(token_id, "item") else token_id)
    except (TypeError, ValueError, RuntimeError):  # Torch raises the last for several values.
        raise TypeError(
            f"push takes one integer id, but got {token_id!r:.60}. Use one stream for each row."
        ) from None
