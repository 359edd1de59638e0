"""Steps that split text into the words that a model takes."""

from typing import Literal, TypeAlias

from tokenloom._records import Value
from tokenloom._spec.patterns import Pattern

Behavior: TypeAlias = Literal[
    "Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"
]
PrependScheme: TypeAlias = Literal["always", "first", "never"]


class ByteLevel(Value):
    add_prefix_space: bool = False
    trim_offsets: bool = True  # Has no effect here; kept so that a saved file is the same.
    use_regex: bool = True


class CharDelimiterSplit(Value):
    delimiter: str


class Digits(Value):
    individual_digits: bool = False


class FixedLength(Value):
    length: int = 5


class Metaspace(Value):
    replacement: str = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True


class Plain(Value):
    """A pre-tokenizer without options."""

    type: Literal["BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"]


class Punctuation(Value):
    behavior: Behavior = "Isolated"


class Split(Value):
    pattern: Pattern
    behavior: Behavior
    invert: bool = False


PreTokenizer: TypeAlias = (
    ByteLevel | CharDelimiterSplit | Digits | FixedLength | Metaspace | Plain | Punctuation | Split
)
