"""Reads conversations into plain data, so that a template can call no method of an object."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

Message: TypeAlias = dict[str, Any]

_EXAMPLE = "{'role': 'user', 'content': 'Hello'}"
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")


def as_conversations(source: Any) -> list[Any]:
    """A list of messages is one conversation, and a list of those a batch."""
    if hasattr(source, "to_pylist"):
        source = source.to_pylist()
    if not _is_list(source):
        raise TypeError(
            f"chat() takes a list of messages such as {_EXAMPLE}, or a list of such lists, "
            f"not {source!r:.60}"
        )
    items = list(source)
    return [items] if items and _fields(items[0]) is not None else items


def read_messages(conversation: Any) -> list[Message]:
    """As in transformers, a field that is None is absent, and reasoning has two names."""
    if not _is_list(conversation):
        raise TypeError(f"expected a list of messages such as {_EXAMPLE}, not {conversation!r:.60}")
    messages = []
    for number, given in enumerate(plain(conversation)):
        if not isinstance(given, dict) or not isinstance(given.get("role"), str):
            raise TypeError(f"message {number} needs a role, as in {_EXAMPLE}; got {given!r:.60}")
        message = {key: value for key, value in given.items() if value is not None}
        if not isinstance(content := message.get("content", ""), str | list | tuple | dict):
            raise TypeError(f"the content of message {number} must be text, not {content!r:.60}")
        if keys := [key for key in _REASONING_KEYS if key in message]:
            reasoning = message[keys[0]]
            message = {"thinking": reasoning, **message, "reasoning_content": reasoning}
        messages.append(message)
    if not messages:
        raise ValueError("the conversation is empty; give it a message")
    return messages


def plain(value: Any) -> Any:
    """A copy made of JSON's types and tuples."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # The value of an enum, not its name.
    if (fields := _fields(value)) is not None:
        return {plain(key): plain(item) for key, item in fields.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if _is_list(value):
        return (tuple if isinstance(value, tuple) else list)(map(plain, value))
    raise TypeError(
        f"a chat template takes text, numbers, lists and dicts, not {type(value).__name__}; "
        "describe a tool by its JSON schema"
    )


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from strings_in(item)


def with_strings(value: Any, replacements: dict[str, str]) -> Any:
    if isinstance(value, str):
        return replacements.get(value, value)
    if isinstance(value, dict):
        return dict(with_strings(list(value.items()), replacements))
    if isinstance(value, list | tuple):
        return type(value)(with_strings(item, replacements) for item in value)
    return value


def _fields(value: Any) -> Any:
    """Those of a mapping, a dataclass or a pydantic model; else None."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.model_dump() if hasattr(value, "model_dump") else None


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
