"""How much of the start of an assistant's turn the model is given, and so does not write."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import TypeAlias

from tokenloom._chat.messages import read_message
from tokenloom._chat.origins import NOBODY, TEMPLATE, Fields, Traced
from tokenloom._lazy import cached_property

Render: TypeAlias = Callable[[list[Fields], bool], Traced]  # With or without a generation prompt.

# Two texts are compared a tag or a word at a time, so that `<think>` shares nothing with `<tool>`.
_UNIT = re.compile(r"<[^<>\s]*>|\[[^\[\]\s]*\]|\w+|.", re.DOTALL)


class Prompt:
    """What the template writes to open a reply to these messages."""

    def __init__(self, render: Render, messages: list[Fields], *, in_parts: bool = False) -> None:
        self._render = render
        self._messages = messages
        self._content = [{"type": "text", "text": "?"}] if in_parts else "?"

    def length_in(self, opening: str) -> int | None:
        """`opening` is the template's text before a reply's first character. None if unknown."""
        if length := _shared_end(opening, self._generation_prompt):
            return length
        plain = self._opening_of_a_plain_reply
        return None if plain is None else _shared_end(opening, plain)

    @cached_property
    def _generation_prompt(self) -> str:
        """All that is written after the last turn."""
        try:
            text = self._render(self._messages, True)
        except ValueError:
            return ""
        last_runs = takewhile(lambda run: run[:2] == (TEMPLATE, NOBODY), reversed(text.runs))
        return str.__getitem__(text, slice(len(text) - sum(run[2] for run in last_runs), None))

    @cached_property
    def _opening_of_a_plain_reply(self) -> str | None:
        """For a template that has no generation prompt, or writes it inside the last turn."""
        reply = read_message({"role": "assistant", "content": self._content}, len(self._messages))
        try:
            text = self._render([*self._messages, reply], False)
        except ValueError:
            return None
        start = end = 0
        for kind, owner, length in text.runs:
            if owner == reply.owner and kind != TEMPLATE:
                return str.__getitem__(text, slice(start, end))
            end += length
            if owner != reply.owner and length:
                start = end
        return None


@lru_cache(maxsize=1024)
def _shared_end(opening: str, prompt: str) -> int:
    """Where, in `opening`, the longest text ends that both hold and one of them starts with.

    The prompt may begin earlier, by closing the previous turn. So may the opening, if the first
    turn also writes a default system message.
    """
    ours, theirs = _UNIT.findall(opening), _UNIT.findall(prompt)
    starts = [(0, at) for at in range(len(theirs))] + [(at, 0) for at in range(1, len(ours))]
    best, best_end = 0, 0
    for our_start, their_start in starts:
        end, their_end = our_start, their_start
        while end < len(ours) and their_end < len(theirs) and ours[end] == theirs[their_end]:
            end, their_end = end + 1, their_end + 1
        if (size := len("".join(ours[our_start:end]).strip())) > best:
            best, best_end = size, end
    return len("".join(ours[:best_end]))
