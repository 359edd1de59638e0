"""The classes of the grapheme cluster rules, from the `regex` package."""

import regex

from tokenloom._compiler.unicode import CharSet
from unicode_probes import CHARACTERS, Entries, set_entries

PROPERTIES = {
    "control": r"[\p{GCB=Control}\r\n]",
    "prepend": r"\p{GCB=Prepend}",
    "extend": r"\p{GCB=Extend}",
    "spacing_mark": r"\p{GCB=SpacingMark}",
    "regional_indicator": r"\p{GCB=Regional_Indicator}",
    "pictographic": r"\p{Extended_Pictographic}",
    "hangul_l": r"\p{GCB=L}",
    "hangul_v": r"\p{GCB=V}",
    "hangul_t": r"\p{GCB=T}",
    "hangul_lv": r"\p{GCB=LV}",
    "hangul_lvt": r"\p{GCB=LVT}",
    "conjunct_consonant": r"\p{InCB=Consonant}",
    "conjunct_linker": r"\p{InCB=Linker}",
    "conjunct_extend": r"\p{InCB=Extend}",
}


def classes() -> Entries:
    return set_entries(
        {
            name: CharSet.of("".join(regex.findall(pattern, CHARACTERS)))
            for name, pattern in PROPERTIES.items()
        }
    )
