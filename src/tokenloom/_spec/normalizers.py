"""Steps that rewrite text before it is split."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from tokenloom._spec.patterns import Pattern


@dataclass(frozen=True)
class BertNormalizer:
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None  # None follows `lowercase`.
    lowercase: bool = True


@dataclass(frozen=True)
class Plain:
    """A normalizer without options."""

    type: Literal["ByteLevel", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "StripAccents"]


@dataclass(frozen=True)
class Precompiled:
    precompiled_charsmap: bytes = field(repr=False)


@dataclass(frozen=True)
class Prepend:
    prepend: str


@dataclass(frozen=True)
class Replace:
    pattern: Pattern
    content: str


@dataclass(frozen=True)
class Strip:
    strip_left: bool
    strip_right: bool


Normalizer: TypeAlias = BertNormalizer | Plain | Precompiled | Prepend | Replace | Strip
