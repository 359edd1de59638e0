"""Steps that split text into the words that a model takes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from tokenloom._spec.patterns import Pattern

Behavior: TypeAlias = Literal[
    "Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"
]
PrependScheme: TypeAlias = Literal["always", "first", "never"]


@dataclass(frozen=True)
class ByteLevel:
    add_prefix_space: bool = False
    trim_offsets: bool = True  # Has no effect here; kept so that a saved file is the same.
    use_regex: bool = True


@dataclass(frozen=True)
class CharDelimiterSplit:
    delimiter: str


@dataclass(frozen=True)
class Digits:
    individual_digits: bool = False


@dataclass(frozen=True)
class FixedLength:
    length: int = 5


@dataclass(frozen=True)
class Metaspace:
    replacement: str = "▁"
    prepend_scheme: PrependScheme = "always"
    split: bool = True


@dataclass(frozen=True)
class Plain:
    """A pre-tokenizer without options."""

    type: Literal["BertPreTokenizer", "UnicodeScripts", "Whitespace", "WhitespaceSplit"]


@dataclass(frozen=True)
class Punctuation:
    behavior: Behavior = "Isolated"


@dataclass(frozen=True)
class Split:
    pattern: Pattern
    behavior: Behavior
    invert: bool = False


PreTokenizer: TypeAlias = (
    ByteLevel | CharDelimiterSplit | Digits | FixedLength | Metaspace | Plain | Punctuation | Split
)
