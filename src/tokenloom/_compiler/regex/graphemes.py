"""The extended grapheme cluster of Unicode's UAX #29, as a pattern."""

import functools

from tokenloom._compiler.regex.nodes import Chars, Node, Repeat, concat, either, literal
from tokenloom._compiler.unicode import CharSet, grapheme_class


@functools.cache
def grapheme_pattern() -> Node:
    """Matches the one cluster that starts at a cluster boundary, as Precompiled sees it."""
    control = grapheme_class("control")
    core = either(
        _hangul_syllable(),
        Repeat(_one("regional_indicator"), 2, 2),
        _emoji_sequence(),
        _conjunct(),
        Chars(~control),
    )
    trailer = grapheme_class("extend") | grapheme_class("spacing_mark") | CharSet.of("\u200d")
    cluster = concat(_any("prepend"), core, Repeat(Chars(trailer), 0, None))
    return either(literal("\r\n"), Chars(control), cluster)


def _one(name: str) -> Node:
    return Chars(grapheme_class(name))


def _any(name: str) -> Node:
    return Repeat(_one(name), 0, None)


def _some(name: str) -> Node:
    return Repeat(_one(name), 1, None)


def _hangul_syllable() -> Node:
    vowel = either(
        _some("hangul_v"), concat(_one("hangul_lv"), _any("hangul_v")), _one("hangul_lvt")
    )
    syllable = concat(_any("hangul_l"), vowel, _any("hangul_t"))
    return either(syllable, _some("hangul_l"), _some("hangul_t"))


def _emoji_sequence() -> Node:
    joined = concat(_any("extend"), literal("\u200d"), _one("pictographic"))
    return concat(_one("pictographic"), Repeat(joined, 1, None))


def _conjunct() -> Node:
    marks = Repeat(either(_one("conjunct_extend"), _one("conjunct_linker")), 0, None)
    linked = concat(marks, _one("conjunct_linker"), marks, _one("conjunct_consonant"))
    return concat(_one("conjunct_consonant"), Repeat(linked, 1, None))
