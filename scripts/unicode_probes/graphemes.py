"""The classes of the grapheme cluster rules (UAX #29), as the Precompiled normalizer applies them.

Most are probed through the rule that uses them. The `regex` package names the Hangul classes, which
probes confirm, and the regional indicators, whose pairing never shows in Precompiled's output.
"""

import regex

from tokenloom._compiler.unicode import CharSet
from unicode_probes import CHARACTERS, Entries, agreed, set_entries, where
from unicode_probes.clusters import ACCENT, is_one_cluster, joins, reveal

JOINER = "\u200d"
PICTOGRAPH = "©"
CONSONANT, LINKER = "\u0915", "\u094d"  # Devanagari KA and virama.
JAMO_L, JAMO_V, JAMO_T = "\u1100", "\u1161", "\u11a8"


def classes() -> Entries:
    prepend = where(lambda char: is_one_cluster(char + "a"))
    trailers = where(lambda char: is_one_cluster("a" + char))
    extend = trailers & where(lambda char: joins(PICTOGRAPH + char + JOINER, PICTOGRAPH))
    linker = trailers & where(lambda char: joins(CONSONANT + char, CONSONANT))
    keeps_link = trailers & where(lambda char: joins(CONSONANT + LINKER + char, CONSONANT))
    return set_entries(
        {
            "control": where(lambda char: len(reveal(char + ACCENT + ACCENT)) == 2),
            "prepend": prepend,
            "extend": extend,
            "spacing_mark": trailers - extend - CharSet.of(JOINER),
            "regional_indicator": _break_class("Regional_Indicator"),
            "pictographic": where(lambda char: joins(char + JOINER, PICTOGRAPH)),
            "conjunct_consonant": where(lambda char: joins(char + LINKER, CONSONANT)),
            "conjunct_linker": linker,
            "conjunct_extend": keeps_link - linker,
            **_hangul_classes(prepend),
        }
    )


def _hangul_classes(prepend: CharSet) -> dict[str, CharSet]:
    names = ["L", "V", "T", "LV", "LVT"]
    lead, vowel, tail, lv, lvt = sets = [_break_class(name) for name in names]
    before = {JAMO_L: lead, JAMO_V: lead | vowel | lv, JAMO_T: vowel | tail | lv | lvt}
    for jamo, expected in before.items():
        agreed("Hangul", expected | prepend, where(lambda char, jamo=jamo: joins(char, jamo)))
    return {f"hangul_{name.lower()}": chars for name, chars in zip(names, sets, strict=True)}


def _break_class(name: str) -> CharSet:
    return CharSet.of("".join(regex.findall(rf"\p{{GCB={name}}}", CHARACTERS)))
