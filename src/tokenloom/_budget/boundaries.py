"""Which characters end a word, a sentence, a line or a paragraph. See native/budget."""

import string

import numpy as np

from tokenloom import _core
from tokenloom._compiler import regex, unicode
from tokenloom._compiler.lookups import dfa_tables, sparse_map
from tokenloom._compiler.tables import Tables, flatten
from tokenloom._compiler.unicode import CharSet
from tokenloom._spec.pieces import Strings

_NO_BREAK_SPACES = CharSet.of("\xa0\u2007\u202f")
# These also stand inside numbers, addresses and code, so they end a sentence only before a space.
_STOPS = CharSet.of(".!?\u2024…")
# With the zero-width space, and the marks between Tibetan syllables and Ethiopic words.
_UNSPACED_COMMAS = CharSet.of("，、；：､\u200b་፡")
# A period after one of these ends no sentence. The capitals are initials.
_ABBREVIATIONS = [
    *["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "e.g", "i.e", "cf", "vs"],
    *string.ascii_uppercase.replace("I", ""),
]


def boundary_tables() -> Tables:
    closers = unicode.regex_property("Pe") | unicode.regex_property("Pf")
    members = {
        "space": unicode.char_set("whitespace") - _NO_BREAK_SPACES,
        "line_end": CharSet.of("\n\v\f\r\x85\u2028\u2029"),
        "paragraph_end": CharSet.of("\f\u2029"),
        "stop": _STOPS,
        "unspaced_stop": unicode.regex_property("Sentence_Terminal") - _STOPS,
        "unspaced_comma": _UNSPACED_COMMAS,
        "closer": closers | CharSet.of("\"'"),
    }
    codes = np.concatenate([chars.code_points() for chars in members.values()])
    roles = sum(
        chars.contains(codes) * _core.BOUNDARY_ROLES[name] for name, chars in members.items()
    )
    return flatten(
        {
            "graphemes": dfa_tables(regex.build_dfa(regex.grapheme_pattern())),
            "roles": sparse_map(codes, np.asarray(roles, np.uint8)),
            "abbreviations": Strings.of(_ABBREVIATIONS).tables(),
        }
    )
