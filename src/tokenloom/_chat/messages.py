"""Copies conversations into traced plain data, so that a template can call no object's method."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tokenloom._chat.origins import DATA, NOBODY, TOOL_LIST, TOOL_RESULT, Fields, Traced

_EXAMPLE = "{'role': 'user', 'content': 'Hello'}"
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_MEDIA_KEYS = ("image", "video", "audio", "bytes")
# A role or a type that is one word counts as the template's, which may build a token from it.
_NAMING_KEYS = ("role", "type")
# The assistant does not write its name, nor the results that Gemma and Apertus put in its message.
_OTHER_OWNERS = {"name": NOBODY, "tool_responses": TOOL_RESULT}
_RESULT_BLOCK = "tool_outputs"


def as_list(source: Any) -> list[Any] | None:
    """The items of a list or a column. None for anything else."""
    if hasattr(source, "to_pylist"):
        source = source.to_pylist()
    return list(source) if is_list(source) else None


def as_conversations(source: Any) -> tuple[list[Any], bool]:
    """The conversations, and whether `source` is a single one: a list of messages."""
    if (items := as_list(source)) is None:
        raise TypeError(
            f"chat() takes a list of messages such as {_EXAMPLE}, or a list of such lists, "
            f"not {source!r:.60}"
        )
    return ([items], True) if items and _fields(items[0]) is not None else (items, False)


def read_messages(conversation: Any) -> list[Fields]:
    if type(conversation) is not list and not is_list(conversation):
        raise TypeError(f"expected a list of messages such as {_EXAMPLE}, not {conversation!r:.60}")
    messages = [read_message(given, number) for number, given in enumerate(conversation)]
    if not messages:
        raise ValueError("the conversation is empty; give it a message")
    return messages


def read_message(given: Any, number: int) -> Fields:
    """As in transformers, a field that is None is absent, and reasoning has two names."""
    fields = given if type(given) is dict else _fields(given)
    if fields is None or not isinstance(role := fields.get("role"), str):
        raise TypeError(f"message {number} needs a role, as in {_EXAMPLE}; got {given!r:.60}")
    message = Fields()
    message.owner, message.has_turn = number, True
    content = fields.get("content")
    if len(fields) == 2 and type(content) is str and type(role) is str and role.isidentifier():
        message.update(fields, content=owned(content, number))  # The commonest form, but faster.
        return message
    for key, value in fields.items():
        if value is not None:
            name = key if type(key) is str and key.isidentifier() else owned(key, number)
            message[name] = _field(key, value, _OTHER_OWNERS.get(key, number))
    if not isinstance(content := message.get("content", ""), str | list | tuple | dict):
        raise TypeError(f"the content of message {number} must be text, not {content!r:.60}")
    if keys := [key for key in _REASONING_KEYS if key in message]:
        reasoning = message[keys[0]]
        aliased = {"thinking": reasoning, **message, "reasoning_content": reasoning}
        message.clear()
        message.update(aliased)
    return message


def owned(value: Any, owner: int | None) -> Any:
    """A copy made of JSON's types and tuples. With no owner, its text is the template's own."""
    if type(value) is str:
        if owner is None:
            return value
        text = Traced(value)
        text.runs = [(DATA, owner, len(value))]
        return text
    if value is None or type(value) in (int, float, bool):
        return value
    if type(value) is list:
        return [owned(item, owner) for item in value]
    if isinstance(value, str):
        return owned(str.__str__(value), owner)  # The value of an enum, not its name.
    if (fields := value if type(value) is dict else _fields(value)) is not None:
        return _owned_fields(fields, owner)
    if hasattr(value, "tolist"):
        return owned(value.tolist(), owner)
    if is_list(value):
        return (tuple if isinstance(value, tuple) else list)(owned(item, owner) for item in value)
    raise TypeError(
        f"a chat template takes text, numbers, lists and dicts, not {type(value).__name__}; "
        "describe a tool by its JSON schema"
    )


def calls_of(message: Any) -> list[dict[str, Any]]:
    """The `name` and `arguments` of each of its tool calls."""
    calls = message.get("tool_calls")
    if not isinstance(calls, list | tuple):
        return []
    found = (call.get("function", call) for call in calls if isinstance(call, dict))
    return [call for call in found if isinstance(call, dict)]


def traced_data(tools: Any, documents: Any) -> dict[str, Any]:
    """The template's variables for those that are given."""
    data = {} if tools is None else {"tools": owned(tools, TOOL_LIST)}
    return data if documents is None else data | {"documents": owned(documents, NOBODY)}


def with_final_text(message: Fields, key: str, addition: str) -> None:
    """Appends to the text that `continue_final_message` continues."""
    value = message.get(key)
    holders: list[dict[str, Any]] = [message]
    keys = [key]
    if key in _REASONING_KEYS:
        keys = [each for each in _REASONING_KEYS if message.get(each) == value]
    elif isinstance(value, list | tuple):
        holders, keys = [p for p in value if isinstance(p, dict) and "text" in p][-1:], ["text"]
    if not holders or not keys or not isinstance(holders[0].get(keys[0]), str):
        raise ValueError(f"the final message has no text in {key!r} to continue")
    for each in keys:
        holders[0][each] = owned(holders[0][each] + addition, message.owner)


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from strings_in(item)


def is_list(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping) or hasattr(value, "model_dump"):
        return False
    return isinstance(value, Iterable)


def _owned_fields(fields: Mapping[Any, Any], owner: int | None) -> dict[Any, Any]:
    if owner is None:
        return {owned(key, None): owned(value, None) for key, value in fields.items()}
    copy = Fields()
    copy.has_turn = owner == TOOL_RESULT or (owner >= 0 and fields.get("type") == _RESULT_BLOCK)
    copy.owner = owner = TOOL_RESULT if copy.has_turn else owner
    for key, value in fields.items():
        copy[owned(key, owner)] = _field(key, value, owner)
    return copy


def _field(key: Any, value: Any, owner: int) -> Any:
    if key in _NAMING_KEYS and isinstance(value, str) and value.isidentifier():
        return str.__str__(value)
    if key in _MEDIA_KEYS and not isinstance(value, str | int | float | list | Mapping | None):
        return f"<{type(value).__name__}>"  # A template asks only whether it is there.
    return owned(value, owner)


def _fields(value: Any) -> Any:
    """Those of a mapping, a dataclass or a pydantic model; else None."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.model_dump() if hasattr(value, "model_dump") else None
