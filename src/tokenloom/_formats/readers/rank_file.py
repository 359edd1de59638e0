"""Reads tiktoken's rank files: on each line, a token's bytes in base64 and its rank."""

import binascii
import re
from codecs import charmap_decode
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import PLACE, FormatError, InputError, Option
from tokenloom._formats.lines import read_lines
from tokenloom._formats.merges import implied_merges
from tokenloom._formats.rust_regex import to_oniguruma
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.encodings import ENCODINGS
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec import ID_LIMIT, decoders
from tokenloom._spec.byte_level import ALPHABET, SPLIT_PATTERN
from tokenloom._spec.models import BPE
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END_BYTE, Pieces, Ranges, Strings
from tokenloom._spec.pre_tokenizers import ByteLevel, PreTokenizer, Split
from tokenloom._spec.spec import Spec

_BASE64 = rb"(?=\S)(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/]|=)=)?"
_SOUND_LINES = re.compile(rb"\A(?:(?:\s*+" + _BASE64 + rb"\s++[+-]?\d++)?" + END_BYTE + rb")*+")


def read(path: Path, conventions: Conventions) -> Spec:
    keywords = conventions.keywords
    refuse_inapplicable(keywords, str(path), "pattern", "special_tokens", "model_type")
    ranks = _read_ranks(path)
    name = path.stem.lower()
    pattern = keywords.get("pattern", name if name in ENCODINGS else "")
    pre_tokenizers = _pre_tokenizers(path, pattern)

    special = {token.content: token.id for token in conventions.configuration.numbered_tokens}
    special = keywords.get("special_tokens", special or _usual_special_tokens(name))
    _check_special_tokens(path, special, ranks)
    # Special tokens join the vocabulary, which is how a tokenizer.json can leave gaps in its ids.
    new = {text: token_id for text, token_id in special.items() if ranks.id_of(text) is None}
    ids = np.append(ranks.ids, np.array(list(new.values()), np.int32))
    pieces = Pieces(ranks.texts + Strings.of(new), ids)
    merges = implied_merges(pieces, np.argsort(ranks.ids))
    model = BPE(pieces=pieces, merges=merges, ignore_merges=True)
    spec = Spec(model=model, pre_tokenizers=pre_tokenizers, decoders=(decoders.Plain("ByteLevel"),))
    tokens = [replace(special_token(text), id=token_id) for text, token_id in special.items()]
    return with_settings(add_special_tokens(spec, conventions, tokens), conventions)


def _usual_special_tokens(name: str) -> dict[str, int]:
    return ENCODINGS[name].special_tokens if name in ENCODINGS else {}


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
    # Each line has two fields, so four bounds: the start and end of its token, and of its rank.
    data = np.frombuffer(text.replace(END_BYTE, b" "), np.uint8)
    bounds = np.flatnonzero(np.diff(data > ord(" "), prepend=False)).reshape(-1, 4).T
    digits = Ranges(data, bounds[2], bounds[3] + 1).packed().data.tobytes()  # Each with a space.
    ids = np.fromstring(digits, np.float64, sep=" ")
    require((ids >= 0) & (ids < ID_LIMIT), f"ranks run from 0 to {ID_LIMIT - 1}")

    ranks = Pieces(_decode_base64(Ranges(data, bounds[0], bounds[1])), ids.astype(np.int32))
    for lasts in ranks.places_of(ranks.texts.ranges), ranks.places_by_id[ranks.ids]:
        repeats = lasts[lasts != np.arange(len(ids))]
        require(np.bincount(repeats, minlength=len(ids)) == 0, "repeats an earlier token or rank")
    if missing := [byte for byte, symbol in enumerate(ALPHABET) if ranks.id_of(symbol) is None]:
        raise FormatError(
            PLACE, f" has no token for the byte 0x{missing[0]:02X}; it needs all 256", file=path
        )
    return ranks


def _decode_base64(encoded: Ranges) -> Strings:
    """Decodes all at once, with padding read as zeros, and spells the bytes in the alphabet."""
    packed = encoded.packed()
    raw = binascii.a2b_base64(packed.data.tobytes().replace(b"=", b"A"))
    padding = sum(encoded.data[encoded.ends - back] == ord("=") for back in (1, 2))
    splits = packed.splits // 4 * 3
    spelled = np.frombuffer(charmap_decode(raw, None, ALPHABET)[0].encode(), np.uint8)
    char_starts = np.append(np.flatnonzero(spelled & 0xC0 != 0x80), len(spelled))
    return Ranges(spelled, char_starts[splits[:-1]], char_starts[splits[1:] - padding]).packed()


def _pre_tokenizers(path: Path, pattern: str) -> tuple[PreTokenizer, ...]:
    to_bytes = ByteLevel(use_regex=False)
    if pattern in ENCODINGS:
        source = ENCODINGS[pattern].pattern
        if source == SPLIT_PATTERN:
            return (ByteLevel(),)
        return Split(Regex(source), "Isolated"), to_bytes
    if re.fullmatch(r"[\w-]*", pattern):
        remedy = f"one of {', '.join(ENCODINGS)}, or tiktoken's regular expression for the file."
        if pattern:
            raise InputError(Option("pattern", pattern), f" is unknown: give {remedy}")
        raise InputError(PLACE, " needs ", Option("pattern"), f": give {remedy}", file=path)
    # tiktoken drops the text between matches.
    return Split(Regex(to_oniguruma(pattern, Option("pattern"))), "Removed", invert=True), to_bytes


def _check_special_tokens(path: Path, special: dict[str, int], ranks: Pieces) -> None:
    owners: dict[int, str] = {}
    for text, token_id in special.items():
        owner = owners.setdefault(token_id, ranks.text_of(token_id) or text)
        if owner != text or (rank := ranks.id_of(text)) not in (None, token_id):
            reason = f"{owner!r} has that id" if owner != text else f"it has the rank {rank}"
            raise InputError(
                f"the special token {text!r} cannot have the id {token_id}, because "
                f"{reason}. Correct it with ",
                Option("special_tokens"),
                ".",
                file=path,
            )
