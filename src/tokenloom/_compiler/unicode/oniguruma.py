"""The character classes and case folding of Oniguruma, the reference's regex engine."""

import functools

from tokenloom._compiler.unicode import storage
from tokenloom._compiler.unicode.sets import CharSet


@functools.cache
def regex_class(spelling: str) -> CharSet:
    r"""The class spelled \d, \h, \s, \w, [\w] or like [[:alpha:]]. KeyError for any other.

    \w is the only one whose meaning depends on brackets: outside them it also takes ²³¹¼½¾.
    """
    return storage.parse_set(storage.read("regex_classes")[spelling])


@functools.cache
def regex_property(name: str) -> CharSet:
    r"""The class \p{name}. KeyError for an unknown name."""
    key = property_key(name)
    notation = _by_alias("regex_categories").get(key)
    return storage.parse_set(_by_alias("regex_properties")[key] if notation is None else notation)


def property_key(name: str) -> str:
    """Property names ignore letter case, spaces, hyphens and underscores."""
    return name.lower().replace(" ", "").replace("-", "").replace("_", "")


@functools.cache
def _by_alias(file: str) -> dict[str, str]:
    entries = storage.read(file).items()
    return {alias: notation for aliases, notation in entries for alias in aliases.split()}


@functools.cache
def case_variants() -> dict[str, str]:
    """For each character that matches another when case is ignored: all of them, ascending."""
    groups = [chr(first) + rest for first, rest in storage.read_mapping("case_variants").items()]
    return {char: group for group in groups for char in group}


@functools.cache
def long_case_folds() -> dict[str, str]:
    """The characters that fold to several, such as ß to ss."""
    return {chr(key): fold for key, fold in storage.read_mapping("long_case_folds").items()}
