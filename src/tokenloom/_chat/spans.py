"""Finds the spans of a rendered conversation that the assistant writes."""

import re
from collections.abc import Callable
from typing import TypeAlias

from tokenloom._chat.messages import Message

Span: TypeAlias = tuple[int, int]
Render: TypeAlias = Callable[[list[Message], bool], str]  # With or without a generation prompt.


def marked_spans(text: str, marked: str, marks: str) -> list[Span] | None:
    """From the text with `marks` around each generation block; None if they have changed it."""
    parts = re.split(f"([{marks}])", marked)
    if "".join(parts[::2]) != text:
        return None
    spans, depth, start = [], 0, 0
    for part, mark in zip(parts[::2], [*parts[1::2], ""], strict=True):
        if depth > 0:
            spans.append((start, start + len(part)))
        start += len(part)
        depth += 1 if mark == marks[0] else -1
    return spans


def inferred_spans(
    text: str, messages: list[Message], render: Render, probe: str, closing_token: re.Pattern[str]
) -> list[Span]:
    """For each of the assistant's messages: from its generation prompt to its closing token.

    `probe` is a character that is not in `text`.
    """
    spans = []
    for number, message in enumerate(messages):
        if message["role"] != "assistant":
            continue
        # Many templates render a turn differently when later turns follow it.
        context = messages[: number + 1]
        known = (
            text if number == len(messages) - 1 else _rendered_prefix(text, render, context, False)
        )
        if known is None:
            context, known = messages, text

        stand_in = {"role": "assistant", "content": _like(message.get("content"), probe)}
        try:
            probed = render([*context[:number], stand_in, *context[number + 1 :]], False)
        except ValueError as error:
            raise ValueError(
                f"cannot tell where message {number} lies in the text ({error}); put "
                "{% generation %} and {% endgeneration %} around the assistant's part"
            ) from None
        before, found, after = probed.partition(probe)
        if not found:  # The template leaves this message out.
            continue

        prompt = _rendered_prefix(text, render, messages[:number], True)
        start = len(prompt) if prompt else _shared_length(before, known)
        closing = closing_token.match(after)
        after = after[closing.end() if closing else 0 :]
        spans.append((start, len(known) - _shared_length(after[::-1], known[start:][::-1])))
    return spans


def _rendered_prefix(
    text: str, render: Render, messages: list[Message], prompt: bool
) -> str | None:
    """What these messages render to, if `text` starts with that."""
    try:
        opening = render(messages, prompt)
    except ValueError:
        return None
    return opening if text.startswith(opening) else None


def _shared_length(first: str, second: str) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _like(content: object, text: str) -> object:
    return [{"type": "text", "text": text}] if isinstance(content, list | tuple) else text
