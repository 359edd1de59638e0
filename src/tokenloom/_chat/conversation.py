"""One conversation through a template: its text, and the spans that the assistant writes."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from tokenloom._chat.blanks import Blank, Inspected
from tokenloom._chat.controls import Controls, Span
from tokenloom._chat.messages import calls_of, read_message, strings_in, with_final_text
from tokenloom._chat.origins import (
    DATA,
    MIXED,
    SEVERAL,
    TOOL_LIST,
    Fields,
    Traced,
    runs_between,
    traced,
)
from tokenloom._chat.prompts import Prompt
from tokenloom._chat.template import ChatTemplate
from tokenloom._chat.turns import Turns, block_spans

NO_LABELS = "the conversation has no message of the assistant to learn from, so it has no labels"
MISSPELT_ROLE = "a role differs from 'assistant' in case or spaces, so that message has no labels"
NO_TOOLS = "the chat template leaves out the tools"
NO_CALLS = "the chat template leaves out a tool call"
QUOTED_ARGUMENTS = (
    "the arguments of a tool call are JSON text, which the chat template quotes again or leaves "
    "out; give them as a dict"
)
_CONTINUED = "CONTINUE_FINAL_MESSAGE_TAG "  # transformers' own, so that templates treat it alike.


@dataclass(slots=True)
class Conversation:
    text: str
    data_edges: list[int]  # The start and end of each run that is not the template's own.
    sources: list[tuple[int, int]]  # The kind and owner of each of those.
    replies: set[int]  # The numbers of the assistant's messages.
    span_edges: list[int]  # The start and end of each span to label.
    doubts: list[str]  # What deserves a warning.
    all_data: str = ""  # If any run is MIXED, every string that it may hold.


@dataclass(frozen=True)
class Renderer:
    """A template, with the program's variables."""

    template: ChatTemplate
    variables: dict[str, Any]
    controls: Controls
    usual_prompt: Prompt  # The one after a single message of a user, which most replies have.

    @classmethod
    def of(
        cls, template: ChatTemplate, variables: dict[str, Any], controls: Controls
    ) -> "Renderer":
        prompt = Prompt(partial(_render_part, template, variables, {}), [_question()])
        return cls(template, variables, controls, prompt)

    def render(
        self,
        messages: list[Fields],
        times: dict[str, str],
        *,
        data: dict[str, Any],
        continued: str | None = None,
        labels: bool,
    ) -> Conversation:
        """times: gets what `strftime_now` gave. continued: the final field, where the text ends."""
        if continued:
            with_final_text(messages[-1], continued, _CONTINUED)
        variables, replies = {**self.variables, **data, "messages": messages}, _replies(messages)
        text = self.template.render(variables, replies, times)
        if continued:
            text = _cut_at_tag(text, continued)

        result, at = Conversation(str.__str__(text), [], [], replies, [], []), 0
        for kind, owner, length in text.runs:
            if length and (kind == DATA or kind == MIXED):  # noqa: SIM109
                result.data_edges += at, at + length
                result.sources.append((kind, owner))
                if kind == MIXED and not result.all_data:
                    result.all_data = "".join(strings_in([messages, data]))
            at += length
        result.doubts += _what_is_lost(result, messages, has_tools=bool(variables["tools"]))
        if labels:
            spans = self._spans(text, variables, times, result, is_open=bool(continued))
            result.span_edges += chain.from_iterable(span for span in spans if span[0] < span[1])
            if not replies or not (result.span_edges or result.doubts):
                result.doubts.append(NO_LABELS)
            elif len(replies) < sum(_looks_like_reply(message) for message in messages):
                result.doubts.append(MISSPELT_ROLE)
        return result

    def _spans(
        self,
        text: Traced,
        variables: dict[str, Any],
        times: dict[str, str],
        result: Conversation,
        *,
        is_open: bool,
    ) -> list[Span]:
        messages = variables["messages"]
        wanted = {n for n in result.replies if _weight(messages[n], n) != 0}
        if self.template.marks_generation:
            return block_spans(text, result.replies - wanted)
        prompts: dict[str | None, Prompt] = {}

        def prompt_length(opening: str, number: int) -> int | None:
            """The template is asked once for each role that a reply follows: time stays linear."""
            role = messages[number - 1]["role"] if number else None
            if role == "user":
                length = self.usual_prompt.length_in(opening)
                if length is not None and not opening[length:].strip():
                    return length
            if role not in prompts:
                prompts[role] = Prompt(
                    partial(_render_part, self.template, variables, times),
                    messages[:number] or [_question()],
                    in_parts=isinstance(messages[number].get("content"), list | tuple),
                )
            length = prompts[role].length_in(opening)
            if not number and not length:  # A first turn may write a preamble and have no header.
                first = Prompt(partial(_render_part, self.template, variables, times), [])
                length = first.length_in(opening) or length
            return self.usual_prompt.length_in(opening) if length is None else length

        turns = Turns(text, messages, self.controls, prompt_length, result.doubts)
        return turns.spans(wanted, has_prompt=variables["add_generation_prompt"], is_open=is_open)


def _cut_at_tag(text: Traced, field: str) -> Traced:
    """If the template trims the tag's space, it would trim those before the tag too."""
    if (end := text.rfind(_CONTINUED.strip())) < 0:
        raise ValueError(f"the chat template leaves out the final message's {field!r}")
    start = text[:end] if text.startswith(_CONTINUED, end) else text[:end].rstrip()
    return traced(start, runs_between(text.runs, 0, len(start)))


def _what_is_lost(
    result: Conversation, messages: list[Fields], *, has_tools: bool
) -> Iterator[str]:
    """Many templates silently drop tools or calls, or quote arguments that are JSON text."""
    calls = [(n, call) for n in result.replies for call in calls_of(messages[n])]
    if not calls and not has_tools:
        return
    written: dict[int, list[str]] = defaultdict(list)
    starts, ends = result.data_edges[::2], result.data_edges[1::2]
    for (_, owner), start, end in zip(result.sources, starts, ends, strict=True):
        written[owner].append(result.text[start:end])
    if SEVERAL in written:
        return
    if has_tools and TOOL_LIST not in written:
        yield NO_TOOLS
    for number, call in calls:
        own, name, arguments = "".join(written[number]), call.get("name"), call.get("arguments")
        if isinstance(name, str) and name not in own and json.dumps(name)[1:-1] not in own:
            yield NO_CALLS
        elif isinstance(arguments, str) and '"' in arguments and arguments.strip() not in own:
            yield QUOTED_ARGUMENTS


def _weight(message: Fields, number: int) -> float:
    if not isinstance(weight := message.get("weight", 1), int | float):
        raise TypeError(f"the weight of message {number} must be 0 or 1, not {weight!r:.60}")
    return weight


def _looks_like_reply(message: Fields) -> bool:
    return str.strip(message["role"]).lower() == "assistant"


def _replies(messages: list[Fields]) -> set[int]:
    return {message.owner for message in messages if message["role"] == "assistant"}


def _question() -> Fields:
    return read_message({"role": "user", "content": "?"}, 0)


def _render_part(
    template: ChatTemplate,
    variables: dict[str, Any],
    times: dict[str, str],
    messages: list[Fields],
    prompt: bool,
) -> Traced:
    changed = {"messages": messages, "add_generation_prompt": prompt}
    try:
        return template.render(variables | changed, _replies(messages), times)
    except ValueError:
        if (
            messages and type(messages[0].get("content")) is Blank
        ):  # Real text might not be refused.
            raise Inspected from None
        raise
