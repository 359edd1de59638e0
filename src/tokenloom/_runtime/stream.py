"""Text from ids that arrive a few at a time."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

from tokenloom import _core
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._errors import InputError, InputTypeError, Option


class Stream:
    """Decodes one row as it is generated. `enc.stream` makes one.

    Without a prompt or stop strings, what it returns joins to `decode_text` of the row.

    >>> stream = enc.stream()
    >>> stream.push(19204) + stream.push([17629, 2015]) + stream.flush()
    'tokenizers'
    """

    def __init__(self, native: _core.DecoderStream, stops: list[str]) -> None:
        self._native = native
        self._stops = stops
        # Callers get the core's function itself, since a Python frame would add a third to a step.
        self.push = native.quick_push()  # type: ignore[method-assign]

    def push(self, token_id: SupportsIndex | Iterable[SupportsIndex]) -> str:
        """Add a `token_id`, or several, and return the new text that later ids cannot change.

        That may be empty, and always is once the stream has stopped. After an error, no id of the
        call has been added.
        """
        return self._native.push(token_id)

    def flush(self) -> str:
        """End the row, and return the text that was held back.

        The next id starts a new row, which has the same stop strings and no prompt.
        """
        return self._native.flush()

    @property
    def stopped(self) -> str | None:
        """The stop string that ended the row, or None. It is kept until the next row starts."""
        index = self._native.stop()
        return None if index is None else self._stops[index]


def known_ids(vocabulary_size: int, skip_unknown_ids: bool, given: object) -> list[int]:
    """The ids to decode, of whatever is pushed."""
    known = []
    for token_id in _as_ints(given):
        if 0 <= token_id < vocabulary_size:
            known.append(token_id)
        elif token_id != IGNORED_LABEL and not skip_unknown_ids:
            raise InputError(
                f"The id {token_id} is outside the vocabulary of {vocabulary_size} tokens. If the "
                "model has more outputs than tokens, make the stream with ",
                Option("skip_unknown_ids", True),
                ".",
            )
    return known


def checked_stops(stop: str | Iterable[str] | None) -> list[str]:
    if stop is None:
        return []
    is_several = isinstance(stop, Iterable) and not isinstance(stop, str | bytes)
    stops = list(stop) if is_several else [stop]
    return list(map(_checked_stop, stops))


def _checked_stop(text: object) -> str:
    if not isinstance(text, str):
        raise InputTypeError(Option("stop"), f" takes strings, not {text!r:.60}")
    if not text:
        raise InputError(Option("stop"), " holds an empty string, which would end every text")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(
            Option("stop"), f" holds {text!a:.60}, but decoded text never has a lone surrogate"
        ) from None
    return text


def _as_ints(given: Any) -> list[int]:
    """From an id, a row of ids, or a batch of one row. Each may be an array or a tensor."""
    ids = given.tolist() if hasattr(given, "tolist") else given
    while type(ids) is list and len(ids) == 1 and type(ids[0]) is list:
        ids = ids[0]
    try:
        if hasattr(ids, "__index__") or isinstance(ids, str | bytes):
            return [operator.index(ids)]
        return list(map(operator.index, ids))
    except TypeError:
        raise TypeError(
            f"push takes one integer id or one row of them, but got {given!r:.60}. "
            "Use one stream for each row."
        ) from None
