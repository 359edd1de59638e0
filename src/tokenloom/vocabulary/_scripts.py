"""The scripts that an extension is for. Each new token holds one of their characters, so text that
has none is encoded as before."""

import re
from collections.abc import Iterable

import numpy as np

from tokenloom._compiler import unicode
from tokenloom._compiler.unicode import CODE_POINTS, CharSet
from tokenloom._errors import InputError, Option
from tokenloom.vocabulary._counting import WordCounts
from tokenloom.vocabulary._unigram import Flags
from tokenloom.vocabulary._units import raw_bytes

_LEAST_SHARE = 0.01
_LEAST_SHARE_OF_LATIN = 0.5  # Names, code and quotations bring it into every language's text.
_BLOCK = 64  # The code points whose UTF-8 differs only in its last byte.
_CJK_PUNCTUATION = CharSet.ranges((0x3000, 0x303F), (0xFF00, 0xFF3F))
_UNFINISHED_CHAR = re.compile(
    rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)


def named_scripts(names: str | Iterable[str]) -> CharSet:
    chars = CharSet()
    for name in [names] if isinstance(names, str) else names:
        try:
            chars |= unicode.regex_property(name)
        except (AttributeError, KeyError):
            raise InputError(
                Option("scripts"),
                f" takes Unicode's names, such as 'Greek', 'Han' or 'Latin', and not {name!r:.80}",
            ) from None
    return chars


class Scripts:
    def __init__(self, named: CharSet, counted: WordCounts, *, on_bytes: bool) -> None:
        """Without `named` characters, it is the scripts that make up the words."""
        scripts = unicode.scripts().dense()  # Han and the two kana count as one.
        is_shared = np.isin(scripts, scripts[[ord("."), ord("\N{COMBINING ACUTE ACCENT}")]])
        is_letter = ~is_shared & (scripts != 0)
        if named:
            is_wanted = named.contains(np.arange(CODE_POINTS))
        else:
            is_wanted = _main_scripts(counted, np.where(is_letter, scripts, 0))[scripts]
        # A script's own punctuation and marks lie in its blocks, but count as shared.
        wanted, foreign, shared = (
            flags.reshape(-1, _BLOCK).sum(axis=1)
            for flags in (is_wanted, is_letter & ~is_wanted, is_shared)
        )
        is_own_block = (wanted > shared) & (foreign == 0)
        is_own_block[: 0x100 // _BLOCK] = False
        self.is_wanted: Flags = is_wanted | is_own_block.repeat(_BLOCK)
        if is_wanted[ord("字")]:
            self.is_wanted[_CJK_PUNCTUATION.code_points()] = True
        self._flags = self.is_wanted.tobytes()
        self._on_bytes = on_bytes

    def marks(self, token: str) -> bool:
        """Whether any text that holds the token has one of the characters."""
        if not self._on_bytes:
            return any(self._flags[ord(char)] for char in token)
        raw = raw_bytes(token)
        if any(self._flags[ord(char)] for char in raw.decode(errors="ignore")):
            return True
        start = _UNFINISHED_CHAR.search(raw)
        return start is not None and all(self._flags[_completions(start[0])])


def _completions(start: bytes) -> slice:
    """The code points whose UTF-8 starts with these bytes."""
    size = 2 + (start[0] >= 0xE0) + (start[0] >= 0xF0)
    code = start[0] & 0xFF >> size + 1
    for byte in start[1:]:
        code = code * _BLOCK + byte % _BLOCK
    codes = _BLOCK ** (size - len(start))
    return slice(code * codes, (code + 1) * codes)


def _main_scripts(counted: WordCounts, script_of: np.ndarray) -> Flags:
    """By script, whether enough of the bytes of the letters are its own."""
    codes, splits = counted.words.chars
    sizes = np.int8(1) + (codes >= 0x80) + (codes >= 0x800)
    weights = counted.counts.astype(np.float64).repeat(np.diff(splits)) * sizes
    totals = np.bincount(script_of[codes], weights, minlength=256)
    totals[0] = 0
    if not totals.any():
        raise InputError("the text has no letters; name its characters with ", Option("scripts"))
    least = np.full(len(totals), _LEAST_SHARE)
    least[script_of[ord("a")]] = _LEAST_SHARE_OF_LATIN
    return totals >= least * totals.sum()  # type: ignore[no-any-return]
