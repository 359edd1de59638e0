"""Decoders, which turn tokens back into text."""

from typing import Literal, TypeAlias

from tokenloom._records import Value
from tokenloom._spec.patterns import Pattern
from tokenloom._spec.pre_tokenizers import PrependScheme


class BPEDecoder(Value):
    suffix: str = "</w>"


class CTC(Value):
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


class Metaspace(Value):
    replacement: str = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True  # Has no effect here; kept so that a saved file is the same.


class Plain(Value):
    """A decoder without options that matter."""

    type: Literal["ByteFallback", "ByteLevel", "Fuse"]


class Replace(Value):
    pattern: Pattern
    content: str


class Strip(Value):
    content: str
    start: int
    stop: int


class WordPiece(Value):
    prefix: str = "##"
    cleanup: bool = True


Decoder: TypeAlias = BPEDecoder | CTC | Metaspace | Plain | Replace | Strip | WordPiece
