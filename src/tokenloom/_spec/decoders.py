"""Decoders, which turn tokens back into text."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from tokenloom._spec.patterns import Pattern
from tokenloom._spec.pre_tokenizers import PrependScheme


@dataclass(frozen=True)
class BPEDecoder:
    suffix: str = "</w>"


@dataclass(frozen=True)
class CTC:
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


@dataclass(frozen=True)
class Metaspace:
    replacement: str = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True  # Has no effect here; kept so that a saved file is the same.


@dataclass(frozen=True)
class Plain:
    """A decoder without options that matter."""

    type: Literal["ByteFallback", "ByteLevel", "Fuse"]


@dataclass(frozen=True)
class Replace:
    pattern: Pattern
    content: str


@dataclass(frozen=True)
class Strip:
    content: str
    start: int
    stop: int


@dataclass(frozen=True)
class WordPiece:
    prefix: str = "##"
    cleanup: bool = True


Decoder: TypeAlias = BPEDecoder | CTC | Metaspace | Plain | Replace | Strip | WordPiece
