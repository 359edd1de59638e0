"""Tokens that are matched in the text before the model sees it."""

from tokenloom._records import Value


class AddedToken(Value, kw_only=True):
    id: int  # The id in effect, which need not be the one a file declares.
    content: str
    special: bool = False
    normalized: bool = True
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
