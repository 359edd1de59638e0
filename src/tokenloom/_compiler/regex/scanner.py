"""A position in a pattern's source, and errors that point at it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tokenloom._compiler.regex.limits import MAX_NESTING
from tokenloom._errors import FormatError, UnsupportedError

_SHOWN_CHARS = 200


class Scanner:
    def __init__(self, source: str) -> None:
        self.source = source
        self.position = 0
        self._depth = 0

    def at_end(self) -> bool:
        return self.position == len(self.source)

    def sees(self, text: str | tuple[str, ...]) -> bool:
        return self.source.startswith(text, self.position)

    def take(self, text: str) -> bool:
        found = self.sees(text)
        if found:
            self.position += len(text)
        return found

    def take_match(self, syntax: str) -> re.Match[str] | None:
        found = re.compile(syntax).match(self.source, self.position)
        if found:
            self.position = found.end()
        return found

    def take_char(self) -> str:
        self.position += 1
        return self.source[self.position - 1]

    @contextmanager
    def nested(self, start: int) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.unsupported(f"nesting past the limit of {MAX_NESTING} levels", start)
        yield
        self._depth -= 1

    def malformed(self, what: str, start: int) -> FormatError:
        return FormatError(f"{self._found(what, start)}, so it is not a valid pattern.")

    def unsupported(self, what: str, start: int) -> UnsupportedError:
        return UnsupportedError(f"{self._found(what, start)}, which tokenloom cannot run exactly.")

    def _found(self, what: str, start: int) -> str:
        here = _shown(self.source[start : max(self.position, start + 1)])
        return f"The pattern {_shown(self.source)} has {what} at character {start + 1} ({here})"


def _shown(text: str) -> str:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_SHOWN_CHARS])
    return f"`{printable}{'...' if len(text) > _SHOWN_CHARS else ''}`"
