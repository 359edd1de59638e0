"""tiktoken's `Encoding`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError, InputTypeError
from tokenloom._lazy import cached_property
from tokenloom._options import count
from tokenloom.compat.tiktoken import _unfinished
from tokenloom.compat.tiktoken._decoding import AS_BYTES, AS_TEXT, Decoder
from tokenloom.compat.tiktoken._published import PUBLISHED, published_ranks
from tokenloom.compat.tiktoken._ranks import Ranks
from tokenloom.compat.tiktoken._special import (
    Allowed,
    Choice,
    Disallowed,
    SpecialTokens,
    refuse_disallowed,
)

_NONE: frozenset[str] = frozenset()
_SETS = (frozenset, set)
_FEW_CHARS = 200  # For so few ids, NumPy makes a list sooner than `id_lists` can be called.


class Encoding:
    r"""Text to ids and back by byte-pair encoding. It can be pickled, and shared between threads.

    - `name`: what it is called.
    - `pat_str`: the regular expression, in tiktoken's syntax, whose matches are the words.
    - `mergeable_ranks`: the id of each token's bytes. Lower ids merge first.
    - `special_tokens`: the id of each special token's text.
    - `explicit_n_vocab`: if given, the number of tokens, whose ids must have no gaps.

    `max_token_value` is the largest id.

    >>> from tokenloom.compat.tiktoken import Encoding
    >>> ranks = {bytes([byte]): byte for byte in range(256)} | {b"ox": 256}
    >>> encoding = Encoding("mine", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={})
    >>> encoding.encode("fox"), encoding.decode([98, 256])
    ([102, 256], 'box')
    """

    name: str
    max_token_value: int

    # Programs use tiktoken's private `_pat_str`, `_mergeable_ranks` and `_special_tokens` to extend
    # an encoding, as its README shows, so these names are kept.

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        ranks = Ranks.of_dict(mergeable_ranks, pat_str)
        self._set_up(name, pat_str, ranks, special_tokens, is_published=False)
        tokens = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == tokens == self.n_vocab:
            raise AssertionError(
                f"explicit_n_vocab is {explicit_n_vocab}, but there are {tokens} tokens with ids "
                f"up to {self.max_token_value}"
            )

    def _set_up(
        self,
        name: str,
        pattern: str,
        ranks: Ranks,
        special_tokens: Mapping[str, int],
        *,
        is_published: bool,
    ) -> None:
        self.name = name
        self._pat_str = pattern
        self._ranks = ranks
        self._special = SpecialTokens(special_tokens)
        self._special_tokens = self._special.ids
        self._special_ids = frozenset(self._special_tokens.values())
        self._is_published = is_published
        self.max_token_value = max([ranks.largest_id, *self._special_ids])

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of a `text` in which special tokens are ordinary text."""
        tokens = self._ranks.tokenize_short(text)
        if tokens is None:
            tokens = self._tokenize([text], self._special.choose(_NONE, ()))
        elif len(text) < _FEW_CHARS:
            ids: list[int] = tokens.ids.tolist()
            return ids
        return _core.id_list(tokens.ids)

    def encode(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        """The ids of a `text`. By default, the text of a special token in it is a ValueError.

        - `allowed_special`: the special tokens that get their own ids, or `"all"`.
        - `disallowed_special`: the strings that are errors; `"all"` means every special token that
          is not allowed. Special tokens in neither set are ordinary text.

        >>> import tokenloom.compat.tiktoken as tiktoken
        >>> encoding = tiktoken.get_encoding("cl100k_base")
        >>> encoding.encode("a<|endoftext|>", allowed_special="all")
        [64, 100257]
        >>> encoding.encode("a<|endoftext|>", disallowed_special=())
        [64, 27, 91, 8862, 728, 428, 91, 29]
        """
        special = self._special
        # The usual call, on a text without any special token, needs no work on sets.
        if (
            type(text) is str
            and (disallowed_special == "all" or not disallowed_special)
            and (isinstance(allowed_special, _SETS) or allowed_special == "all")
            and (special.first_character not in text or special.common_start not in text)
        ):
            return self.encode_ordinary(text)
        choice = special.choose(allowed_special, disallowed_special)
        return _core.id_list(self._tokenize([text], choice).ids)

    def encode_to_numpy(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> NDArray[np.uint32]:
        """The ids of a `text` as an array. A surrogate is a UnicodeEncodeError.

        `allowed_special` and `disallowed_special` are as in `encode`.
        """
        choice = self._special.choose(allowed_special, disallowed_special)
        return self._tokenize([text], choice, mends_surrogates=False).ids.view(np.uint32)

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int = 8
    ) -> list[list[int]]:
        """`encode_ordinary` of each string of `text`, on at most `num_threads` threads."""
        return self.encode_batch(text, num_threads=num_threads, disallowed_special=())

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = _NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        """`encode` of each string of `text`, on at most `num_threads` threads.

        `allowed_special` and `disallowed_special` are as in `encode`.
        """
        choice = self._special.choose(allowed_special, disallowed_special)
        tokens = self._tokenize(list(text), choice, self._threads(num_threads))
        return _core.id_lists(tokens.ids, tokens.row_splits)

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The ids that more `text` could not change, and the ways in which the rest could start.

        `allowed_special` and `disallowed_special` are as in `encode`.
        """
        choice = self._special.choose(allowed_special, disallowed_special)
        ids = self._tokenize([text], choice, mends_surrogates=False).ids
        last_part = choice.allowed.split(text)[-1]
        unsettled, rest = _unfinished.unsettled_end(self._ranks, last_part)
        return ids[: len(ids) - unsettled].tolist(), _unfinished.completions(self._ranks, rest)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of `text_or_bytes`, which must be one whole token, or it is a KeyError."""
        token = _as_bytes(text_or_bytes)
        found = self._ranks.by_token.get(token)
        if found is None:
            found = self._special_tokens.get(token.decode(errors="surrogateescape"))
        if found is None:
            raise KeyError(token)
        return found

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """The text of the ids in `tokens`. `errors` is for invalid UTF-8, as in `bytes.decode`.

        An id without a token is a KeyError, and a negative one an OverflowError.
        """
        if errors != "replace":
            return self.decode_bytes(tokens).decode(errors=errors)
        text: str = self._decoder.row(tokens, AS_TEXT)
        return text

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """The bytes of the `tokens`, joined."""
        joined: bytes = self._decoder.row(tokens, AS_BYTES)
        return joined

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one `token`, which may be special."""
        return self.decode_bytes([token])

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each of the `tokens`."""
        return self._decoder.each(tokens)

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text of `tokens`, which must be valid UTF-8, and the character where each starts."""
        pieces = self.decode_tokens_bytes(tokens)
        joined = b"".join(pieces)
        text = joined.decode()
        starts_character = np.frombuffer(joined + b"\0", np.uint8) & 0xC0 != 0x80
        byte_starts = np.cumsum([0, *map(len, pieces)])[:-1]
        return text, (starts_character.cumsum()[byte_starts] - 1).tolist()

    def decode_batch(
        self, batch: Iterable[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        """`decode` of each row of `batch` with these `errors`, on at most `num_threads` threads."""
        if errors == "replace":
            return self._decoder.rows(batch, AS_TEXT, self._threads(num_threads))
        rows = self.decode_bytes_batch(batch, num_threads=num_threads)
        return [row.decode(errors=errors) for row in rows]

    def decode_bytes_batch(
        self, batch: Iterable[Sequence[int]], *, num_threads: int = 8
    ) -> list[bytes]:
        """`decode_bytes` of each row of `batch`, on at most `num_threads` threads."""
        return self._decoder.rows(batch, AS_BYTES, self._threads(num_threads))

    def token_byte_values(self) -> list[bytes]:
        """The bytes of every token that is not special, sorted."""
        return self._ranks.sorted_tokens.copy()

    def is_special_token(self, token: int) -> bool:
        """Whether the id `token` is that of a special token."""
        if not hasattr(token, "__index__"):
            raise TypeError(f"is_special_token takes an id, not {token!r:.60}")
        return token in self._special_ids

    @property
    def eot_token(self) -> int:
        """The id of `<|endoftext|>`."""
        return self._special_tokens["<|endoftext|>"]

    @cached_property
    def special_tokens_set(self) -> set[str]:
        """The text of every special token."""
        return set(self._special_tokens)

    @property
    def n_vocab(self) -> int:
        """One more than the largest id. Some lower ids may have no token."""
        return self.max_token_value + 1

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"

    def __getstate__(self) -> str | dict[str, Any]:
        if self._is_published and self.name in PUBLISHED:
            return self.name
        return {
            "name": self.name,
            "pat_str": self._pat_str,
            "mergeable_ranks": self._mergeable_ranks,
            "special_tokens": self._special_tokens,
        }

    def __setstate__(self, state: str | dict[str, Any]) -> None:
        if isinstance(state, str):
            files, pattern, special_tokens = PUBLISHED[state]
            ranks = published_ranks(files, pattern)
            self._set_up(state, pattern, ranks, special_tokens, is_published=True)
        else:
            Encoding.__init__(self, **state)

    @cached_property
    def _mergeable_ranks(self) -> Mapping[bytes, int]:
        return self._ranks.by_token

    def _encode_bytes(self, text: bytes) -> list[int]:
        """`encode_ordinary` of bytes that need not be UTF-8."""
        return _unfinished.ids_of_bytes(self._ranks, text)

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        """The ids of one word, which the pattern does not split."""
        return _unfinished.ids_of_word(self._ranks, _as_bytes(text_or_bytes))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._ranks.tokens, self._special.tokens)

    def _threads(self, num_threads: int | None) -> int:
        most = self._ranks.most_threads
        return most if num_threads is None else min(count("num_threads", num_threads), most)

    def _tokenize(
        self,
        texts: list[str],
        choice: Choice,
        threads: int | None = None,
        *,
        mends_surrogates: bool = True,
    ) -> Tokens:
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                place = row if len(texts) > 1 else None
                raise InputTypeError(f"expected a string, not {type(text).__name__}", row=place)
        refuse_disallowed(texts, choice.disallowed)
        try:
            return self._special.tokenize(self._ranks, texts, choice.allowed, threads)
        except InputError:
            texts = [
                _mended(text) if mends_surrogates else text.encode().decode() for text in texts
            ]
        return self._special.tokenize(self._ranks, texts, choice.allowed, threads)


def published_encoding(name: str) -> Encoding:
    encoding = Encoding.__new__(Encoding)
    encoding.__setstate__(name)
    return encoding


def _mended(text: str) -> str:
    """A pair of surrogates becomes its character, and any other surrogate U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _as_bytes(given: str | bytes) -> bytes:
    if not isinstance(given, str | bytes):
        raise TypeError(f"expected a string or bytes, not {type(given).__name__}")
    return given.encode() if isinstance(given, str) else given
