"""Post-processors, which put special tokens around a sample's segments and trim offsets."""

from typing import TypeAlias

from tokenloom._records import Value


class BertProcessing(Value):
    sep: tuple[str, int]
    cls: tuple[str, int]


class ByteLevel(Value):
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True  # Has no effect here; kept so that a saved file is the same.


class RobertaProcessing(Value):
    sep: tuple[str, int]
    cls: tuple[str, int]
    trim_offsets: bool = True
    add_prefix_space: bool = True


class Segment(Value):
    """A template's slot for text: 0 is `$A`, 1 is `$B`."""

    index: int
    type_id: int = 0


class SpecialToken(Value):
    """A template's fixed part. One name may stand for several tokens."""

    name: str
    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    type_id: int = 0


class TemplateProcessing(Value):
    single: tuple[Segment | SpecialToken, ...]
    pair: tuple[Segment | SpecialToken, ...]


PostProcessor: TypeAlias = BertProcessing | ByteLevel | RobertaProcessing | TemplateProcessing
