"""Tells the user of a command what went wrong, in the command's own terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tokenloom._cli.loading import LOAD_OPTIONS

if TYPE_CHECKING:
    from tokenloom._reading import TextBatch


@contextmanager
def naming_lines(batch: "TextBatch") -> Iterator[None]:
    """Name the file and line in an error that names a row of this batch."""
    try:
        yield
    except ValueError as error:
        if found := re.match(r"row (\d+)(: .*)", str(error), re.DOTALL):
            raise ValueError(batch.where(int(found[1])) + found[2]) from None
        raise


def explain(error: BaseException) -> str:
    """An error's message, with keywords spelled as options and nothing that a terminal acts on."""
    message = str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))
    message = message.replace("lowercase=True", "--lowercase")
    message = message.replace("lowercase=False", "--no-lowercase")
    keywords = "|".join([*LOAD_OPTIONS, "max_length"])
    outside_paths = rf"(?<![\w/.-])({keywords})=(?!\w*[/.]\w)(?: to tokenloom\.load)?([^\s.,;]*)"
    message = re.sub(outside_paths, lambda f: f"--{f[1].replace('_', '-')} {f[2]}".strip(), message)
    return "\n".join(map(printable, message.split("\n")))


def printable(text: str) -> str:
    """With every control or invisible character as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
