"""Encodings by name: the published ones, and those of plug-ins written for tiktoken."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from tokenloom.compat.tiktoken._encoding import Encoding, published_encoding
from tokenloom.compat.tiktoken._published import PUBLISHED

_LOADED: dict[str, Encoding] = {}


def get_encoding(encoding_name: str) -> Encoding:
    """The one `Encoding` called `encoding_name`. Its file is kept in tiktoken's cache.

    >>> import tokenloom.compat.tiktoken as tiktoken
    >>> tiktoken.get_encoding("cl100k_base").encode("red fox")
    [1171, 39935]
    """
    if not isinstance(encoding_name, str):
        raise ValueError(f"Expected a string as the encoding's name, not {encoding_name!r:.80}")
    # No lock is held, which a fork could copy. If two threads load at once, the first result wins.
    return _LOADED.get(encoding_name) or _LOADED.setdefault(encoding_name, _load(encoding_name))


def list_encoding_names() -> list[str]:
    """The names that `get_encoding` takes.

    >>> import tokenloom.compat.tiktoken as tiktoken
    >>> "o200k_base" in tiktoken.list_encoding_names()
    True
    """
    return list(PUBLISHED | _plug_ins())


def _load(name: str) -> Encoding:
    if name in PUBLISHED:
        return published_encoding(name)
    if name in _plug_ins():
        return Encoding(**_plug_ins()[name]())
    raise ValueError(
        f"Unknown encoding {name!r:.80}. The encodings are {', '.join(list_encoding_names())}; "
        "for the name of a model, use encoding_for_model."
    )


@functools.cache
def _plug_ins() -> dict[str, Callable[[], dict[str, Any]]]:
    """A plug-in is a module in the namespace package `tiktoken_ext`."""
    import pkgutil

    try:
        namespace = import_module("tiktoken_ext")
    except ModuleNotFoundError:
        return {}
    constructors: dict[str, Callable[[], dict[str, Any]]] = {}
    for found in pkgutil.iter_modules(namespace.__path__, "tiktoken_ext."):
        if found.name == "tiktoken_ext.openai_public":  # tiktoken's own, which PUBLISHED replaces.
            continue
        offered = getattr(import_module(found.name), "ENCODING_CONSTRUCTORS", None)
        if offered is None:
            raise ValueError(f"The plug-in {found.name} must define ENCODING_CONSTRUCTORS")
        if taken := sorted(offered.keys() & {*PUBLISHED, *constructors}):
            raise ValueError(
                f"The plug-in {found.name} defines {taken[0]!r}, but that name is taken"
            )
        constructors |= offered
    return constructors
