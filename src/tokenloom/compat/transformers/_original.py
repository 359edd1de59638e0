"""What the drop-in takes from `transformers` and `tokenizers`."""

import hashlib
import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokenloom._formats.readers.live import hidden_special_ids
from tokenloom._lazy import cached_property

try:
    from tokenizers import Tokenizer, models, normalizers
    from transformers import BatchEncoding, PreTrainedTokenizerBase, __version__
except ImportError as error:
    raise ImportError(
        "tokenloom.compat.transformers needs transformers 5.27 or a later 5.x: "
        "pip install 'tokenloom[transformers]'"
    ) from error

if (5, 27) <= tuple(map(int, __version__.split(".")[:2])) < (6, 0):
    from transformers import TokenizersBackend
    from transformers.tokenization_utils_base import PaddingStrategy, TruncationStrategy
else:
    raise ImportError(
        f"wrap needs transformers 5.27 or a later 5.x, and this is {__version__}. Upgrade it, or "
        "use tokenloom.load(tokenizer), which also reads the tokenizers of transformers 4."
    )

__all__ = [
    "BatchEncoding",
    "PaddingStrategy",
    "PreTrainedTokenizerBase",
    "Tokenizer",
    "TokenizersBackend",
    "TruncationStrategy",
    "models",
    "normalizers",
]


def restore_hidden_state(copied: Any, model: Any, special_ids: Sequence[int]) -> None:
    """A backend is copied through JSON, which loses two things.

    A Unigram score's last bit can change, and so how a tie breaks. And tokens that are special
    without being listed so become plain.
    """
    if isinstance(model, models.Unigram):
        copied.model = model
    for token_id in special_ids:
        token = copied.get_added_tokens_decoder()[token_id]
        copied.add_special_tokens([token.content])
        copied.add_tokens([token])


def post_processor_from(state: bytes) -> Any:
    """From its JSON, which `tokenizers` reads only as a part of a whole tokenizer."""
    model = b'{"type": "WordLevel", "vocab": {}, "unk_token": ""}'
    return Tokenizer.from_buffer(
        b'{"post_processor": %b, "model": %b}' % (state, model)
    ).post_processor


class CallState(NamedTuple):
    """What a backend is set to for one call."""

    post_processor: Any
    truncation: dict[str, Any] | None
    padding: dict[str, Any] | None
    split_special_tokens: bool
    add_special_tokens: bool
    is_split_into_words: bool


class Snapshot:
    """A backend as it was, to answer later for a call made then. It is rebuilt on first use."""

    def __init__(self, backend: Any) -> None:
        self._description: bytes = backend.to_str().encode()
        self._model = backend.model
        self.special_ids = hidden_special_ids(backend)
        self.key = hashlib.sha256(self._description).digest(), *self.special_ids
        self._locks: dict[int, threading.Lock] = {}  # By process, as a fork may copy a held one.

    def to_str(self) -> str:
        return self._description.decode()

    def encodings(self, samples: list[Any], state: CallState) -> list[Any]:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            backend = self._backend
            backend.post_processor = state.post_processor
            backend.encode_special_tokens = state.split_special_tokens
            backend.no_truncation()
            backend.no_padding()
            if state.truncation:
                backend.enable_truncation(**state.truncation)
            if state.padding:
                backend.enable_padding(**state.padding)
            encodings: list[Any] = backend.encode_batch(
                samples,
                add_special_tokens=state.add_special_tokens,
                is_pretokenized=state.is_split_into_words,
            )
            return encodings

    @cached_property
    def _backend(self) -> Any:
        backend = Tokenizer.from_buffer(self._description)
        restore_hidden_state(backend, self._model, self.special_ids)
        return backend
