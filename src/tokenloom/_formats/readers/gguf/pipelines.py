"""The pipeline that llama.cpp runs for each value of `tokenizer.ggml.model`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tokenloom._formats.common_steps import DROP_PREFIX, JOIN_PIECES, SPACE
from tokenloom._formats.merges import find_merges
from tokenloom._formats.readers.gguf.keys import CONTROL, UNKNOWN, USER_DEFINED, Keys
from tokenloom._formats.readers.gguf.splits import GEMMA_SPLITTING, SPLITTINGS, Splitting
from tokenloom._formats.scored_merges import merges_by_score
from tokenloom._spec import decoders, normalizers, pre_tokenizers
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE, Unigram, WordPiece
from tokenloom._spec.normalizers import Normalizer
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END, Pieces, Ranges, Strings
from tokenloom._spec.pre_tokenizers import Metaspace, PreTokenizer
from tokenloom._spec.spec import Spec

_MARK_SPACES = normalizers.Replace(" ", SPACE)


def splitting_of(keys: Keys) -> Splitting:
    name = keys.get("pre", str, "") or "default"
    if name not in SPLITTINGS:
        raise keys.unsupported(
            "pre",
            f"is {name!a:.80}, a way to split text that tokenloom does not know. "
            "Load the tokenizer.json of the model that this file was converted from.",
        )
    return SPLITTINGS[name]


def _nfc(keys: Keys) -> tuple[Normalizer, ...]:
    return (normalizers.Plain("NFC"),) if keys.get("normalizer.nfc", bool, False) else ()


def _listed_merges(keys: Keys) -> BPE:
    """A merge is `left right`, and its left part may be a space."""
    data, starts, ends = keys.strings("merges").ranges
    spaces = np.append(np.flatnonzero(data == ord(" ")), [len(data), len(data) + 1])
    middles = spaces[spaces.searchsorted(starts + 1)]
    for bad in np.flatnonzero(middles >= ends)[:1].tolist():
        raise keys.error(f"merges[{bad}]", "is not two tokens with a space between them")
    part_starts, part_ends = (
        np.column_stack([starts, middles + 1]),
        np.column_stack([middles, ends]),
    )
    parts = Ranges(data, part_starts.ravel(), part_ends.ravel())
    if keys.get("metaspace.prepend_scheme", str, "never") != "never":
        raise keys.unsupported("metaspace.prepend_scheme", "is set. Load a tokenizer.json.")
    return BPE(pieces=keys.pieces, merges=find_merges(keys.pieces, parts, keys.origin))


def _byte_level(keys: Keys) -> Spec:
    splitting = splitting_of(keys)
    return Spec(
        model=replace(_listed_merges(keys), ignore_merges=splitting.ignore_merges),
        normalizers=_nfc(keys),
        pre_tokenizers=(*splitting.steps, pre_tokenizers.ByteLevel(use_regex=False)),
        decoders=(*_respell_user_tokens(keys), decoders.Plain("ByteLevel")),
    )


def _respell_user_tokens(keys: Keys) -> list[decoders.Replace]:
    """DeepSeek has the token ö for that letter. The decoder would take it for the byte 0xF6."""
    never_in_utf8 = [ALPHABET[byte] for byte in (0xC0, 0xC1, *range(0xF5, 0x100))]
    return [
        decoders.Replace(letter, "".join(ALPHABET[byte] for byte in letter.encode()))
        for letter, token_id in keys.pieces.ids_of(never_in_utf8).items()
        if keys.types[token_id] == USER_DEFINED
    ]


def _gemma(keys: Keys) -> Spec:
    """llama.cpp splits lines apart. That is slower, and needless unless a merge would join them."""
    model = _listed_merges(keys)
    data, starts, ends = keys.pieces.texts.ranges
    is_newline = np.append(data, 0) == ord("\n")
    lefts, rights = model.merges.T
    joins_lines = (is_newline[ends[lefts].astype(np.intp) - 1] != is_newline[starts[rights]]).any()
    return Spec(
        model=replace(model, byte_fallback=True),
        normalizers=(*_nfc(keys), _MARK_SPACES),
        pre_tokenizers=GEMMA_SPLITTING.steps if joins_lines else (),
        decoders=JOIN_PIECES,
    )


def _sentencepiece_bpe(keys: Keys) -> Spec:
    mergeable = ~np.isin(keys.types, (CONTROL, UNKNOWN, USER_DEFINED))
    merges = merges_by_score(keys.pieces, keys.scores, mergeable, keys.origin)
    prefix = keys.get("add_space_prefix", bool, True)
    return Spec(
        model=BPE(
            pieces=keys.pieces,
            merges=merges,
            unk_token=keys.token_at("unknown_token_id", 0),
            byte_fallback=True,
        ),
        normalizers=(normalizers.Prepend(SPACE), _MARK_SPACES) if prefix else (_MARK_SPACES,),
        decoders=(*JOIN_PIECES, DROP_PREFIX) if prefix else JOIN_PIECES,
    )


def _word_piece(keys: Keys) -> Spec:
    lowercase = keys.get("normalizer.lowercase", bool, True)
    strip_accents = keys.get("normalizer.strip_accents", bool, lowercase)
    pieces = Pieces.in_order(_with_hash_marks(keys))
    unk_id = keys.id_at("unknown_token_id", 100)
    if unk_id is None:
        raise keys.error("unknown_token_id", "is missing")
    return Spec(
        model=WordPiece(pieces=pieces, unk_token=pieces.texts[unk_id]),
        normalizers=(normalizers.BertNormalizer(strip_accents=strip_accents, lowercase=lowercase),),
        pre_tokenizers=(pre_tokenizers.Plain("BertPreTokenizer"),),
        decoders=(decoders.WordPiece(),),
    )


def _with_hash_marks(keys: Keys) -> Strings:
    """GGUF marks the pieces that start a word, with ▁. BERT marks the others, with ##."""
    marked = f"{END}{keys.pieces.texts.joined()}".replace(END, f"{END}##")
    marked = marked.replace(f"{END}##{SPACE}", END)[1:-2]
    respelled = Strings.of_joined(marked.encode(errors="surrogateescape"))
    places = np.arange(len(respelled))
    is_added = np.isin(keys.types, (CONTROL, UNKNOWN, USER_DEFINED))
    both = respelled + keys.pieces.texts
    return both.ranges.at(np.where(is_added, places + len(places), places)).packed()


