"""Reads tiktoken's rank files: on each line, a token's bytes in base64 and its rank."""

import binascii
import re
from codecs import charmap_decode
from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenloom._errors import FormatError
from tokenloom._formats.lines import read_lines
from tokenloom._formats.readers.encodings import ENCODINGS
from tokenloom._formats.readers.implied_merges import implied_merges
from tokenloom._formats.readers.rust_regex import to_oniguruma
from tokenloom._formats.settings.configuration import special_token
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec import ID_LIMIT, decoders
from tokenloom._spec.byte_level import ALPHABET, SPLIT_PATTERN
from tokenloom._spec.models import BPE, Pieces
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pre_tokenizers import ByteLevel, PreTokenizer, Split
from tokenloom._spec.spec import Spec


def read_rank_file(path: Path, conventions: Conventions) -> Spec:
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
    vocab = ranks | special
    model = BPE(
        pieces=Pieces(list(vocab), np.fromiter(vocab.values(), np.int32, len(vocab))),
        merges=implied_merges(sorted(ranks, key=ranks.__getitem__)),
        ignore_merges=True,
    )
    spec = Spec(model=model, pre_tokenizers=pre_tokenizers, decoders=(decoders.Plain("ByteLevel"),))
    tokens = [replace(special_token(text), id=token_id) for text, token_id in special.items()]
    return with_settings(add_special_tokens(spec, conventions, tokens), conventions)


def _usual_special_tokens(name: str) -> dict[str, int]:
    return ENCODINGS[name].special_tokens if name in ENCODINGS else {}


def _read_ranks(path: Path) -> dict[str, int]:
    """Tokens in the byte-level alphabet, with their ranks."""
    ranks: dict[str, int] = {}
    taken = set()
    for number, line in enumerate(read_lines(path), 1):
        if not line:
            continue
        try:
            encoded, digits = line.split()
            token_bytes = binascii.a2b_base64(encoded, strict_mode=True)
            token = charmap_decode(token_bytes, None, ALPHABET)[0]
            rank = int(digits)
        except ValueError:
            raise FormatError(
                f"{path}, line {number}: expected a token in base64, a space and its rank"
            ) from None
        if not 0 <= rank < ID_LIMIT:
            raise FormatError(f"{path}, line {number}: ranks run from 0 to {ID_LIMIT - 1}")
        if token in ranks or rank in taken:
            raise FormatError(f"{path}, line {number}: repeats an earlier token or rank")
        ranks[token] = rank
        taken.add(rank)
    if not ranks:
        raise FormatError(f"{path} is empty. Download or save it again.")
    if missing := [byte for byte, symbol in enumerate(ALPHABET) if symbol not in ranks]:
        raise FormatError(f"{path} has no token for the byte 0x{missing[0]:02X}; it needs all 256")
    return ranks


def _pre_tokenizers(path: Path, pattern: str) -> tuple[PreTokenizer, ...]:
    to_bytes = ByteLevel(use_regex=False)
    if pattern in ENCODINGS:
        source = ENCODINGS[pattern].pattern
        if source == SPLIT_PATTERN:
            return (ByteLevel(),)
        return Split(Regex(source), "Isolated"), to_bytes
    if re.fullmatch(r"[\w-]*", pattern):
        problem = f"pattern={pattern!r} is unknown" if pattern else f"{path} needs pattern="
        raise ValueError(
            f"{problem}: give one of {', '.join(ENCODINGS)}, or the regular expression that "
            "tiktoken splits text with."
        )
    # tiktoken drops the text between matches.
    return Split(Regex(to_oniguruma(pattern, "pattern=")), "Removed", invert=True), to_bytes


def _check_special_tokens(path: Path, special: dict[str, int], ranks: dict[str, int]) -> None:
    owners = dict(zip(ranks.values(), ranks, strict=True)) if special else {}
    for text, token_id in special.items():
        owner = owners.setdefault(token_id, text)
        if owner != text or ranks.get(text, token_id) != token_id:
            reason = f"{owner!r} has that id" if owner != text else f"it has the rank {ranks[text]}"
            raise ValueError(
                f"{path}: the special token {text!r} cannot have the id {token_id}, because "
                f"{reason}. Correct it with special_tokens=."
            )
