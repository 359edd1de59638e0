"""Works out the bytes of every id at each place in a row: middle, first, last and alone.

The vocabulary is kept as one string, so that most steps are a single call however large it is.
"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tokenloom._compiler.decoding.clean_up import TOKEN_CLEAN_UP
from tokenloom._compiler.decoding.plan import (
    Plan,
    SpaceBetween,
    TokenStep,
    ctc_replacements,
    treats_first_apart,
    treats_last_apart,
)
from tokenloom._compiler.decoding.regex_replace import RegexReplacer
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.decoders import CTC, BPEDecoder, Metaspace, Replace, Strip, WordPiece
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END, Strings

_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f+][0-9A-Fa-f])>")
_OUTSIDE_ALPHABET = -1


class Spelled:
    def __init__(self) -> None:
        self.places: list[Strings] = []  # Each id's bytes, which may not be UTF-8.
        self.byte_ids: list[int] = []  # ByteFallback's tokens.
        self.verbatim_ids: list[int] = []  # Those that we keep from ByteLevel.
        self.blank_ids: list[int] = []  # Those that CTC removes.
        self.repeat_kinds: NDArray[np.uint32] | None = None  # Equal where CTC sees equal tokens.


def spell(plan: Plan, tokens: Strings, ids_only_added: list[int]) -> Spelled:
    spelled = Spelled()
    first_matters = bool(plan.opening_marker) or any(map(treats_first_apart, plan.token_steps))
    last_matters = any(map(treats_last_apart, plan.token_steps))
    places = [(first, last) for last in (False, last_matters) for first in (False, first_matters)]
    vocabulary = tokens.joined()
    by_place = {}
    for is_first, is_last in dict.fromkeys(places):
        joined = vocabulary
        for step in plan.token_steps:
            if isinstance(step, CTC):
                joined = _run_ctc(step, joined, spelled)
            else:
                joined = _run_step(step, joined, is_first=is_first, is_last=is_last)
        if plan.bytes_from == "ByteLevel":
            spellings = _undo_byte_level(joined, ids_only_added, spelled)
        elif plan.bytes_from == "ByteFallback":
            spellings = _undo_byte_fallback(joined, plan.opening_marker * is_first, spelled)
        else:
            spellings = _packed(joined)
        by_place[is_first, is_last] = spellings
    spelled.places = [by_place[place] for place in places]
    return spelled


def _run_step(step: TokenStep, joined: str, *, is_first: bool, is_last: bool) -> str:
    match step:
        case SpaceBetween():
            return joined if is_first else _with_leading_spaces(joined)[1:]
        case WordPiece(prefix, cleanup):
            if not is_first:
                joined = _with_leading_spaces(joined).replace(f"{END} {prefix}", END)[1:]
            return _replace(joined, TOKEN_CLEAN_UP if cleanup else ())
        case Metaspace(marker):
            return joined.replace(marker, "" if is_first and treats_first_apart(step) else " ")
        case BPEDecoder(suffix):
            return _replace(joined, [(suffix, "" if is_last else " ")])
        case Strip():
            return _join([_strip(token, step) for token in _split(joined)])
        case Replace("", content):
            return _join([token and token.replace("", content) for token in _split(joined)])
        case Replace(str(pattern), content):
            return joined.replace(pattern, content)
        case Replace(Regex(source), content):
            return _join(map(RegexReplacer(source, content), _split(joined)))
    raise AssertionError(step)


def _with_leading_spaces(joined: str) -> str:
    """Put a space before each token, and an END before the first as the others have."""
    return (END + joined).replace(END, END + " ")[:-1]


def _replace(joined: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        if old:
            joined = joined.replace(old, new)
        else:
            joined = _join([token.replace(old, new) for token in _split(joined)])
    return joined


def _strip(token: str, strip: Strip) -> str:
    token = token[min(strip.start, len(token) - len(token.lstrip(strip.content))) :]
    return token[: max(len(token) - strip.stop, len(token.rstrip(strip.content)))]


def _run_ctc(ctc: CTC, joined: str, spelled: Spelled) -> str:
    tokens = _split(joined)
    kinds = {token: token_id for token_id, token in enumerate(tokens)}
    spelled.repeat_kinds = np.array([kinds[token] for token in tokens], np.uint32)
    joined = _replace(joined, ctc_replacements(ctc))
    spelled.blank_ids = [token_id for token_id, token in enumerate(_split(joined)) if not token]
    return joined


def _undo_byte_level(joined: str, ids_only_added: list[int], spelled: Spelled) -> Strings:
    byte_of = np.full(ord(max(ALPHABET)) + 2, _OUTSIDE_ALPHABET, np.int16)
    byte_of[list(map(ord, ALPHABET))] = np.arange(256)
    code_points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
    is_end = code_points == ord(END)
    values = byte_of.take(code_points[~is_end], mode="clip")  # One for each character.
    lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
    spellings = Strings.of_lengths(values.astype(np.uint8), lengths)

    # A token with a character outside the alphabet is plain text.
    is_plain = np.zeros(len(spellings), bool)
    outside = np.flatnonzero(values == _OUTSIDE_ALPHABET)
    is_plain[spellings.splits[1:].searchsorted(outside, "right")] = True
    # So is an added token like "café", although the reference reads its "é" as a stray byte.
    verbatim_ids = [i for i in ids_only_added if not is_plain[i] and not _is_utf8(spellings, i)]
    spelled.verbatim_ids += verbatim_ids
    is_plain[verbatim_ids] = True
    if not is_plain.any():
        return spellings
    places = np.arange(len(spellings)) + len(spellings) * is_plain
    return (spellings + _packed(joined)).ranges.at(places).packed()


def _undo_byte_fallback(joined: str, deleted: str, spelled: Spelled) -> Strings:
    tokens, spellings = _packed(joined), _packed(joined.replace(deleted, ""))
    count = len(tokens)
    # Byte b is put at the place count + b.
    single_bytes = Strings(np.arange(256, dtype=np.uint8), np.arange(257, dtype=np.uint32))
    places = np.arange(count)
    sized = np.flatnonzero(np.diff(tokens.splits) == len("<0x00>"))
    for token_id in sized[tokens.data[tokens.splits[sized]] == ord("<")].tolist():
        if match := _BYTE_TOKEN.fullmatch(tokens[token_id]):
            places[token_id] = count + int(match[1], 16)
            spelled.byte_ids.append(token_id)
    return (spellings + single_bytes).ranges.at(places).packed()


def _is_utf8(strings: Strings, place: int) -> bool:
    try:
        strings[place]
    except UnicodeDecodeError:
        return False
    return True


def _join(tokens: Iterable[str]) -> str:
    return END.join([*tokens, ""])


def _split(joined: str) -> list[str]:
    return joined.split(END)[:-1]


def _packed(joined: str) -> Strings:
    return Strings.of_joined(joined.encode(errors="surrogateescape"))
