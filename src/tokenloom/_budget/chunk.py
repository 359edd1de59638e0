"""What `TextEncoder.chunk` returns."""

from typing import NamedTuple


class Chunk(NamedTuple):
    """A part of a text: `text` is `whole[start:end]`, and `count` the tokens that it has alone."""

    text: str
    start: int
    end: int
    count: int  # type: ignore[assignment]  # It hides the tuple's method.
