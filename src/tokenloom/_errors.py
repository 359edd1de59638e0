"""The package's exceptions and warnings, which carry their row, file, line and option as fields.

A message is a sequence of parts: plain text, an `Option`, and `PLACE`, which stands for where the
fault is. Python shows options as keywords, and the command line shows the same parts as flags:

>>> error = InputError("it does not fit ", Option("max_length", 8), row=3)
>>> str(error), error.row, error.option
('row 3: it does not fit max_length=8', 3, 'max_length')
>>> worded(placed(error, file="a.txt", line=4), lambda option: f"--max-length {option.value}")
'a.txt, line 4: it does not fit --max-length 8'
"""

import os
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, SupportsIndex

PLACE = ...  # In a message that lacks it, a known place comes first, followed by a colon.


class Option(NamedTuple):
    """An option that a message names. Python shows `name=value`, `name=`, or else `text`."""

    name: str
    value: object = None
    text: str = ""

    def __str__(self) -> str:
        return self.text or f"{self.name}={'' if self.value is None else repr(self.value)}"


class Explained(Exception):
    """What the classes below share. All are pickled with their fields."""

    row: int | None
    file: str | None
    line: int | None

    def __init__(
        self,
        *parts: object,
        row: SupportsIndex | None = None,
        file: str | os.PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        self.row = None if row is None else int(row)
        self.file = None if file is None else os.fspath(file)
        self.line = None if line is None else int(line)
        self._parts = (PLACE, ": ", *parts) if _place(self) and PLACE not in parts else parts
        super().__init__(worded(self, str))

    @property
    def option(self) -> str | None:
        """The name of the first option that the message names."""
        return next((part.name for part in self._parts if isinstance(part, Option)), None)


class InputError(Explained, ValueError):
    """A row or an option has a wrong value."""


class InputTypeError(Explained, TypeError):
    """A row or an option has a wrong type."""


class InputWarning(Explained, UserWarning):
    """The call goes on, but its result may not be what was meant."""


class FormatError(Explained, ValueError):
    """A file is damaged, or is not of a kind that tokenloom reads. It is a `ValueError`.

    `file`, `line` and `row` say where the fault is, and `option` names the option that the message
    speaks of. Each is None if it is not known.

    >>> from pathlib import Path
    >>> _ = Path("tokenizer.json").write_text('{"model": ')
    >>> try:
    ...     tokenloom.load("tokenizer.json")
    ... except tokenloom.FormatError as error:
    ...     print(Path(error.file).name)
    tokenizer.json
    """


class UnsupportedError(Explained, ValueError):
    r"""A tokenizer is valid, but tokenloom cannot run it exactly. It is a `ValueError`.

    `file`, `line`, `row` and `option` are as in `FormatError`.

    >>> from tokenloom.compat.tiktoken.load import dump_tiktoken_bpe
    >>> dump_tiktoken_bpe({bytes([byte]): byte for byte in range(256)}, "bytes.tiktoken")
    >>> try:
    ...     tokenloom.load("bytes.tiktoken", pattern=r"(a)\1")
    ... except tokenloom.UnsupportedError:
    ...     print("Back-references are not supported.")
    Back-references are not supported.
    """


def parts_of(error: BaseException) -> tuple[object, ...]:
    return error._parts if isinstance(error, Explained) else (str(error),)


def worded(error: BaseException, spell: Callable[[Option], str]) -> str:
    """The message, with each option as `spell` gives it."""
    return "".join(
        spell(part) if isinstance(part, Option) else _place(error) if part is PLACE else str(part)
        for part in parts_of(error)
    )


def placed(error: Exception, **place: Any) -> Explained:
    """The same error with another `row`, `file` and `line`, such as where its row came from."""
    if isinstance(error, Explained):
        return type(error)(*error._parts, **place)
    return (InputTypeError if isinstance(error, TypeError) else InputError)(str(error), **place)


def surrounded(error: Exception, before: str, after: str = "") -> Explained:
    """The same error, with more text around its message."""
    old = error if isinstance(error, Explained) else placed(error)
    return type(old)(before, *old._parts, after, row=old.row, file=old.file, line=old.line)


def _place(error: Any) -> str:
    """Such as "row 3" or "a.txt, line 4". Empty if it is not known."""
    numbers = {"line": error.line, "row": error.row}
    named = [f"{unit} {number}" for unit, number in numbers.items() if number is not None]
    return ", ".join([error.file, *named] if error.file else named)


def warn(*parts: object) -> None:
    """Warn at the caller's line, however deep in the package this is."""
    frame, level = sys._getframe(1), 2
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenloom."):
        frame, level = frame.f_back, level + 1
    warnings.warn(InputWarning(*parts), stacklevel=level)
