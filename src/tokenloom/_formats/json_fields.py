"""Reading JSON whose shape is not trusted, so that each fault names its file and field."""

import json
import re
from collections.abc import Collection
from typing import Any, TypeVar

from tokenloom._errors import PLACE, FormatError, UnsupportedError
from tokenloom._spec import ID_LIMIT

T = TypeVar("T")

_REQUIRED: Any = object()
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


def decode_text(content: bytes, origin: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FormatError("not UTF-8 text. Save it as UTF-8.", file=origin, line=line) from None


def load_object(content: bytes, origin: str) -> "Fields":
    """Parse a document that must be a JSON object of valid Unicode."""
    text = decode_text(content, origin)
    if not text or text.isspace():
        raise FormatError(PLACE, " is empty. Download or save it again.", file=origin)
    try:
        document = json.loads(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise FormatError(
            f"not valid JSON ({error.msg}: column {error.colno}). "
            "If it was cut short, download or save it again.",
            file=origin,
            line=error.lineno,
        ) from None
    except UnicodeEncodeError as error:
        around = error.object[max(error.start - 20, 0) : error.end + 20]
        raise FormatError(f"a string holds a lone surrogate, in {around!a}", file=origin) from None
    except RecursionError:
        raise FormatError("the JSON is nested too deeply", file=origin) from None
    except ValueError:
        raise FormatError("a number has too many digits", file=origin) from None
    return Fields(document, origin)


def describe(value: object) -> str:
    """A JSON value in a few characters, for a message."""
    if isinstance(value, list | dict):
        return _KINDS[type(value)]
    shown = json.dumps(value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def is_id(value: object) -> bool:
    return type(value) is int and 0 <= value < ID_LIMIT


class Fields:
    """A JSON object and its place in a file. A null field counts as absent."""

    def __init__(self, values: object, origin: str, path: str = "") -> None:
        self.origin = origin
        self.path = path
        if not isinstance(values, dict):
            raise self.error("", f"must be a JSON object, not {describe(values)}")
        self.values: dict[str, Any] = values

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def _path_to(self, key: str) -> str:
        return ".".join(filter(None, (self.path, key)))

    def error(self, key: str, problem: str) -> FormatError:
        if not (key or self.path):
            return FormatError(PLACE, f" {problem}", file=self.origin)
        return FormatError(f"{self._path_to(key)} {problem}", file=self.origin)

    def unsupported(self, key: str, problem: str) -> UnsupportedError:
        return UnsupportedError(f"{self._path_to(key)} {problem}", file=self.origin)

    def optional(self, key: str, kind: type[T]) -> T | None:
        value = self.values.get(key)
        if value is not None and type(value) is not kind:
            raise self.error(key, f"must be {_KINDS[kind]}, not {describe(value)}")
        return value

    def get(self, key: str, kind: type[T], default: T = _REQUIRED) -> T:
        value = self.optional(key, kind)
        if value is not None:
            return value
        if default is _REQUIRED:
            raise self.error(key, "is missing")
        return default

    def integer(
        self, key: str, default: int = _REQUIRED, *, least: int = 0, below: int = 2**64
    ) -> int:
        value = self.get(key, int, default)
        if not least <= value < below:
            raise self.error(key, f"must be from {least} to {below - 1}, not {describe(value)}")
        return value

    def id(self, key: str, default: int = _REQUIRED) -> int:
        return self.integer(key, default, below=ID_LIMIT)

    def character(self, key: str) -> str:
        value = self.get(key, str)
        if len(value) != 1:
            raise self.error(key, f"must be one character, not {describe(value)}")
        return value

    def choice(self, key: str, choices: Collection[str], default: str = _REQUIRED) -> Any:
        value = self.get(key, str, default)
        if value not in choices:
            raise self.error(key, f"must be one of {', '.join(choices)}, not {describe(value)}")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), self.origin, self._path_to(key))

    def children(self, key: str) -> list["Fields"]:
        return [
            Fields(item, self.origin, f"{self._path_to(key)}[{index}]")
            for index, item in enumerate(self.get(key, list))
        ]
