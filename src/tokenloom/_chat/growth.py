"""Estimates how many characters a filter or a string method will add, before it runs.

Only those whose arguments can make a result of any size are here. Each function takes the
arguments of the one it stands for, with the same names.
"""

import re
from collections.abc import Callable, Sized
from typing import Any, TypeAlias

Growth: TypeAlias = Callable[..., int]

_PERCENT_FIELD = re.compile(r"%(?:\([^()]*\))?([-+#*. \d]*)")
_BRACE_FIELD = re.compile(r"\{[^{}:]*:([^{}]*\{?)")


def _length(value: Any) -> int:
    """A width, which a template may give as a number or as a string."""
    return value if isinstance(value, int) else len(value) if isinstance(value, Sized) else 0


def _padded(value: Any, width: Any = 0, *_: Any) -> int:
    return _length(width) - len(str(value))


def _indented(s: Any, width: Any = 4, *_: Any, **__: Any) -> int:
    return (str(s).count("\n") + 1) * _length(width)


def _wrapped(
    s: Any, width: Any = 79, break_long_words: Any = True, wrapstring: Any = "", *_: Any, **__: Any
) -> int:
    return len(str(s)) // max(_length(width), 1) * _length(wrapstring)


def _tabs_expanded(text: str, tabsize: Any = 8) -> int:
    return text.count("\t") * _length(tabsize)


def _replaced(s: Any, old: Any, new: Any, count: Any = None) -> int:
    found = str(s).count(str(old))
    times = min(found, count) if isinstance(count, int) and count >= 0 else found
    return times * (len(str(new)) - len(str(old)))


def _joined(value: Any, d: Any = "", *_: Any, **__: Any) -> int:
    return _length(value) * len(str(d))


def _batched(value: Any, linecount: Any, fill_with: Any = None) -> int:
    return 0 if fill_with is None else _length(linecount) * (len(str(fill_with)) + 1)


def _sliced(value: Any, slices: Any, fill_with: Any = None) -> int:
    return _length(slices) * len(str([fill_with]))


def _json(x: Any, ensure_ascii: Any = False, indent: Any = None, *_: Any, **__: Any) -> int:
    return (str(x).count(",") + 1) * _length(indent) if indent else 0


def _widths(fields: list[str], values: list[Any]) -> int:
    """A field takes its width from an argument where it has `*`, or braces of its own."""
    written = " ".join(fields)
    widths = sum(map(int, re.findall(r"\d+", written)))
    if "*" in written or "{" in written:
        widths += sum(abs(value) for value in values if isinstance(value, int))
    return widths


def percent_formatted(text: Any, /, *values: Any, **_: Any) -> int:
    return _widths(_PERCENT_FIELD.findall(str(text)), [*values])


def _brace_formatted(text: str, /, *values: Any, **named: Any) -> int:
    return _widths(_BRACE_FIELD.findall(text), [*values, *named.values()])


OF_FILTERS: dict[str, Growth] = {
    "batch": _batched,
    "center": _padded,
    "format": percent_formatted,
    "indent": _indented,
    "join": _joined,
    "replace": _replaced,
    "slice": _sliced,
    "tojson": _json,
    "wordwrap": _wrapped,
}
OF_METHODS: dict[str, Growth] = {
    **dict.fromkeys(["center", "ljust", "rjust", "zfill"], _padded),
    **dict.fromkeys(["format", "format_map"], _brace_formatted),
    "expandtabs": _tabs_expanded,
    "join": lambda separator, items: _joined(items, separator),
    "replace": _replaced,
}
