"""A pattern and its ranked tokens, compiled. It knows no special tokens."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._arrays.texts import annotate
from tokenloom._arrays.tokens import Tokens
from tokenloom._compiler.tables import flatten, scope
from tokenloom._errors import InputError, InputTypeError, Option, UnsupportedError
from tokenloom._lazy import cached_property
from tokenloom._runtime.compiled import Compiled
from tokenloom._runtime.runtime import Runtime
from tokenloom._runtime.threads import default_threads
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.pieces import Pieces, Strings

_RANKS = Option("mergeable_ranks", text="mergeable_ranks")
_BYTES_OF_UTF8 = (*range(0xC0), *range(0xC2, 0xF5))
_IDS_ALONE = _core.Request()
_WITH_WORDS = _core.Request(align=True)


class Ranks:
    def __init__(self, compiled: Compiled, given: Mapping[bytes, int] | None = None) -> None:
        self._compiled = compiled
        self._given = given
        self.most_threads = default_threads()
        runtime = Runtime(compiled, self.most_threads)
        self._runtimes = {self.most_threads: runtime}
        assert runtime.tokenize_short
        self.tokenize_short = runtime.tokenize_short
        self.largest_id = len(runtime.vocab) - 1

    @classmethod
    def of_dict(cls, ranks: Mapping[bytes, int], pattern: str) -> "Ranks":
        from tokenloom._formats.readers.ranks import spell_bytes

        tokens = raw_pieces(ranks, _RANKS)
        if (uses := np.bincount(tokens.ids, minlength=1)).max() > 1:
            raise InputError(_RANKS, f" gives the rank {uses.argmax()} to more than one token")
        if missing := [byte for byte in _BYTES_OF_UTF8 if bytes([byte]) not in ranks]:
            raise UnsupportedError(
                _RANKS,
                f" has no token for the byte 0x{missing[0]:02X}, so some texts would have no ids. "
                "Give every byte a rank.",
            )
        return cls(
            compile_ranks(Pieces(spell_bytes(tokens.texts.ranges), tokens.ids), pattern), ranks
        )

    @cached_property
    def tokens(self) -> Pieces:
        """Their texts are raw bytes."""
        from tokenloom._compiler.models.raw_bytes import RawTokens

        pieces = self._compiled.lookup.pieces
        assert isinstance(pieces, Pieces)
        return Pieces(RawTokens(pieces).packed(), pieces.ids)

    @cached_property
    def by_token(self) -> Mapping[bytes, int]:
        if self._given is not None:
            return self._given
        data, splits = self.tokens.texts.data.tobytes(), self.tokens.texts.splits.tolist()
        tokens = [data[start:end] for start, end in pairwise(splits)]
        return dict(zip(tokens, self.tokens.ids.tolist(), strict=True))

    @cached_property
    def sorted_tokens(self) -> list[bytes]:
        return sorted(self.by_token)

    def token_of(self, rank: int) -> bytes:
        texts, place = self.tokens.texts, self.tokens.places_by_id.item(rank)
        return texts.data[texts.splits.item(place) : texts.splits.item(place + 1)].tobytes()

    def tokenize(
        self, texts: list[str], threads: int | None = None, *, finds_words: bool = False
    ) -> Tokens:
        """A lone surrogate is an InputError."""
        is_one_plain_text = len(texts) == 1 and not finds_words
        if is_one_plain_text and (tokens := self.tokenize_short(texts[0])) is not None:
            return tokens
        threads = threads or self.most_threads
        if (runtime := self._runtimes.get(threads)) is None:
            runtime = self._runtimes.setdefault(threads, Runtime(self._compiled, threads))
        request = _WITH_WORDS if finds_words else _IDS_ALONE
        return runtime.backend.tokenize(annotate(texts), request, runtime.rules)

    def merge(self, words: list[bytes]) -> list[list[int]]:
        """The ids that merging alone gives each word, which need not be UTF-8."""
        packed = _packed(words)
        if (unranked := packed.data[self._byte_ids[packed.data] == _core.NO_ID]).size:
            raise InputError(_RANKS, f" has no token for the byte 0x{unranked[0]:02X}")
        merges = scope(self._compiled.tables, "model.merges")
        arguments = {"symbols": self._byte_ids[packed.data], "splits": packed.splits}
        symbols = _core.merge_words(flatten({"merges": merges, **arguments}))
        kept = np.flatnonzero(symbols < _core.MERGED_AWAY)
        return _core.id_lists(symbols[kept].astype(np.int32), kept.searchsorted(packed.splits))

    @cached_property
    def _byte_ids(self) -> NDArray[np.uint32]:
        ids = map(self._compiled.lookup.id_of, ALPHABET)
        return np.array([_core.NO_ID if each is None else each for each in ids], np.uint32)


def compile_ranks(pieces: Pieces, pattern: str) -> Compiled:
    """The pieces are in the byte-level alphabet, and their ids are their ranks."""
    from tokenloom._compiler.models.ranked import ranked_bpe
    from tokenloom._formats.readers.ranks import split_at_matches
    from tokenloom._spec.spec import Spec

    if not isinstance(pattern, str):
        raise InputTypeError(Option("pat_str"), f" must be a string, not {pattern!r:.80}")
    steps = split_at_matches(pattern, Option("pat_str"))
    return Compiled.of_spec(Spec(model=ranked_bpe(pieces), pre_tokenizers=steps))


def raw_pieces(ids: Mapping[bytes, Any], option: Option) -> Pieces:
    """A checked dict from tokens to ids, as arrays."""
    from array import array

    try:
        texts, numbers = _packed(list(ids)), np.frombuffer(array("I", ids.values()), np.uint32)
    except (AttributeError, TypeError) as error:
        raise InputTypeError(option, f" must map bytes to integers: {error}") from None
    if numbers.max(initial=0) >= ID_LIMIT:
        raise UnsupportedError(option, f" has the id {numbers.max()}; the limit is {ID_LIMIT - 1}")
    return Pieces(texts, numbers.astype(np.int32))


def _packed(words: list[bytes]) -> Strings:
    data = np.frombuffer(b"".join(words), np.uint8)
    return Strings.of_lengths(data, np.fromiter(map(len, words), np.int64, len(words)))
