"""Arrow columns of kept JSON values. No value is retyped with loss."""

import contextlib
import json
from typing import Any

import pyarrow as pa

_ARROW_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([str]): pa.large_string(),
}


def common_type(values: list[Any]) -> Any:
    """Numbers, truth values and lists of one type keep it; all else is kept as text."""
    if _kinds(values) == {list}:
        items = [item for value in values if value for item in value]
        if items and not any(isinstance(item, list | dict) for item in items):
            return pa.list_(common_type(items))
    return _ARROW_TYPES.get(_kinds(values), pa.large_string())


def column(values: list[Any], kind: Any, key: str, misfits: dict[int, str]) -> Any:
    """A value that does not fit becomes null, and `misfits` gets the reason under its row."""
    if _ARROW_TYPES.get(_kinds(values)) == kind:
        with contextlib.suppress(OverflowError, ValueError):
            return pa.array(values, kind)
    fitted = []
    for row, value in enumerate(values):
        try:
            fitted.append(_fitted(value, kind, key))
        except ValueError as error:
            fitted.append(None)
            misfits.setdefault(row, str(error))
    return pa.array(fitted, kind)


def half_surrogate(text: str, key: str) -> str | None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return f"{key!r} holds \\u{ord(text[error.start]):04x}, half of a surrogate pair"
    return None


def _kinds(values: list[Any]) -> frozenset[type]:
    return frozenset(map(type, values)) - {type(None)}


def _fitted(value: Any, kind: Any, key: str) -> Any:
    if value is None:
        return None
    if kind == pa.large_string():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if reason := half_surrogate(text, key):
            raise ValueError(reason)
        return text
    if pa.types.is_list(kind) and isinstance(value, list):
        return [_fitted(item, kind.value_type, key) for item in value]
    own_kind = _ARROW_TYPES.get(frozenset([type(value)]))
    if own_kind == kind or (own_kind, kind) == (pa.int64(), pa.float64()):
        with contextlib.suppress(OverflowError, pa.ArrowInvalid):
            return pa.scalar(value, kind).as_py()
    raise ValueError(f"{key!r} holds {value!r:.60}, but the file's first lines made it {kind}")
