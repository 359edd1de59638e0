"""What `TextEncoder.chunk` returns."""

from typing import NamedTuple


class Chunk(NamedTuple):
    """A part of a text, from `enc.chunk`.

    `text` is the whole text from `start` to `end`, and `count` the tokens that it has alone.

    >>> enc.chunk("It rained. The ferry left.", 5)[1]
    Chunk(text='The ferry left.', start=11, end=26, count=4)
    """

    text: str
    start: int
    end: int
    count: int  # type: ignore[assignment]  # It hides the tuple's method.
