"""What Split and Replace look for."""

from typing import TypeAlias

from tokenloom._records import Value


class Regex(Value):
    """A regular expression in Oniguruma's Ruby syntax."""

    source: str


Pattern: TypeAlias = Regex | str
