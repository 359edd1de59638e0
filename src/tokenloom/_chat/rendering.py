"""One run of a chat template: what it has written, in whose turn it is, and what it may spend."""

from collections.abc import Container
from contextvars import ContextVar
from typing import Any

import jinja2

from tokenloom._chat.origins import NOBODY, Run
from tokenloom._lazy import cached_property

_MOST_STEPS = 10_000_000
MOST_CHARACTERS = 10_000_000
_MOST_GROWTH = 16  # Times the size of the template's input. JSON can escape one character as 12.
_CHARACTERS_OF_AN_ITEM = 10
_MOST_BITS = 10_000

CURRENT: ContextVar["Rendering"] = ContextVar("rendering")


class Rendering:
    def __init__(
        self, variables: dict[str, Any], replies: Container[int], times: dict[str, str]
    ) -> None:
        """`replies` are the numbers of the assistant's messages."""
        self.texts: list[str] = []
        self.runs: list[Run] = []
        self.turn = NOBODY
        self.outer_turns: list[int] = []  # The turn in which each running loop began.
        self.written = 0
        self.times = times  # What `strftime_now` has given, by format.
        self._replies = replies
        # Some templates search all messages for each one.
        self._most_steps = _MOST_STEPS + len(variables["messages"]) ** 2
        self._variables = variables
        self._steps = 0

    def begin_turn(self, owner: int) -> None:
        """A loop inside a turn may write a tool's result, but it only looks replies up."""
        if self.outer_turns[-1] == NOBODY or owner not in self._replies:
            self.turn = owner

    def step(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._most_steps:
            raise _past(self._most_steps, "steps")

    def spend(self, characters: int) -> None:
        """Counts output, repetition and padding toward a running total."""
        self.written += max(characters, 0)
        self.check(self.written)

    def measure(self, value: Any) -> int:
        """Checks one value alone. A total would count `text = text + part` again each time."""
        self.check(size := _size(value, {}))
        return size

    def check(self, characters: int) -> None:
        if characters > MOST_CHARACTERS and characters > self._most_characters:
            raise _past(self._most_characters, "characters")

    @cached_property
    def _most_characters(self) -> int:
        return MOST_CHARACTERS + _MOST_GROWTH * _size(self._variables, {})


def check_bits(bits: int) -> None:
    if bits > _MOST_BITS:
        raise _past(_MOST_BITS, "bits for a number")


def _size(value: Any, known: dict[int, int]) -> int:
    """In characters. A part counts each time it occurs, as it would when written out."""
    if isinstance(value, (str, bytes)):
        return len(value)
    if not isinstance(value, (list, tuple, dict)):
        return 0
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        sizes = (_size(part, known) for part in parts)
        known[id(value)] = _CHARACTERS_OF_AN_ITEM * len(value) + sum(sizes)
    return known[id(value)]


def _past(limit: int, unit: str) -> Exception:
    return jinja2.TemplateRuntimeError(f"it ran past the limit of {limit:,} {unit}")
