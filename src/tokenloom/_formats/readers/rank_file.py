"""Reads tiktoken's rank files: on each line, a token's bytes in base64 and its rank."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import PLACE, FormatError, InputError, Option
from tokenloom._formats.lines import read_lines, read_whole
from tokenloom._formats.readers.encodings import DIGESTS, ENCODINGS, Encoding, kimi_special_tokens
from tokenloom._formats.readers.ranks import BASE64, ranked_spec, read_sound_ranks, split_at_matches
from tokenloom._formats.readers.start_and_end import with_start_and_end
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.byte_level import ALPHABET, SPLIT_PATTERN
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END_BYTE, Pieces
from tokenloom._spec.pre_tokenizers import ByteLevel, PreTokenizer, Split
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec

_LINE = rb"(?:\s*+(?=\S)" + BASE64.encode() + rb"\s++[+-]?\d++)?"
_SOUND_LINES = re.compile(rb"\A(?:" + _LINE + END_BYTE + rb")*+")


def read(path: Path, conventions: Conventions) -> Spec:
    keywords = conventions.keywords
    refuse_inapplicable(keywords, str(path), "pattern", "special_tokens", "model_type")
    ranks = _read_ranks(path)
    name = _name_of(path, conventions)
    pattern = keywords.get("pattern", name)
    pre_tokenizers = _pre_tokenizers(path, pattern)
    encoding = _encoding_for(ranks, name, pattern)

    special = {token.content: token.id for token in conventions.configuration.numbered_tokens}
    if special and pattern == "kimi":
        special = kimi_special_tokens(len(ranks.ids), special) | special
    special = keywords.get("special_tokens", special or encoding.special_tokens)
    _check_special_tokens(path, special, ranks, may_share_ids=special is encoding.special_tokens)

    named = {role: text for role, text in encoding.roles.items() if text in special}
    roles = {role: Role(text, special[text], "the encoding") for role, text in named.items()}
    spec = replace(ranked_spec(ranks, special, pre_tokenizers), settings=Settings(roles=roles))
    if "special_tokens" not in keywords and conventions.flag("add_bos_token", encoding.add_bos):
        spec = with_start_and_end(spec, roles.get("bos"))
    tokens, spec = spec.added_tokens, replace(spec, added_tokens=())
    return with_settings(add_special_tokens(spec, conventions, tokens), conventions)


def _name_of(path: Path, conventions: Conventions) -> str:
    """The encoding that the file's name, its model or its content shows it to be, or ""."""
    if path.stem.lower() in ENCODINGS:
        return path.stem.lower()
    if (conventions.model_type or "").startswith("kimi"):
        return "kimi"
    return DIGESTS.get(hashlib.sha256(read_whole(path)).hexdigest(), "")


def _encoding_for(ranks: Pieces, name: str, pattern: str) -> Encoding:
    """The one whose special tokens apply. A pattern's name alone may be meant for any ranks."""
    if pattern in ENCODINGS and ENCODINGS[pattern].rank_count == len(ranks.ids):
        return ENCODINGS[pattern]
    if name and ENCODINGS[name].rank_count in (None, len(ranks.ids)):
        return ENCODINGS[name]
    return Encoding(pattern, {})


def _read_ranks(path: Path) -> Pieces:
    """Pieces in the byte-level alphabet, whose ids are their ranks."""
    lines = read_lines(path)
    numbers = np.flatnonzero(np.diff(lines.splits)) + 1  # Of the lines that have text.

    def require(is_sound: NDArray[np.bool_], problem: str) -> None:
        if not is_sound.all():
            raise FormatError(problem, file=path, line=numbers[is_sound.argmin()])

    text = lines.joined().encode(errors="surrogateescape")
    sound_lines = _SOUND_LINES.findall(text)[0].count(END_BYTE)
    require(numbers <= sound_lines, "expected a token in base64, a space and its rank")
    ranks = read_sound_ranks(text.replace(END_BYTE, b" "))
    ids = ranks.ids
    require((ids >= 0) & (ids < ID_LIMIT), f"ranks run from 0 to {ID_LIMIT - 1}")
    for lasts in ranks.places_of(ranks.texts.ranges), ranks.places_by_id[ranks.ids]:
        repeats = lasts[lasts != np.arange(len(ids))]
        require(np.bincount(repeats, minlength=len(ids)) == 0, "repeats an earlier token or rank")
    if missing := [byte for byte, symbol in enumerate(ALPHABET) if ranks.id_of(symbol) is None]:
        raise FormatError(
            PLACE, f" has no token for the byte 0x{missing[0]:02X}; it needs all 256", file=path
        )
    return ranks


def _pre_tokenizers(path: Path, pattern: str) -> tuple[PreTokenizer, ...]:
    if pattern in ENCODINGS:
        source = ENCODINGS[pattern].pattern
        if source == SPLIT_PATTERN:
            return (ByteLevel(),)
        return Split(Regex(source), "Isolated"), ByteLevel(use_regex=False)
    if re.fullmatch(r"[\w-]*", pattern):
        remedy = f"one of {', '.join(ENCODINGS)}, or tiktoken's regular expression for the file."
        if pattern:
            raise InputError(Option("pattern", pattern), f" is unknown: give {remedy}")
        raise InputError(PLACE, " needs ", Option("pattern"), f": give {remedy}", file=path)
    return split_at_matches(pattern, Option("pattern"))


def _check_special_tokens(
    path: Path, special: dict[str, int], ranks: Pieces, *, may_share_ids: bool
) -> None:
    owners: dict[int, str] = {}
    for text, token_id in special.items():
        owner = ranks.text_of(token_id) or text
        if not may_share_ids:
            owner = owners.setdefault(token_id, owner)
        if owner != text or (rank := ranks.id_of(text)) not in (None, token_id):
            reason = f"{owner!r} has that id" if owner != text else f"it has the rank {rank}"
            raise InputError(
                f"the special token {text!r} cannot have the id {token_id}, because "
                f"{reason}. Correct it with ",
                Option("special_tokens"),
                ".",
                file=path,
            )
