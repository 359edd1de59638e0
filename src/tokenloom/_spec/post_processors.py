"""Post-processors, which put special tokens around a sample's segments and trim offsets."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class BertProcessing:
    sep: tuple[str, int]
    cls: tuple[str, int]


@dataclass(frozen=True)
class ByteLevel:
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True  # Has no effect here; kept so that a saved file is the same.


@dataclass(frozen=True)
class RobertaProcessing:
    sep: tuple[str, int]
    cls: tuple[str, int]
    trim_offsets: bool = True
    add_prefix_space: bool = True


@dataclass(frozen=True)
class Segment:
    """A template's slot for text: 0 is `$A`, 1 is `$B`."""

    index: int
    type_id: int = 0


@dataclass(frozen=True)
class SpecialToken:
    """A template's fixed part. One name may stand for several tokens."""

    name: str
    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    type_id: int = 0


@dataclass(frozen=True)
class TemplateProcessing:
    single: tuple[Segment | SpecialToken, ...]
    pair: tuple[Segment | SpecialToken, ...]


PostProcessor: TypeAlias = BertProcessing | ByteLevel | RobertaProcessing | TemplateProcessing
