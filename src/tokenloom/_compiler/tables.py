"""Tables: the named flat arrays that native/base/tables.h reads."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tables: TypeAlias = dict[str, NDArray[Any]]
Tree: TypeAlias = Mapping[str, object]


def flatten(tree: Tree) -> Tables:
    """Name each leaf of nested dicts and lists by its dotted path, and make it a 1-D array.

    A list also stores its length as `count`. Text becomes UTF-8, and None is left out.
    """
    tables: Tables = {}
    for name, value in tree.items():
        if isinstance(value, list):
            value = {"count": len(value)} | {str(i): item for i, item in enumerate(value)}
        if isinstance(value, Mapping):
            tables |= {f"{name}.{inner}": array for inner, array in flatten(value).items()}
        elif value is not None:
            tables[name] = _as_array(value)
    return tables


def scope(tables: Tables, name: str) -> Tables:
    """The tables under `name`, with that part of their path removed."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): a for key, a in tables.items() if key.startswith(prefix)}


def _as_array(value: object) -> NDArray[Any]:
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if isinstance(value, int):
        return np.array([value], np.int64)
    return np.ascontiguousarray(value).reshape(-1)
