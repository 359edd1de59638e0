"""The `tokenizer.ggml.` keys of a GGUF file, each checked as it is taken."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._lazy import cached_property
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.pieces import Pieces, Strings

T = TypeVar("T")

NORMAL, UNKNOWN, CONTROL, USER_DEFINED = 1, 2, 3, 4  # Types of token.

_KINDS = {bool: "true or false", int: "a whole number", str: "a string in UTF-8"}


class Keys:
    def __init__(
        self, values: dict[str, Any], origin: str, prefix: str = "tokenizer.ggml."
    ) -> None:
        self.origin = origin
        self._values = values
        self._prefix = prefix

    def error(self, key: str, problem: str) -> FormatError:
        return FormatError(f"{self._prefix}{key} {problem}", file=self.origin)

    def unsupported(self, key: str, problem: str) -> UnsupportedError:
        return UnsupportedError(f"{self._prefix}{key} {problem}", file=self.origin)

    def get(self, key: str, kind: type[T], default: T) -> T:
        value = self._values.get(self._prefix + key, default)
        if type(value) is not kind or (isinstance(value, str) and not _is_unicode(value)):
            raise self.error(key, f"must be {_KINDS[kind]}")
        return value

    def strings(self, key: str) -> Strings:
        value = self._values.get(self._prefix + key)
        if value is None:
            raise self.error(key, "is missing. Load the model's tokenizer.json.")
        if not (isinstance(value, Strings) and _core.are_utf8_strings(value.tables())):
            raise self.error(key, "must be an array of strings in UTF-8")
        return value

    def numbers(self, key: str, *dtypes: str) -> NDArray[Any] | None:
        value = self._values.get(self._prefix + key)
        if value is None or (isinstance(value, np.ndarray) and value.dtype.str[1:] in dtypes):
            return value
        raise self.error(key, f"must be an array of {np.dtype(dtypes[0]).name}")

    def id_at(self, key: str, default: int = -1) -> int | None:
        """As in llama.cpp, an id outside the vocabulary counts as absent."""
        candidates = self.get(key, int, default), default
        return next((each for each in candidates if 0 <= each < len(self.pieces.ids)), None)

    def token_at(self, key: str, default: int = -1) -> str | None:
        found = self.id_at(key, default)
        return None if found is None else self.pieces.texts[found]

    @cached_property
    def pieces(self) -> Pieces:
        texts = self.strings("tokens")
        if not 0 < len(texts) <= ID_LIMIT:
            raise self.error("tokens", f"must hold from 1 to {ID_LIMIT:,} tokens")
        return Pieces.in_order(texts)

    @cached_property
    def types(self) -> NDArray[np.int32]:
        return self._for_each_token("token_type", NORMAL, "i4")

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        scores = self._for_each_token("scores", 0, "f4", "i4")
        if not np.isfinite(scores).all():
            raise self.error("scores", "holds a score that is not finite")
        return scores.astype(np.float32).astype(np.float64)

    def _for_each_token(self, key: str, default: int, *dtypes: str) -> NDArray[Any]:
        count, values = len(self.pieces.ids), self.numbers(key, *dtypes)
        if values is None:
            return np.full(count, default, dtypes[0])
        if len(values) < count:
            raise self.error(key, f"has {len(values):,} values for {count:,} tokens")
        return values[:count]


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
