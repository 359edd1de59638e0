"""The class of a wrapped tokenizer.

It subclasses the loaded class and keeps its name, which is what `save_pretrained` writes and
`AutoTokenizer` reads back. `Accelerated` comes between the loaded class and `TokenizersBackend`, so
a model's own overrides still run first, and reach ours through `super()`.

The instance holds exactly the original's attributes, because `datasets` pickles and hashes them.
"""

import copy
import functools
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from tokenloom._errors import warn
from tokenloom._formats.readers.live import hidden_special_ids
from tokenloom._pickling import VERSION, call
from tokenloom.compat.transformers import _decoding, _encoding, _padding
from tokenloom.compat.transformers._engine import BackendWatcher, Engine
from tokenloom.compat.transformers._original import (
    PreTrainedTokenizerBase,
    TokenizersBackend,
    restore_hidden_state,
)

AnyTokenizer = TypeVar("AnyTokenizer")

_WATCHERS: "WeakKeyDictionary[Any, BackendWatcher]" = WeakKeyDictionary()


def wrap(tokenizer: AnyTokenizer) -> AnyTokenizer:
    """A copy of `tokenizer` that encodes, pads and decodes on tokenloom. All else is the original.

    A tokenizer that tokenloom cannot run exactly gives a warning, and keeps its own speed.

    >>> from transformers import AutoTokenizer
    >>> from tokenloom.compat.transformers import wrap
    >>> tokenizer = wrap(AutoTokenizer.from_pretrained("google-bert/bert-base-uncased"))
    >>> tokenizer("red fox")["input_ids"]
    [101, 2417, 4419, 102]
    """
    original: Any = tokenizer
    if isinstance(original, Accelerated):
        return tokenizer
    name = type(original).__name__
    if not isinstance(original, PreTrainedTokenizerBase):
        raise TypeError(
            f"wrap takes a tokenizer of transformers, such as AutoTokenizer.from_pretrained(name) "
            f"or a processor's .tokenizer, not {name}; for a name or a file, use tokenloom.load"
        )
    if not isinstance(original, TokenizersBackend):
        warn(f"{name} has no `tokenizers` backend, so it runs as before")
        return tokenizer
    try:
        wrapped = copy.deepcopy(original)
    except Exception as error:  # All that `tokenizers` raises, as for a component in Python.
        warn(f"{name} cannot be copied, so it runs as before: {error}")
        return tokenizer
    backend = original._tokenizer
    restore_hidden_state(wrapped._tokenizer, backend.model, hidden_special_ids(backend))
    if "decode" in vars(backend) and hasattr(wrapped, "_wrap_decode_method_backend_tokenizer"):
        wrapped._wrap_decode_method_backend_tokenizer()  # CLIP's, which a copy loses.
    if vars(backend).keys() != vars(wrapped._tokenizer).keys():
        warn(f"{name} cannot be copied, so it runs as before: its backend has been patched")
        return tokenizer
    loaded: type = type(wrapped)
    wrapped.__class__ = _class_for(loaded)
    _engine(wrapped)  # Compile, or warn, now rather than in the first call.
    return cast(AnyTokenizer, wrapped)


class Accelerated(TokenizersBackend):  # type: ignore[misc]
    """Each method tries its fast form, which gives None for whatever it leaves to the original."""

    _loaded_class: Any

    def _encode_plus(self, text: Any, text_pair: Any = None, *more: Any, **options: Any) -> Any:
        if not more and _inherits(self, "_convert_encoding") and (engine := _engine(self)):
            encoded = _encoding.encode(self, engine, text, text_pair, **options)
            if encoded is not None:
                return encoded
        return super()._encode_plus(text, text_pair, *more, **options)

    @functools.wraps(TokenizersBackend.pad)
    def pad(self, encoded_inputs: Any, *more: Any, **options: Any) -> Any:
        if _inherits(self, "_pad"):
            padded = _padding.pad(self, encoded_inputs, *more, **options)
            if padded is not None:
                return padded
        return super().pad(encoded_inputs, *more, **options)

    @functools.wraps(TokenizersBackend.decode)
    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **options: Any) -> Any:
        if _inherits(self, "_decode") and (rows := _decoding.read_rows(token_ids)):
            clean_up = options.get("clean_up_tokenization_spaces")
            if texts := _decoding.decode(self, _engine(self), rows, skip_special_tokens, clean_up):
                return texts[0] if rows.is_single else texts
        return super().decode(token_ids, skip_special_tokens, **options)

    @functools.wraps(TokenizersBackend.batch_decode)
    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **options: Any,
    ) -> Any:
        skip, clean_up = skip_special_tokens, clean_up_tokenization_spaces
        is_plain = _inherits(self, "_decode") and type(self).decode is Accelerated.decode
        rows = _decoding.read_rows(sequences) if is_plain else None
        if rows and not rows.is_single:
            texts = _decoding.decode(self, _engine(self), rows, skip, clean_up)
            if texts is not None:
                return texts
        return super().batch_decode(sequences, skip, clean_up, **options)

    # A padded call looks these three up six times, through a `__getattr__` that takes 2 to 4 µs.
    @property
    def pad_token(self) -> Any:
        token = self._special_tokens_map.get("pad_token")
        return self.__getattr__("pad_token") if token is None else str(token)

    @property
    def pad_token_id(self) -> Any:
        token = self.pad_token
        return None if token is None else self.convert_tokens_to_ids(token)

    def _switch_to_input_mode(self) -> None:
        """Translation models override it."""

    def _add_tokens(self, *arguments: Any, **options: Any) -> Any:
        added = super()._add_tokens(*arguments, **options)
        _watcher(self).expect_change()
        return added

    @property
    def backend_tokenizer(self) -> Any:
        _watcher(self).expect_change()
        return self._tokenizer

    @classmethod
    def convert_to_native_format(cls, *arguments: Any, **options: Any) -> Any:
        """Loading asks what the class itself defines, so the loaded class must answer."""
        return cls._loaded_class.convert_to_native_format(*arguments, **options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickle cannot find this class by its name, which is the loaded class's."""
        if "_loaded_class" not in vars(type(self)):  # A caller's subclass, which has its own name.
            return cast(tuple[Any, ...], super().__reduce_ex__(protocol))
        return call, (VERSION, "Wrapped", self._loaded_class), *super().__reduce_ex__(2)[2:]


@functools.cache
def _class_for(loaded: type) -> Any:
    bases = (Accelerated,) if loaded is TokenizersBackend else (loaded, Accelerated)
    names = {name: getattr(loaded, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(loaded.__name__, bases, {**names, "_loaded_class": loaded})


def _blank(loaded: type) -> Any:
    return object.__new__(_class_for(loaded))


def _inherits(tokenizer: Accelerated, method: str) -> bool:
    """Whether the model's class leaves alone a method that a fast form does the work of."""
    return getattr(type(tokenizer), method) is getattr(TokenizersBackend, method)


def _watcher(tokenizer: Accelerated) -> BackendWatcher:
    return _WATCHERS.get(tokenizer) or _WATCHERS.setdefault(tokenizer, BackendWatcher())


def _engine(tokenizer: Accelerated) -> Engine | None:
    return _watcher(tokenizer).engine(tokenizer._tokenizer)
