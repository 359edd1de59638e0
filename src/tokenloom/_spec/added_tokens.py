"""Tokens that are matched in the text before the model sees it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AddedToken:
    id: int  # The id in effect, which need not be the one a file declares.
    content: str
    special: bool = False
    normalized: bool = True
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