def _unigram(keys: Keys) -> Spec:
    steps = _nfc(keys)
    if (charsmap := keys.numbers("precompiled_charsmap", "u1", "i1")) is not None:
        steps += (normalizers.Precompiled(charsmap.tobytes()),)
    spans_words = keys.pieces.texts.joined().replace(f"{END}{SPACE}", "").find(SPACE, 1) >= 0
    merges_spaces = keys.get("remove_extra_whitespaces", bool, False)
    prefix = merges_spaces or keys.get("add_space_prefix", bool, False)
    splits: tuple[PreTokenizer, ...] = (Metaspace(SPACE, "never", split=not spans_words),)
    if merges_spaces and not spans_words:
        splits = (pre_tokenizers.CharDelimiterSplit(" "), Metaspace(SPACE, "always"))
    elif merges_spaces:
        extra_spaces = normalizers.Replace(Regex(r"\A +| +\z| +(?= )"), "")
        steps += (extra_spaces, normalizers.Prepend(SPACE))
    elif prefix:
        steps += (normalizers.Prepend(SPACE),)
    scores = np.where(keys.types == USER_DEFINED, 0, keys.scores)
    return Spec(
        model=Unigram(pieces=keys.pieces, scores=scores, unk_id=keys.id_at("unknown_token_id", 2)),
        normalizers=steps,
        pre_tokenizers=splits,
        decoders=(decoders.Metaspace(SPACE, "always" if prefix else "never"),),
    )


PIPELINES: dict[str, Callable[[Keys], Spec]] = {
    "bert": _word_piece,
    "gemma4": _gemma,
    "gpt2": _byte_level,
    "llama": _sentencepiece_bpe,
    "t5": _unigram,
}
