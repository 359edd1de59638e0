"""The encoder's three chat methods: their options, and the shape of their results."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tokens import Tokens, make_tokens, with_labels
from tokenloom._chat.chat import Chat, chat_of
from tokenloom._chat.conversation import NO_LABELS, Conversation
from tokenloom._chat.messages import as_conversations, as_list, is_list, owned, traced_data
from tokenloom._errors import InputError, Option, placed, warn
from tokenloom._options import one_of, refuse_unknown_options
from tokenloom._rows.pad import Pad, PadOptions, TruncationOptions, layout_of
from tokenloom._runtime.calls import (
    ChatOptions,
    RenderChatOptions,
    TokenizeChatOptions,
    plan_call,
    processed,
)
from tokenloom._runtime.runtime import Runtime

_OWN_VARIABLES = ("messages", "tools", "documents", "add_generation_prompt")
_NOTHING_TO_LEARN = (
    "every label is -100, so the loss would be NaN: no message has the role 'assistant', "
    "or max_length cuts them all"
)


def render_chats(runtime: Runtime, source: Any, options: Mapping[str, Any]) -> str | list[str]:
    refuse_unknown_options(options, RenderChatOptions.__annotations__, where="render_chat()")
    chat = chat_of(runtime)
    rows, is_single = as_conversations(source)
    conversations = _rendered(chat, rows, options)
    _warn_of_doubts(conversations)
    texts = [each.text for each in conversations]
    return texts[0] if is_single else texts


def tokenize_chats(runtime: Runtime, source: Any, options: Mapping[str, Any]) -> Tokens:
    _check_names(options, TokenizeChatOptions, "tokenize_chat()")
    chat = chat_of(runtime)
    pad = Pad(**{k: v for k, v in options.items() if k in TruncationOptions.__annotations__})
    layout = layout_of(pad, chat.rules, padded=False)
    tokens, labels = _tokenized(chat, source, options)
    rows = layout.finished_tokens(layout.lay_out(tokens))
    if labels is None:
        return rows
    kept = layout.lay_out(labels)[0]["input_ids"]
    _check_labels(kept, len(tokens))
    return with_labels(rows, kept)


def encode_chats(runtime: Runtime, process: Any, source: Any, options: Mapping[str, Any]) -> Any:
    _check_names(options, ChatOptions, "chat()")
    chat = chat_of(runtime)
    pad_options = {k: v for k, v in options.items() if k in PadOptions.__annotations__}
    if isinstance(process, Pad) and process.append_eos:
        pad_options["append_eos"] = False
    if pad_options:
        process = plan_call(process, chat.rules, **pad_options).process
    if options.get("labels") and not isinstance(process, Pad):
        raise TypeError("labels=True needs a Pad as the process stage; or use tokenize_chat")

    tokens, labels = _tokenized(chat, source, options)
    batch = processed(process, tokens)
    if labels is not None:
        layout = replace(layout_of(process, chat.rules), pad_id=IGNORED_LABEL)
        batch["labels"] = layout.batch(layout.lay_out(labels))["input_ids"]
        _check_labels(batch["labels"], len(tokens))
    return batch


def checked_variables(variables: Any) -> dict[str, Any]:
    if not isinstance(variables, Mapping | None):
        raise TypeError(f"variables must be a dict of names and values, not {variables!r:.60}")
    checked: dict[str, Any] = owned(variables, None) if variables else {}
    for name in checked.keys() & _OWN_VARIABLES:
        raise TypeError(f"pass {name} to chat() itself, not among its variables")
    return checked


def _check_names(options: Mapping[str, Any], known: type, where: str) -> None:
    for name in options.keys() & {"add_special_tokens", "append_eos"}:
        raise TypeError(f"{where} has no option {name!r}: the chat template writes them")
    refuse_unknown_options(options, known.__annotations__, where=where)


def _rendered(chat: Chat, rows: list[Any], options: Mapping[str, Any]) -> list[Conversation]:
    variables = checked_variables(options.get("variables"))
    variables["add_generation_prompt"] = bool(options.get("add_generation_prompt"))
    continued = options.get("continue_final_message")
    if not isinstance(continued, str):
        continued = one_of("continue_final_message", continued, None, True, False) and "content"
    if continued and variables["add_generation_prompt"]:
        raise ValueError(
            "continue_final_message ends inside the last turn, and add_generation_prompt opens "
            "another; pass one of them"
        )
    tools, documents = (_for_each_row(n, options.get(n), len(rows)) for n in ("tools", "documents"))
    labels, conversations = bool(options.get("labels")), []
    for row, messages in enumerate(rows):
        try:
            if (
                not row
                or tools[row] is not tools[row - 1]
                or documents[row] is not documents[row - 1]
            ):
                data = traced_data(tools[row], documents[row])
            rendered = chat.render(messages, variables, data, continued=continued, labels=labels)
        except (TypeError, ValueError) as error:
            raise placed(error, row=row) from error.__cause__
        except RecursionError:
            raise InputError("its data is nested too deeply, or holds itself", row=row) from None
        conversations.append(rendered)
    return conversations


def _for_each_row(name: str, given: Any, count: int) -> list[Any]:
    """A list of dicts is for all rows. A list of such lists, or of None, has one for each."""
    items = None if given is None else as_list(given)
    if items is None and given:
        warn(
            Option(name),
            f" takes a list of dicts, not {given!r:.60}; most templates would loop over its "
            "keys or characters",
        )
    if not items or not all(item is None or is_list(item) for item in items):
        return [given if items is None else items] * count
    if len(items) != count:
        raise ValueError(
            f"there are {count} conversations but {len(items)} lists of {name}; pass one list for "
            "each, or a single list of dicts for all"
        )
    return items


def _tokenized(chat: Chat, source: Any, options: Mapping[str, Any]) -> tuple[Tokens, Tokens | None]:
    """The ids, and the labels if they are wanted."""
    allowed = chat.allowed_ids(options.get("allowed_special"))
    conversations = _rendered(chat, as_conversations(source)[0], options)
    encoded = chat.tokenize(conversations, allowed, labels=bool(options.get("labels")))
    for row, error in encoded.refused.items():
        raise placed(error, row=row)
    _warn_of_doubts(conversations)
    tokens = make_tokens(encoded.ids, encoded.row_splits, None, None, chat.rules)
    if encoded.labels is None:
        return tokens, None
    return tokens, make_tokens(encoded.labels, encoded.row_splits, None, None, chat.rules)


def _warn_of_doubts(conversations: list[Conversation]) -> None:
    """Each kind once for a call, at its first row."""
    rows: dict[str, list[int]] = {}
    for row, each in enumerate(conversations):
        for doubt in dict.fromkeys(each.doubts):
            rows.setdefault(doubt, []).append(row)
    for doubt, (first, *others) in rows.items():
        if doubt != NO_LABELS or len(others) + 1 < len(
            conversations
        ):  # Else `_check_labels` warns.
            warn(f"row {first}", f" and {len(others):,} more" if others else "", ": ", doubt)


def _check_labels(labels: Any, rows: int) -> None:
    if rows and not (labels != IGNORED_LABEL).any():
        warn(_NOTHING_TO_LEARN)
