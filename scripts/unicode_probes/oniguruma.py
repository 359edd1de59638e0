"""Probes of the regex engine behind Split and Replace."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from regex._regex_core import PROPERTIES  # Only as a list of names to try.
from tokenizers import Regex, decoders

from tokenloom._compiler.unicode import CharSet
from tokenloom._compiler.unicode.oniguruma import property_key
from unicode_probes import CHARACTERS, Entries, mapping_entries, set_entries, text_of

POSIX_NAMES = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"


def classes() -> Entries:
    sets = {spelling: _matching(spelling) for spelling in [r"\d", r"\h", r"\s", r"\w", r"[\w]"]}
    for spelling in [r"\d", r"\h", r"\s"]:
        assert _matching(f"[{spelling}]") == sets[spelling]
    brackets = [f"[[:{name}:]]" for name in POSIX_NAMES.split()]
    return set_entries(sets | {spelling: _matching(spelling) for spelling in brackets})


def categories() -> Entries:
    return _property_entries(_values("GC"))


def properties() -> Entries:
    """Scripts, blocks and binary properties."""
    names = {*_values("SCRIPT"), *map(property_key, PROPERTIES), *POSIX_NAMES.split()}
    names |= {f"in{block}" for block in _values("BLOCK")} | {"any", "newline"}
    return _property_entries(names - _values("GC"))


def case_variants() -> Entries:
    """The first of each group of characters that match one another, and the others."""
    cased = text_of(_matching(r"[\p{Cased}\p{CWCF}\p{CWCM}]"))
    assert _matching(f"(?i:[{cased}])(?<=[^{cased}])") == CharSet()
    spaced = " ".join(cased)  # Keeps neighbours from matching a long fold together.
    groups = {_matches(f"(?i:{char})", spaced) for char in cased}
    assert sorted("".join(groups)) == list(cased)
    return mapping_entries({group[0]: group[1:] for group in groups if len(group) > 1})


def long_case_folds() -> Entries:
    """Python proposes these folds and the reference confirms each."""
    folds = {char: char.casefold() for char in CHARACTERS if len(char.casefold()) > 1}
    assert all(_matches(f"(?i:{char})", fold) == fold for char, fold in folds.items())
    return mapping_entries(folds)


def _values(property_name: str) -> set[str]:
    return set(map(property_key, PROPERTIES[property_name][1]))


def _property_entries(names: Iterable[str]) -> Entries:
    aliases: dict[CharSet, list[str]] = defaultdict(list)
    for name in sorted(names):
        try:
            Regex(rf"\p{{{name}}}")
        except Exception:  # The reference raises nothing narrower for a name that it lacks.
            continue
        aliases[_matching(rf"\p{{{name}}}")].append(name)
    return set_entries({" ".join(names): chars for chars, names in aliases.items()})


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4")


def _matches(pattern: str, text: str) -> str:
    """The characters that deleting every match takes out of the text altogether."""
    # The decoder tracks no offsets, which makes it far quicker than the normalizer.
    rest = decoders.Replace(Regex(pattern), "").decode([text])
    before = _code_points(text)
    gone = before[np.isin(before, _code_points(rest), invert=True, kind="table")]
    return gone.tobytes().decode("utf-32-le")


def _matching(one_character: str) -> CharSet:
    return CharSet.of(_matches(f"(?:{one_character}){{1,1000}}", CHARACTERS))
