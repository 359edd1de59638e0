"""What rank files and tekken.json share: tokens in base64, and tiktoken's way to run them."""

import binascii
from codecs import charmap_decode
from dataclasses import replace

import numpy as np

from tokenloom._errors import Option
from tokenloom._formats.merges import implied_merges
from tokenloom._formats.rust_regex import to_oniguruma
from tokenloom._formats.settings.configuration import special_token
from tokenloom._spec import ID_LIMIT, decoders
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import Pieces, Ranges, Strings
from tokenloom._spec.pre_tokenizers import ByteLevel, PreTokenizer, Split
from tokenloom._spec.spec import Spec

BASE64 = r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/]|=)=)?"


def decode_base64(encoded: Ranges) -> Strings:
    """Decodes all at once, with padding read as zeros, and spells the bytes in the alphabet."""
    packed = encoded.packed()
    raw = binascii.a2b_base64(packed.data.tobytes().replace(b"=", b"A"))
    padding = sum(encoded.data[encoded.ends - back] == ord("=") for back in (1, 2))
    splits = packed.splits // 4 * 3
    return spell_bytes(Ranges(np.frombuffer(raw, np.uint8), splits[:-1], splits[1:] - padding))


def spell_bytes(tokens: Ranges) -> Strings:
    """In the byte-level alphabet."""
    spelled = np.frombuffer(charmap_decode(tokens.data.data, None, ALPHABET)[0].encode(), np.uint8)
    char_starts = np.append(np.flatnonzero(spelled & 0xC0 != 0x80), len(spelled))
    return Ranges(spelled, char_starts[tokens.starts], char_starts[tokens.ends]).packed()


def read_sound_ranks(lines: bytes) -> Pieces:
    """From lines that each hold a token in base64 and its rank, and end in white space.

    A rank outside the range of ids is clipped to -1 or to ID_LIMIT.
    """
    # Each line has two fields, so four bounds: the start and end of its token, and of its rank.
    data = np.frombuffer(lines, np.uint8)
    bounds = np.flatnonzero(np.diff(data > ord(" "), prepend=False)).reshape(-1, 4).T
    digits = Ranges(data, bounds[2], bounds[3] + 1).packed().data.tobytes()  # Each with a space.
    ids = np.fromstring(digits, np.float64, sep=" ").clip(-1, ID_LIMIT).astype(np.int32)
    return Pieces(decode_base64(Ranges(data, bounds[0], bounds[1])), ids)


def split_at_matches(pattern: str, origin: Option | str) -> tuple[PreTokenizer, ...]:
    """For a pattern in tiktoken's syntax. tiktoken drops the text between matches."""
    words = Split(Regex(to_oniguruma(pattern, origin)), "Removed", invert=True)
    return words, ByteLevel(use_regex=False)


def ranked_spec(ranks: Pieces, special: dict[str, int], steps: tuple[PreTokenizer, ...]) -> Spec:
    """`ranks` are in the byte-level alphabet, and merge in the order of their ids."""
    # Special tokens join the vocabulary, which is how a tokenizer.json can leave gaps in its ids.
    new = {text: token_id for text, token_id in special.items() if ranks.id_of(text) is None}
    ids = np.append(ranks.ids, np.array(list(new.values()), np.int32))
    pieces = Pieces(ranks.texts + Strings.of(new), ids)
    merges = implied_merges(pieces, np.argsort(ranks.ids))
    return Spec(
        model=BPE(pieces=pieces, merges=merges, ignore_merges=True),
        added_tokens=tuple(replace(special_token(text), id=at) for text, at in special.items()),
        pre_tokenizers=steps,
        decoders=(decoders.Plain("ByteLevel"),),
    )
