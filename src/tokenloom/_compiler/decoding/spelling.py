"""Works out the bytes of every id at each place in a row: middle, first, last and alone."""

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

# No token holds a lone surrogate, so tokens joined by one can be edited in a single call.
_SEPARATOR = "\ud800"
_CHARACTER_BREAK = b"\xff"  # kCharacterBreak in native/decode/writer.cpp.
_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f+][0-9A-Fa-f])>")
# Turns a token into its bytes as Latin-1, or into something that is not Latin-1.
_FROM_ALPHABET = dict.fromkeys(range(256), 0xFFFD) | {ord(c): b for b, c in enumerate(ALPHABET)}


@dataclass
class Spelled:
    places: list[list[bytes]] = field(default_factory=list)
    byte_ids: list[int] = field(default_factory=list)  # ByteFallback's tokens.
    verbatim_ids: list[int] = field(default_factory=list)  # Those that we keep from ByteLevel.
    blank_ids: list[int] = field(default_factory=list)  # Those that CTC removes.
    repeat_kinds: NDArray[np.uint32] | None = None  # Equal where CTC sees equal tokens.


def spell(plan: Plan, tokens: list[str], ids_only_added: list[int]) -> Spelled:
    spelled = Spelled()
    first_matters = bool(plan.opening_marker) or any(map(treats_first_apart, plan.token_steps))
    last_matters = any(map(treats_last_apart, plan.token_steps))
    places = [(first, last) for last in (False, last_matters) for first in (False, first_matters)]
    by_place = {}
    for is_first, is_last in dict.fromkeys(places):
        texts = tokens
        for step in plan.token_steps:
            if isinstance(step, CTC):
                texts = _run_ctc(step, texts, spelled)
            else:
                texts = _run_step(step, texts, is_first=is_first, is_last=is_last)
        if plan.bytes_from == "ByteLevel":
            spellings = _undo_byte_level(texts, ids_only_added, spelled)
        elif plan.bytes_from == "ByteFallback":
            spellings = _undo_byte_fallback(texts, plan.opening_marker * is_first, spelled)
        else:
            spellings = list(map(str.encode, texts))
        by_place[is_first, is_last] = spellings
    spelled.places = [by_place[place] for place in places]
    return spelled


def _run_step(step: TokenStep, tokens: list[str], *, is_first: bool, is_last: bool) -> list[str]:
    match step:
        case SpaceBetween():
            return tokens if is_first else [" " + token for token in tokens]
        case WordPiece(prefix, cleanup):
            if not is_first:
                tokens = [t[len(prefix) :] if t.startswith(prefix) else " " + t for t in tokens]
            return _replace(tokens, TOKEN_CLEAN_UP if cleanup else ())
        case Metaspace(marker):
            return _replace(
                tokens, [(marker, "" if is_first and treats_first_apart(step) else " ")]
            )
        case BPEDecoder(suffix):
            return _replace(tokens, [(suffix, "" if is_last else " ")])
        case Strip():
            return [_strip(token, step) if step.content in token else token for token in tokens]
        case Replace("", content):
            return [token and token.replace("", content) for token in tokens]
        case Replace(str(pattern), content):
            return _replace(tokens, [(pattern, content)])
        case Replace(Regex(source), content):
            return list(map(RegexReplacer(source, content), tokens))
    raise AssertionError(step)


def _replace(tokens: list[str], pairs: Iterable[tuple[str, str]]) -> list[str]:
    joined = _SEPARATOR.join(tokens)
    for old, new in pairs:
        if old:
            joined = joined.replace(old, new)
        elif new:
            joined = _SEPARATOR.join(token.replace(old, new) for token in joined.split(_SEPARATOR))
    return joined.split(_SEPARATOR) if tokens else []


def _strip(token: str, strip: Strip) -> str:
    token = token[min(strip.start, len(token) - len(token.lstrip(strip.content))) :]
    return token[: max(len(token) - strip.stop, len(token.rstrip(strip.content)))]


def _run_ctc(ctc: CTC, tokens: list[str], spelled: Spelled) -> list[str]:
    kinds = {token: token_id for token_id, token in enumerate(tokens)}
    spelled.repeat_kinds = np.array([kinds[token] for token in tokens], np.uint32)
    tokens = _replace(tokens, ctc_replacements(ctc))
    spelled.blank_ids = [token_id for token_id, token in enumerate(tokens) if not token]
    return tokens


def _undo_byte_level(tokens: list[str], ids_only_added: list[int], spelled: Spelled) -> list[bytes]:
    spellings = []
    as_latin_1 = _SEPARATOR.join(tokens).translate(_FROM_ALPHABET).split(_SEPARATOR)
    for token, translated in zip(tokens, as_latin_1, strict=False):
        try:
            spellings.append(translated.encode("latin-1"))
        except UnicodeEncodeError:  # A token with a character outside the alphabet is plain text.
            spellings.append(token.encode())
    # So is an added token like "café", although the reference reads its "é" as a stray byte.
    for token_id in ids_only_added:
        try:
            spellings[token_id].decode()
        except UnicodeDecodeError:
            spellings[token_id] = tokens[token_id].encode()
            spelled.verbatim_ids.append(token_id)
    return spellings


def _undo_byte_fallback(tokens: list[str], deleted: str, spelled: Spelled) -> list[bytes]:
    texts = _replace(tokens, [(deleted, "")]) if deleted else tokens
    spellings = [text.encode() or _CHARACTER_BREAK for text in texts]
    for token_id, token in enumerate(tokens):
        if len(token) == 6 and (match := _BYTE_TOKEN.fullmatch(token)):
            # 0xFE is as impossible in UTF-8 as 0xFF, which is taken.
            spellings[token_id] = bytes([min(int(match[1], 16), 0xFE)])
            spelled.byte_ids.append(token_id)
    return spellings
