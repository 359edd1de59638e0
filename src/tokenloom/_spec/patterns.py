"""What Split and Replace look for."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Regex:
    """A regular expression in Oniguruma's Ruby syntax."""

    source: str


Pattern: TypeAlias = Regex | str
