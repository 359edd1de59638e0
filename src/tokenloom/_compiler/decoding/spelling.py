"""Works out the bytes of every id at each place in a row: middle, first, last and alone.

The vocabulary is kept as one string, so that most steps are a single call however large it is.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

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

# Ends each token. No token holds a lone surrogate, and this one encodes as END_BYTE.
_END = "\udcff"
# UTF-8 has no byte from 0xF5 up, so in tokens the first stands for all, which frees the others.
_IMPOSSIBLE_BYTE = 0xF5
_CHARACTER_BREAK = b"\xfe"  # kCharacterBreak in native/decode/writer.cpp.
END_BYTE = b"\xff"

_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f+][0-9A-Fa-f])>")
_OUTSIDE_ALPHABET = 0xFD


@dataclass
class Spelled:
    places: list[bytes] = field(default_factory=list)  # END_BYTE follows each id's bytes.
    byte_ids: list[int] = field(default_factory=list)  # ByteFallback's tokens.
    verbatim_ids: list[int] = field(default_factory=list)  # Those that we keep from ByteLevel.
    blank_ids: list[int] = field(default_factory=list)  # Those that CTC removes.
    repeat_kinds: NDArray[np.uint32] | None = None  # Equal where CTC sees equal tokens.


def spell(plan: Plan, tokens: list[str], ids_only_added: list[int]) -> Spelled:
    spelled = Spelled()
    first_matters = bool(plan.opening_marker) or any(map(treats_first_apart, plan.token_steps))
    last_matters = any(map(treats_last_apart, plan.token_steps))
    places = [(first, last) for last in (False, last_matters) for first in (False, first_matters)]
    vocabulary = _join(tokens)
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
            spellings = _encode(joined)
        by_place[is_first, is_last] = spellings
    spelled.places = [by_place[place] for place in places]
    return spelled


def _run_step(step: TokenStep, joined: str, *, is_first: bool, is_last: bool) -> str:
    match step:
        case SpaceBetween():
            return joined if is_first else _with_leading_spaces(joined)[1:]
        case WordPiece(prefix, cleanup):
            if not is_first:
                joined = _with_leading_spaces(joined).replace(f"{_END} {prefix}", _END)[1:]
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
    """Put a space before each token, and an _END before the first as the others have."""
    return (_END + joined).replace(_END, _END + " ")[:-1]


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


def _undo_byte_level(joined: str, ids_only_added: list[int], spelled: Spelled) -> bytes:
    byte_of = np.full(ord(_END) + 2, _OUTSIDE_ALPHABET, np.uint8)
    byte_of[list(map(ord, ALPHABET))] = np.minimum(np.arange(256), _IMPOSSIBLE_BYTE)
    byte_of[ord(_END)] = ord(END_BYTE)
    code_points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
    raw = byte_of.take(code_points, mode="clip")  # One byte for each character of `joined`.
    spellings = raw.tobytes().split(END_BYTE)
    ends = np.flatnonzero(raw == ord(END_BYTE))

    # A token with a character outside the alphabet is plain text.
    plain_ids = set(ends.searchsorted(np.flatnonzero(raw == _OUTSIDE_ALPHABET)).tolist())
    # So is an added token like "café", although the reference reads its "é" as a stray byte.
    verbatim_ids = [i for i in ids_only_added if i not in plain_ids and not _is_utf8(spellings[i])]
    spelled.verbatim_ids += verbatim_ids
    for token_id in (*plain_ids, *verbatim_ids):
        start = ends[token_id - 1] + 1 if token_id else 0
        spellings[token_id] = joined[start : ends[token_id]].encode()
    return END_BYTE.join(spellings)


def _undo_byte_fallback(joined: str, deleted: str, spelled: Spelled) -> bytes:
    spellings = _encode(joined.replace(deleted, "")).split(END_BYTE)[:-1]
    for token_id, token in enumerate(_split(joined)):
        if len(token) == 6 and (match := _BYTE_TOKEN.fullmatch(token)):
            spellings[token_id] = bytes([min(int(match[1], 16), _IMPOSSIBLE_BYTE)])
            spelled.byte_ids.append(token_id)
        elif not spellings[token_id]:  # Even an empty token ends a run of bytes.
            spellings[token_id] = _CHARACTER_BREAK
    return END_BYTE.join([*spellings, b""])


def _is_utf8(raw: bytes) -> bool:
    return raw.decode(errors="ignore").encode() == raw


def _join(tokens: Iterable[str]) -> str:
    return _END.join([*tokens, ""])


def _split(joined: str) -> list[str]:
    return joined.split(_END)[:-1]


def _encode(joined: str) -> bytes:
    return joined.encode(errors="surrogateescape")
