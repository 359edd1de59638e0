"""A stand-in for a message's content, with which one rendering serves many conversations.

A `Blank` is not a `str`, so nothing can read it unnoticed. It answers the few questions that
templates commonly ask as ordinary text would, and notes what that assumed. Anything else raises.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NoReturn

from tokenloom._chat.origins import DATA, Traced, followed, joined, runs_of, traced
from tokenloom._chat.rendering import CURRENT


class Inspected(BaseException):
    """The result depends on the content. Jinja would swallow an `Exception` in several places."""


@dataclass
class Assumptions:
    """What must hold of every content, beside not being empty."""

    is_trimmed: bool = False
    absent: set[str] = field(default_factory=set)  # Texts that it does not contain.
    times: dict[str, str] = field(default_factory=dict)  # What `strftime_now` gave, by format.

    def hold_for(self, contents: list[str]) -> bool:
        if self.is_trimmed and contents != list(map(str.strip, contents)):
            return False
        if self.absent and any(map("".join(contents).__contains__, self.absent)):
            return False
        return not self.times or all(datetime.now().strftime(f) == t for f, t in self.times.items())


class Blank:
    """A content, or text that was built around some. In `_text`, each is one character of DATA."""

    __slots__ = ("_assumptions", "_text")

    def __init__(self, text: Traced, assumptions: Assumptions) -> None:
        self._text = text
        self._assumptions = assumptions

    def __bool__(self) -> bool:
        return True

    def __contains__(self, part: object) -> bool:
        if type(part) is not str or not part or len(self._text) > 1:
            raise Inspected
        self._assumptions.absent.add(part)
        return False

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Blank):
            raise Inspected
        return isinstance(other, str) and other != "" and other in self

    def __add__(self, other: Any) -> Any:
        return joined_blanks([self, other])

    def __radd__(self, other: Any) -> Any:
        return joined_blanks([other, self])

    def __getitem__(self, key: object) -> NoReturn:
        raise TypeError if isinstance(key, str) else Inspected

    def __getattr__(self, name: str) -> NoReturn:
        raise Inspected if hasattr(str, name) else AttributeError(name)

    def _inspected(self, *_: Any) -> NoReturn:
        raise Inspected

    __str__ = __repr__ = __format__ = __hash__ = __len__ = __iter__ = _inspected
    __int__ = __float__ = _inspected

    def startswith(self, part: Any) -> bool:
        return part in self

    endswith = startswith

    def split(self, separator: Any = None, _: int = -1) -> list["Blank"]:
        return [self.replace(separator, "")]

    def replace(self, old: Any, new: str) -> "Blank":
        self.__contains__(old)
        return self

    def strip(self, chars: Any = None) -> "Blank":
        return self._stripped("strip", chars)

    def lstrip(self, chars: Any = None) -> "Blank":
        return self._stripped("lstrip", chars)

    def rstrip(self, chars: Any = None) -> "Blank":
        return self._stripped("rstrip", chars)

    def _stripped(self, name: str, chars: Any) -> "Blank":
        if chars is not None and not (type(chars) is str and chars.isspace()):
            raise Inspected
        self._assumptions.is_trimmed = True
        return Blank(
            followed(name, getattr(str, name), (self._text, chars), {}, 0), self._assumptions
        )


class Carrier(Traced):
    """A `Blank` on its way through one of Jinja's buffers, which take only strings."""

    __slots__ = ("blank",)
    blank: Blank


def blank_for(number: int, assumptions: Assumptions) -> Blank:
    return Blank(traced("?", [(DATA, number, 1)]), assumptions)


def unblanked(value: Any) -> Any:
    """For text that is written out, and so is read no more."""
    value = value.blank if type(value) is Carrier else value
    return value._text if type(value) is Blank else value


def carried(blank: Blank) -> Carrier:
    carrier = Carrier()
    carrier.blank = blank
    return carrier


def joined_blanks(parts: Iterable[Any]) -> Any:
    """Like `joined`, but a `Blank` if any part is."""
    rendering = CURRENT.get()
    parts = [part.blank if type(part) is Carrier else part for part in parts]
    if (blank := next((part for part in parts if type(part) is Blank), None)) is None:
        return joined(parts, rendering.turn)
    if not {str, Traced, Blank}.issuperset(map(type, parts)):
        raise Inspected
    text = joined(map(unblanked, parts), rendering.turn)
    rendering.check(len(text))
    rendering.step(len(runs := runs_of(text, rendering.turn)))
    return Blank(traced(text, runs), blank._assumptions)


def filtered(name: str, blank: Blank, *args: Any) -> Blank:
    """What a filter that makes text gives."""
    if name == "string":
        return blank
    if name not in ("trim", "replace"):
        raise Inspected
    return blank.strip(*args) if name == "trim" else blank.replace(*args)
