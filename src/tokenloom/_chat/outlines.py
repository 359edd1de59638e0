"""Most conversations are plain turns that differ only in content, and share one rendering."""

import operator
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

from tokenloom._chat.blanks import Assumptions, Inspected, blank_for
from tokenloom._chat.conversation import Conversation
from tokenloom._chat.messages import read_messages
from tokenloom._chat.origins import DATA, Fields

_MOST_MESSAGES = 128  # Longer conversations seldom share their roles.


def plain_parts(conversation: Any) -> tuple[tuple[str, ...], list[str]] | None:
    """The shape and the contents of a conversation whose messages have only a role and text."""
    if type(conversation) is not list or not 0 < len(conversation) <= _MOST_MESSAGES:
        return None
    roles, contents = [], []
    for message in conversation:
        if type(message) is not dict or len(message) != 2:
            return None
        role, content = message.get("role"), message.get("content")
        if type(role) is not str or type(content) is not str or not content:
            return None
        roles.append(role)
        contents.append(content)
    return (*roles, *conversation[0]), contents


class Outline:
    """A rendered conversation with blanks for its contents."""

    def __init__(self, blank: Conversation, assumptions: Assumptions) -> None:
        self._blank, self._assumptions = blank, assumptions
        edges = [0, *blank.data_edges, len(blank.text)]
        self._parts = [blank.text[start:end] for start, end in pairwise(edges)]
        self._order = [owner for _, owner in blank.sources]
        # Each end of a span, as the number of parts before it and how far it lies past those.
        self._befores = [2 * bisect_right(blank.data_edges[1::2], at) for at in blank.span_edges]
        self._pasts = [at - edges[n] for at, n in zip(blank.span_edges, self._befores, strict=True)]

    def filled(self, contents: list[str]) -> Conversation | None:
        """None if the template would treat these contents in another way."""
        if not self._assumptions.hold_for(contents):
            return None
        blank, parts = self._blank, self._parts.copy()
        parts[1::2] = map(contents.__getitem__, self._order)
        edges = list(accumulate(map(len, parts), initial=0))
        span_edges = list(map(operator.add, map(edges.__getitem__, self._befores), self._pasts))
        return Conversation(
            "".join(parts), edges[1:-1], blank.sources, blank.replies, span_edges, [*blank.doubts]
        )


def outline_of(
    conversation: list[Any], render: Callable[[list[Fields], dict[str, str]], Conversation]
) -> Outline | None:
    """None if the template reads the contents, repeats one, or refuses the conversation."""
    assumptions, messages = Assumptions(), read_messages(conversation)
    if not all(type(message["role"]) is str for message in messages):  # Else a role is data too.
        return None
    for message in messages:
        message["content"] = blank_for(message.owner, assumptions)
    try:
        blank = render(messages, assumptions.times)
    except (Inspected, AttributeError, TypeError, ValueError):
        return None
    sources = blank.sources
    is_fillable = len(set(sources)) == len(sources) and all(kind == DATA for kind, _ in sources)
    return Outline(blank, assumptions) if is_fillable else None
