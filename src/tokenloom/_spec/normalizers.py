"""Steps that rewrite text before it is split."""

from dataclasses import field
from typing import Literal, TypeAlias

from tokenloom._records import Value
from tokenloom._spec.patterns import Pattern


class BertNormalizer(Value):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None  # None follows `lowercase`.
    lowercase: bool = True


class Plain(Value):
    """A normalizer without options."""

    type: Literal["ByteLevel", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "StripAccents"]


class Precompiled(Value):
    precompiled_charsmap: bytes = field(repr=False)


class Prepend(Value):
    prepend: str


class Replace(Value):
    pattern: Pattern
    content: str


class Strip(Value):
    strip_left: bool
    strip_right: bool


Normalizer: TypeAlias = BertNormalizer | Plain | Precompiled | Prepend | Replace | Strip
