"""The ways in which data sets lay a conversation out in a row, each read as a list of messages."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from tokenloom._errors import FormatError, Option

OTHER_COLUMNS = ("system", "tools", "documents", "chat_template_kwargs")
_LAYOUTS = (("messages",), ("conversations",), ("conversation",), ("prompt", "completion"))
_SHAREGPT_ROLES = {
    **dict.fromkeys(["human", "user"], "user"),
    **dict.fromkeys(["gpt", "assistant", "chatgpt", "bing", "bard", "model"], "assistant"),
    **dict.fromkeys(["observation", "tool", "function_response"], "tool"),
    "system": "system",
    "function_call": "assistant",
}


class ChatRow(NamedTuple):
    messages: list[Any]
    tools: list[Any] | None
    documents: list[Any] | None
    variables: dict[str, Any]


def conversation_columns(names: Collection[str], column: str | None, file: str) -> tuple[str, ...]:
    if layout := _layout(names, column):
        return layout
    listed = ", ".join(repr(name[:60]) for name in list(names)[:40]) or "none"
    reason = f"{file} has no column {_wanted(column)}. Its columns are: {listed}. Pick one with "
    raise FormatError(reason, Option("column"))


def read_chat_row(record: dict[str, Any], column: str | None) -> ChatRow:
    """A ValueError says what is wrong with it."""
    messages: Any = record.get(column or "messages")
    if len(record) == 1 and type(messages) is list and messages and _role(messages[0]):
        return ChatRow(messages, None, None, {})  # The commonest layout, but faster.
    fields = {name: value for name, value in record.items() if value is not None}
    if not (layout := _layout(fields, column)):
        raise ValueError(f"has no {_wanted(column)}, only {[name[:60] for name in fields][:10]}")
    tools = _decoded(fields, "tools", list)
    if len(layout) == 2:
        # As in TRL, only the completion is learned, whatever turns the prompt holds.
        prompt = _turns(fields["prompt"], "prompt", "user")
        messages = [m | {"weight": 0} if _role(m) == "assistant" else m for m in prompt]
        messages += _turns(fields["completion"], "completion", "assistant")
    else:
        messages = _decoded(fields, layout[0], list) or []
        if messages and isinstance(messages[0], dict) and "from" in messages[0]:
            messages = [_from_sharegpt(turn, number) for number, turn in enumerate(messages)]
            tools = tools and [t if "function" in t else _function(t) for t in _objects(tools)]
    if fields.get("system") and messages and _role(messages[0]) != "system":
        messages = [{"role": "system", "content": fields["system"]}, *messages]
    variables = _decoded(fields, "chat_template_kwargs", dict) or {}
    return ChatRow(messages, tools, _decoded(fields, "documents", list), variables)


def _layout(names: Collection[str], column: str | None) -> tuple[str, ...] | None:
    for layout in _LAYOUTS if column is None else [(column,)]:
        if layout[0] in names and layout[-1] in names:
            return layout
    return None


def _wanted(column: str | None) -> str:
    return repr(column) if column else "'messages', 'conversations', or 'prompt' and 'completion'"


def _decoded(fields: dict[str, Any], name: str, kind: type) -> Any:
    """A list or an object, which many data sets store as JSON text. None if it is empty."""
    value = fields.get(name)
    if isinstance(value, str):
        value = _json(value, repr(name)) if value.strip() else None
    if value is not None and not isinstance(value, kind):
        wanted = "a list" if kind is list else "an object"
        raise ValueError(f"{name!r} must be {wanted}, not {value!r:.60}")
    return value or None


def _json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (RecursionError, ValueError):
        raise ValueError(f"{name} is text that is not JSON: {text!r:.60}") from None


def _turns(value: Any, name: str, role: str) -> list[Any]:
    if not isinstance(value, str | list):
        raise ValueError(f"{name!r} must be text or a list of messages, not {value!r:.60}")
    return [{"role": role, "content": value}] if isinstance(value, str) else value


def _role(message: Any) -> Any:
    return message.get("role") if isinstance(message, dict) else None


def _from_sharegpt(turn: Any, number: int) -> dict[str, Any]:
    speaker = str(turn.get("from")).lower() if isinstance(turn, dict) else None
    if speaker not in _SHAREGPT_ROLES or turn.get("value") is None:
        raise ValueError(
            f"turn {number} needs a 'value', and a 'from' that is one of "
            f"{', '.join(_SHAREGPT_ROLES)}; got {turn!r:.60}"
        )
    message = {key: value for key, value in turn.items() if key not in ("from", "value")}
    message |= {"role": _SHAREGPT_ROLES[speaker], "content": turn["value"]}
    if speaker == "function_call":
        calls = turn["value"]
        calls = _json(calls, f"turn {number}") if isinstance(calls, str) else calls
        listed = _objects(calls if isinstance(calls, list) else [calls])
        message |= {"content": "", "tool_calls": list(map(_function, listed))}
    return message


def _objects(values: list[Any]) -> list[dict[str, Any]]:
    for value in values:
        if not isinstance(value, dict):
            raise ValueError(f"a tool or a call must be an object with a name, not {value!r:.60}")
    return values


def _function(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": fields}
