"""Keeps private paths out of pickles, so that the package can be rearranged under them.

A pickle names the public classes and functions, `_errors`, and this module, none of which may
move. It refers to anything else by a key of `_HOMES`, and it records `VERSION`. Raise that
whenever what a class stores changes, and convert the older state in `_old_paths.py`.
"""

import copyreg
import sys
from importlib import import_module
from typing import Any, TypeVar, cast

from tokenloom._errors import FormatError

_T = TypeVar("_T")

VERSION = 1

# A key is never changed or removed. Its value follows the definition wherever that goes.
_HOMES = {
    "Comparison": "vocabulary._report.Comparison",
    "Compiled": "_runtime.compiled._unpickle",
    "CudfRows": "compat.cudf._rows.Rows",
    "CudfVocabulary": "compat.cudf._vocabulary.LoadedVocabulary",
    "CudfWindows": "compat.cudf._options.Windows",
    "Decode": "_encoder.stages.Decode",
    "DrawnText": "vocabulary._measures.DrawnText",
    "Extras": "_arrays.batch.Extras",
    "Finish": "_arrays.tokens.Finish",
    "JoinText": "_encoder.stages.JoinText",
    "Measures": "vocabulary._measures.Measures",
    "OneHot": "_arrays.one_hot.OneHot",
    "Recipe": "training._masking.recipe.Recipe",
    "Role": "_spec.settings.Role",
    "RowRules": "_arrays.template.RowRules",
    "Runtime": "_runtime.runtime.Runtime",
    "Settings": "_spec.settings.Settings",
    "SharedEpoch": "training._masking.epoch.SharedEpoch",
    "SplitWord": "vocabulary._measures.SplitWord",
    "Stages": "_encoder.stages.Stages",
    "Template": "_arrays.template.Template",
    "TextColumns": "_arrays.texts.TextColumns",
    "TokenKinds": "training._masking.candidates.TokenKinds",
    "Tokenizing": "corpus._rows.Tokenizing",
    "WordFinder": "training._masking.words.WordFinder",
    "Wrapped": "compat.transformers._wrapped._blank",
    "annotate": "_arrays.texts.annotate",
    "identity": "_encoder.stages.identity",
    "rjieba_words": "training._masking.segmenters.rjieba_words",
}
_KEYS = {f"tokenloom.{home}": key for key, home in _HOMES.items()}


def stable(definition: _T) -> _T:
    """Marks a class or function of `_HOMES`. A function's key must be its name."""
    if isinstance(definition, type):
        definition.__reduce_ex__ = _reduce  # type: ignore[method-assign, assignment]
    else:
        definition.__module__ = __name__  # Pickle then finds it through `__getattr__` below.
    return definition


def publish(module_name: str) -> None:
    """Makes a public module the home of all that it exports."""
    module = sys.modules[module_name]
    for name in module.__all__:
        stable(getattr(module, name)).__module__ = module_name


def _reduce(self: object, protocol: int) -> tuple[Any, ...]:
    """What the object would give pickle, with the version added and its maker as a key."""
    make, arguments, *rest = cast(Any, object.__reduce_ex__(self, 2))
    restore: Any = call
    if make is copyreg.__newobj__:  # type: ignore[attr-defined]
        restore, (make, *arguments) = new, arguments
    path = f"{getattr(make, '__module__', '')}.{getattr(make, '__qualname__', '')}"
    return restore, (VERSION, _KEYS.get(path, make), *arguments), *rest


def new(version: int, kind: Any, *arguments: Any) -> Any:
    """An instance whose state pickle sets next."""
    kind = _find(version, kind)
    return kind.__new__(kind, *arguments)


def call(version: int, make: Any, *arguments: Any) -> Any:
    return _find(version, make)(*arguments)


def _find(version: int, maker: Any) -> Any:
    if version > VERSION:
        raise FormatError("this pickle was made by a later tokenloom; upgrade to open it")
    return __getattr__(maker) if isinstance(maker, str) else maker


def __getattr__(key: str) -> Any:
    if key not in _HOMES:
        raise AttributeError(f"this tokenloom has no {key!r}; if a pickle names it, upgrade")
    module, _, name = f"tokenloom.{_HOMES[key]}".rpartition(".")
    return getattr(import_module(module), name)
