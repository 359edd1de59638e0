"""Opens the pickles of release 0.1, which name private modules and fields as they were then."""

import sys
from importlib import import_module
from typing import Any

from tokenloom import _pickling

# The modules that are gone, and where to find what pickles take from each.
_MODULES: dict[str, Any] = {
    "tokenloom._encoder.compiled": lambda: {"_unpickle": _pickling.Compiled},
    "tokenloom._encoder.one_hot": lambda: vars(import_module("tokenloom._arrays.one_hot")),
    "tokenloom._encoder.tokenizer": lambda: {"Tokenizer": _pickling.Runtime},
    "tokenloom._formats.hash_table": lambda: {"HashTable": type("HashTable", (), {})},
}
_RENAMED_FIELDS = {
    "Decode": {"_tokenizer": "_runtime"},
    "JoinText": {"_tokenizer": "_runtime"},
    "TextColumns": {f"_{name}": name for name in ("columns", "sample_splits", "word_splits")},
    "_Sampler": {"_cuts": "_batch_splits"},
}


def set_state(self: object, state: Any) -> None:
    """The `__setstate__` of a class whose fields have changed. It takes today's state too."""
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    fields = {**(attributes or {}), **(slots or {})}
    for kind in type(self).__mro__:
        if kind.__module__.startswith("tokenloom") and kind.__name__ in _RENAMED_FIELDS:
            names = _RENAMED_FIELDS[kind.__name__]
            fields = {names.get(name, name): value for name, value in fields.items()}
    for name, value in fields.items():
        object.__setattr__(self, name, value)


class _OldModules:
    """An importer that Python asks last, and so only for a module that it cannot find."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in _MODULES:
            return None
        return import_module("importlib.machinery").ModuleSpec(name, self)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        vars(module).update(_MODULES[module.__name__]() | vars(module))


sys.meta_path.append(_OldModules())
