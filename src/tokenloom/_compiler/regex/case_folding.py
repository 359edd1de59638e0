"""Literals and bracketed classes under (?i), expanded the way Oniguruma expands them."""

import functools

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler import unicode
from tokenloom._compiler.regex.nodes import Chars, Node, concat, either
from tokenloom._compiler.unicode import CharSet


def any_case_literal(text: str) -> Node:
    """Oniguruma takes the longest multi-character folds from the left, and never reconsiders.

    So "sss" matches "ßs" but not "sß".
    """
    parts = []
    start = 0
    while start < len(text):
        piece = next(
            (
                text[start : start + n]
                for n in (3, 2)
                if _key(text[start : start + n]) in _unfolds()
            ),
            text[start],
        )
        parts.append(_any_case_piece(piece))
        start += len(piece)
    return concat(*parts)


def with_variants(chars: CharSet) -> CharSet:
    cased, groups = _cased()
    touched = np.zeros(groups.max() + 1, dtype=bool)
    touched[groups[chars.contains(cased)]] = True
    return chars | CharSet.of(cased[touched[groups]].tolist())


def with_long_folds(chars: CharSet) -> Node:
    """One character of the set or, failing that, the long fold of one."""
    folds = unicode.long_case_folds()
    inside = chars.contains([ord(char) for char in folds])
    wanted = {fold for fold, is_inside in zip(folds.values(), inside, strict=True) if is_inside}
    return either(Chars(chars), *map(_spelled_out, sorted(wanted, key=lambda f: (len(f), f))))


def _any_case_piece(piece: str) -> Node:
    fold = unicode.long_case_folds().get(piece, piece)
    if len(fold) == 1:
        return _spelled_out(fold)
    return either(Chars(CharSet.of(_unfolds()[_key(fold)])), _spelled_out(fold))


@functools.lru_cache(maxsize=256)
def _spelled_out(text: str) -> Node:
    return concat(*(Chars(CharSet.of(unicode.case_variants().get(char, char))) for char in text))


def _key(text: str) -> str:
    """Equal for texts that differ only in the case of single characters."""
    return "".join([unicode.case_variants().get(char, char)[0] for char in text])


@functools.cache
def _unfolds() -> dict[str, str]:
    """The characters that have each long fold, by the fold's key."""
    unfolds: dict[str, str] = {}
    for char, fold in unicode.long_case_folds().items():
        key = _key(fold)
        unfolds[key] = unfolds.get(key, "") + char
    return unfolds


@functools.cache
def _cased() -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The characters that have variants, and the first variant of each."""
    variants = unicode.case_variants()
    firsts = (ord(group[0]) for group in variants.values())
    return np.fromiter(map(ord, variants), dtype=np.int32), np.fromiter(firsts, dtype=np.int32)
