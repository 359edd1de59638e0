"""Conversations to a batch, through the model's chat template."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.ragged import splits_of
from tokenloom._arrays.template import RowRules, Template
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._chat.controls import Controls, Ints, Placeholders
from tokenloom._chat.messages import (
    Message,
    as_conversations,
    plain,
    read_messages,
    strings_in,
    with_strings,
)
from tokenloom._chat.spans import Span, inferred_spans, marked_spans
from tokenloom._chat.template import compile_template
from tokenloom._core import Request
from tokenloom._errors import InputError, Option, placed, warn
from tokenloom._options import refuse_unknown_options
from tokenloom._rows.pad import Pad, PadOptions, layout_of
from tokenloom._runtime.calls import ChatOptions, plan_call, processed

if TYPE_CHECKING:
    from tokenloom._runtime.runtime import Runtime

_OWN_VARIABLES = ("messages", "tools", "documents", "add_generation_prompt")
_CHATS: "WeakKeyDictionary[Runtime, dict[str, Chat]]" = WeakKeyDictionary()


def encode_chats(runtime: "Runtime", process: Any, source: Any, options: ChatOptions) -> Any:
    if "add_special_tokens" in options:
        raise TypeError("chat() has no option 'add_special_tokens': the chat template writes them")
    refuse_unknown_options(options, ChatOptions.__annotations__, where="chat()")
    chat = _chat_for(runtime, has_tools=options.get("tools") is not None)
    pad_options = {k: v for k, v in options.items() if k in PadOptions.__annotations__}
    process = plan_call(process, chat.rules, **pad_options).process
    if options.get("labels") and not isinstance(process, Pad):
        raise TypeError("labels=True needs a Pad as the process stage")

    tokens, labels = chat.tokenize(as_conversations(source), options)
    batch = processed(process, tokens)
    if labels is not None:
        layout = replace(layout_of(process, chat.rules), pad_id=IGNORED_LABEL)
        batch["labels"] = layout.batch(layout.lay_out(labels))["input_ids"]
        if len(tokens) and not (batch["labels"] != IGNORED_LABEL).any():
            warn(
                "every label is -100, so the loss would be NaN: no message has the role "
                "'assistant', or max_length cuts them all"
            )
    return batch


def _chat_for(runtime: "Runtime", has_tools: bool) -> "Chat":
    """Like transformers, this prefers a template named "tool_use" when there are tools."""
    settings = runtime.compiled.settings
    for_tools = dict(settings.named_chat_templates).get("tool_use") if has_tools else None
    template = for_tools or settings.chat_template
    if not template:
        raise InputError(
            "this model has no chat template; pass one as ",
            Option("chat_template", text="chat_template= to tokenloom.load"),
        )
    chats = _CHATS.setdefault(runtime, {})
    return chats.get(template) or chats.setdefault(template, Chat(runtime, template))


class Rendered(NamedTuple):
    text: str
    hidden: list[int]  # Where a message spells a special token, which must stay text.
    spans: list[Span]  # What the assistant writes, if labels are wanted.


class Chat:
    def __init__(self, runtime: "Runtime", template: str) -> None:
        settings = runtime.compiled.settings
        self._template = compile_template(template)
        self._controls = Controls(runtime)
        self._roles = {f"{name}_token": role.token for name, role in settings.roles.items()}
        self._roles |= dict(settings.named_tokens)
        # A chat template writes its own start token, so the model's other template is left out.
        self.rules = RowRules(Template(), settings, runtime.rules.id_count, runtime.rules.threads)

    def tokenize(self, rows: list[Any], options: ChatOptions) -> tuple[Tokens, Tokens | None]:
        """The ids, and the labels if they are wanted."""
        given = {name: plain(options.get(name)) for name in ("tools", "documents")}
        variables = self._roles | _checked_variables(options.get("variables"))
        variables["add_generation_prompt"] = bool(options.get("add_generation_prompt"))
        wants_labels = bool(options.get("labels"))
        rendered = []
        for row, conversation in enumerate(rows):
            try:
                data = {"messages": read_messages(conversation), **given}
                rendered.append(self._render(data, variables, wants_labels))
            except (TypeError, ValueError) as error:
                raise placed(error, row=row) from error.__cause__

        is_aligned = wants_labels or any(each.hidden for each in rendered)
        tokens = self._controls.tokenize(
            [each.text for each in rendered], Request(align=is_aligned)
        )
        if not is_aligned:
            return make_tokens(tokens.ids, tokens.row_splits, None, None, self.rules), None
        ids, labels = [], []
        for each, start, row_ids in zip(rendered, tokens.row_splits, tokens, strict=False):
            spans = tokens.offsets[start : start + len(row_ids)]
            if each.hidden:
                row_ids, spans = self._controls.as_text(each.text, row_ids, spans, each.hidden)
            ids.append(row_ids)
            labels.append(_labels(row_ids, spans, each.spans))
        return self._rows(ids), self._rows(labels) if wants_labels else None

    def _render(self, data: dict[str, Any], variables: dict[str, Any], labels: bool) -> Rendered:
        """`data` is what users wrote. `variables` are the program's, and may be special tokens."""
        strings = list(strings_in(data))
        taken = "".join([*strings, *strings_in(variables), self._template.source])
        taken.encode()  # Refuses a lone surrogate while the row is known.
        placeholders = Placeholders(taken)
        if replacements := self._controls.hide(strings, placeholders):
            data = with_strings(data, replacements)
        variables = variables | data
        unescaped = "".join(placeholders.by_char.values())
        text = self._template.render(variables, unescaped=unescaped)

        spans: list[Span] | None = None if labels else []
        if spans is None and self._template.marks_generation:
            marks = placeholders.unused() + placeholders.unused()
            marked = self._template.render(variables, unescaped=unescaped, marks=marks)
            spans = marked_spans(text, marked, marks)
        if spans is None:
            probe = placeholders.unused()

            def render(messages: list[Message], prompt: bool) -> str:
                changed = {"messages": messages, "add_generation_prompt": prompt}
                return self._template.render(variables | changed, unescaped=unescaped + probe)

            messages, closing = data["messages"], self._controls.closing_token
            answered = render(messages, False) if variables["add_generation_prompt"] else text
            spans = inferred_spans(answered, messages, render, probe, closing)
        return Rendered(placeholders.reveal(text), placeholders.places(text), spans)

    def _rows(self, rows: list[Ints]) -> Tokens:
        ids = np.concatenate([np.empty(0, np.int32), *rows])
        return make_tokens(ids, splits_of(map(len, rows)), None, None, self.rules)


def _checked_variables(variables: Any) -> dict[str, Any]:
    if not isinstance(variables, Mapping | None):
        raise TypeError(f"variables must be a dict of names and values, not {variables!r:.60}")
    checked: dict[str, Any] = plain(variables or {})
    for name in checked.keys() & _OWN_VARIABLES:
        raise TypeError(f"pass {name} to chat() itself, not among its variables")
    return checked


def _labels(ids: Ints, token_spans: Ints, spans: list[Span]) -> Ints:
    """A token is the assistant's if any of its characters is."""
    labels = np.full_like(ids, IGNORED_LABEL)
    for start, end in spans:
        if start < end:
            chosen = (token_spans[:, 1] > start) & (token_spans[:, 0] < end)
            labels[chosen] = ids[chosen]
    return labels
