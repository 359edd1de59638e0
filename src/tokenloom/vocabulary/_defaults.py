"""The pipelines that `train` uses when it is given no model to follow."""

from dataclasses import replace

import numpy as np

from tokenloom._formats.readers.word_list import read_word_list
from tokenloom._spec import decoders, pre_tokenizers
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.models import BPE, Unigram, WordPiece
from tokenloom._spec.normalizers import BertNormalizer
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.post_processors import BertProcessing
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec

# As in GPT-4's pattern, but a combining mark stays with its letter.
_BYTE_LEVEL_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPACED_WORDS = r" ?\S+|\s+(?!\S)|\s+"
_SYMBOLS = {"pad": "<pad>", "unk": "<unk>", "bos": "<s>", "eos": "</s>"}
_NO_PIECES = Pieces.in_order([])
_NO_MERGES = np.empty((0, 2), np.int32)


def default_spec(model: str, byte_fallback: bool) -> Spec:
    """Its vocabulary holds only the special tokens."""
    if model == "words":
        spec = read_word_list([], _SYMBOLS, splits_at_spaces=False)
        return replace(spec, pre_tokenizers=(pre_tokenizers.Plain("Whitespace"),))
    if model == "wordpiece":
        return _word_piece()
    return _with_byte_fallback(model) if model == "unigram" or byte_fallback else _byte_level()


def _byte_level() -> Spec:
    spec = Spec(
        model=BPE(pieces=_NO_PIECES, merges=_NO_MERGES),
        pre_tokenizers=(
            pre_tokenizers.Split(Regex(_BYTE_LEVEL_WORDS), "Isolated"),
            pre_tokenizers.ByteLevel(use_regex=False),
        ),
        decoders=(decoders.Plain("ByteLevel"),),
    )
    return _with_special(spec, {"pad": "<|pad|>", "eos": "<|endoftext|>"})


def _with_byte_fallback(model: str) -> Spec:
    """No space is put before a text, so that decoding gives it back exactly."""
    spec = Spec(
        model=Unigram(pieces=_NO_PIECES, scores=np.zeros(4), unk_id=1, byte_fallback=True)
        if model == "unigram"
        else BPE(pieces=_NO_PIECES, merges=_NO_MERGES, unk_token="<unk>", byte_fallback=True),
        pre_tokenizers=(
            pre_tokenizers.Split(Regex(_SPACED_WORDS), "Isolated"),
            pre_tokenizers.Metaspace(prepend_scheme="never", split=False),
        ),
        decoders=(
            decoders.Replace("▁", " "),
            decoders.Plain("ByteFallback"),
            decoders.Plain("Fuse"),
        ),
    )
    return _with_special(spec, _SYMBOLS)


def _word_piece() -> Spec:
    spec = Spec(
        model=WordPiece(pieces=_NO_PIECES),
        normalizers=(BertNormalizer(lowercase=False),),
        pre_tokenizers=(pre_tokenizers.Plain("BertPreTokenizer"),),
        post_processors=(BertProcessing(sep=("[SEP]", 3), cls=("[CLS]", 2)),),
        decoders=(decoders.WordPiece(),),
        settings=Settings(model_inputs=("input_ids", "token_type_ids", "attention_mask")),
    )
    roles = ("pad", "unk", "cls", "sep", "mask")
    return _with_special(spec, {role: f"[{role.upper()}]" for role in roles})


def _with_special(spec: Spec, tokens: dict[str, str]) -> Spec:
    roles = {name: Role(token, at) for at, (name, token) in enumerate(tokens.items())}
    return replace(
        spec,
        model=replace(spec.model, pieces=Pieces.in_order(list(tokens.values()))),  # type: ignore[arg-type]
        added_tokens=tuple(
            AddedToken(id=role.id, content=role.token, special=True, normalized=False)
            for role in roles.values()
        ),
        settings=replace(spec.settings, roles=roles),
    )
