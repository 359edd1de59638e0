"""Reads the `model` section. Its vocabulary and merges come as arrays, and are checked in bulk."""

import json
from collections.abc import Callable
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._formats.json_fields import Fields, describe, is_id
from tokenloom._formats.readers.tokenizer_json.entries import (
    IDS,
    LINES,
    PAIRS,
    SCORED,
    Entries,
    scan,
)
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.models import BPE, Model, Unigram, WordLevel, WordPiece
from tokenloom._spec.pieces import Pieces, Ranges, Strings

_EXPECTED = {
    IDS: "an object that gives each token its id",
    SCORED: "a token and its score",
    PAIRS: 'two tokens: all merges are "a b", or all are ["a", "b"]',
}


def read_model(model: Fields) -> Model:
    match model.optional("type", str) or _implied_type(model):
        case "BPE":
            return _bpe(model)
        case "Unigram":
            return _unigram(model)
        case "WordLevel":
            return WordLevel(pieces=_pieces(model), unk_token=model.get("unk_token", str))
        case "WordPiece":
            return WordPiece(
                pieces=_pieces(model),
                unk_token=model.get("unk_token", str),
                continuing_subword_prefix=model.get("continuing_subword_prefix", str),
                max_input_chars_per_word=model.integer("max_input_chars_per_word"),
            )
        case unknown:
            raise UnsupportedError(f"{model.place()} has the unknown type {describe(unknown)}")


def _implied_type(model: Fields) -> str:
    if "merges" in model:
        return "BPE"
    vocab = model.values.get("vocab")
    if isinstance(vocab, list) or (isinstance(vocab, Entries) and vocab.form != IDS):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def _entries(model: Fields, key: str, *forms: str) -> Entries:
    """A member in one of these forms. If it is in none, the error names the entry at fault."""
    value = model.values.get(key)
    if isinstance(value, Entries):
        if value.form in forms or (IDS not in (value.form, *forms) and not value.strings):
            return value
        raise model.error(
            key if IDS in (value.form, *forms) else f"{key}[0]", f"must be {_EXPECTED[forms[0]]}"
        )
    if IDS in forms:
        refuse_ids(model.child(key))
    written = [json.dumps([entry]).encode() for entry in model.get(key, list)]
    bad = max(
        next((i for i, each in enumerate(written) if not scan(each, form)), 0) for form in forms
    )
    raise model.error(f"{key}[{bad}]", f"must be {_EXPECTED[forms[0]]}")


def refuse_ids(vocab: Fields) -> NoReturn:
    """For an object that `json` had to parse, because it maps some token to no whole number."""
    for token, value in vocab.values.items():
        if not is_id(value):
            raise _bad_id(vocab.place(), token, value)
    raise vocab.error("", "lists a token twice, once with no id; remove that entry")


def _bad_id(where: str, token: str, value: object) -> FormatError:
    allowed = f"ids run from 0 to {ID_LIMIT - 1}"
    return FormatError(f"{where} gives {describe(token)} the id {describe(value)}; {allowed}")


def _pieces(model: Fields) -> Pieces:
    return read_pieces(_entries(model, "vocab", IDS), model.place("vocab"))


def read_pieces(vocab: Entries, where: str) -> Pieces:
    """A token that is listed twice keeps its first place and takes its last id, as in a dict."""
    texts, ids = vocab.strings, vocab.numbers
    for bad in np.flatnonzero((ids < 0) | (ids >= ID_LIMIT))[:1].tolist():
        raise _bad_id(where, texts[bad], int(ids[bad]) if abs(ids[bad]) < 2**53 else ids.item(bad))
    pieces = Pieces(texts, ids.astype(np.int32))
    last = pieces.places_of(texts.ranges)
    if (last == np.arange(len(last))).all():
        return pieces
    kept = last[np.sort(np.unique(last, return_index=True)[1])]
    return Pieces(texts.ranges.at(kept).packed(), pieces.ids[kept])


def _bpe(model: Fields) -> BPE:
    dropout = model.values.get("dropout")
    if dropout is not None and type(dropout) not in (int, float):
        raise model.error("dropout", f"must be a number, not {describe(dropout)}")
    if dropout:
        raise UnsupportedError(
            f"{model.place('dropout')} is {describe(dropout)}, and BPE dropout makes ids random. "
            "Set it to null."
        )
    pieces = _pieces(model)
    return BPE(
        pieces=pieces,
        merges=_merges(model, pieces),
        unk_token=model.optional("unk_token", str),
        continuing_subword_prefix=model.get("continuing_subword_prefix", str, ""),
        end_of_word_suffix=model.get("end_of_word_suffix", str, ""),
        fuse_unk=model.get("fuse_unk", bool, False),
        byte_fallback=model.get("byte_fallback", bool, False),
        ignore_merges=model.get("ignore_merges", bool, False),
    )


def _merges(model: Fields, pieces: Pieces) -> NDArray[np.int32]:
    merges = _entries(model, "merges", PAIRS, LINES)
    parts = merges.strings.ranges
    if merges.form == LINES:
        parts = split_merges(
            merges.strings, lambda i: model.error(f"merges[{i}]", f"must be {_EXPECTED[PAIRS]}")
        )
    return find_merges(pieces, parts, model.origin)


def split_merges(
    lines: Strings, error_at: Callable[[int], FormatError], *, skip_empty: bool = False
) -> Ranges:
    """Left, right, left, right... from lines of `left right`, apart from `#version` lines."""
    data, starts, ends = lines.ranges
    is_merge = ends > starts if skip_empty else np.ones(len(lines), bool)
    heads = Ranges(data, starts, np.minimum(ends, starts + len("#version")))
    is_merge &= Pieces.in_order(["#version"]).places_of(heads) < 0
    spaces = np.flatnonzero(data == ord(" "))
    spaces_before = spaces.searchsorted(lines.splits)
    for bad in np.flatnonzero(is_merge & (np.diff(spaces_before) != 1))[:1].tolist():
        raise error_at(bad)
    middles = spaces[spaces_before[:-1][is_merge]]
    part_starts = np.column_stack([starts[is_merge], middles + 1])
    return Ranges(data, part_starts.ravel(), np.column_stack([middles, ends[is_merge]]).ravel())


def find_merges(pieces: Pieces, parts: Ranges, origin: str) -> NDArray[np.int32]:
    """The merges of a BPE spec, from their parts: left, right, left, right..."""
    merges = pieces.places_of(parts).reshape(-1, 2)
    if merges.min(initial=0) < 0:
        rank, side = divmod(int(merges.argmin()), 2)
        left, right = parts.at(slice(2 * rank, 2 * rank + 2)).packed().tolist()
        raise FormatError(
            f"{origin}: merge {rank + 1} of the BPE model, {left!r:.80} with {right!r:.80}, has a "
            f"{('left', 'right')[side]} part that is not in the vocabulary; use the merges that "
            "belong to this vocabulary"
        )
    return merges


def _unigram(model: Fields) -> Unigram:
    _, texts, scores, _ = _entries(model, "vocab", SCORED)
    if not 0 < len(texts) <= ID_LIMIT:
        raise model.error("vocab", f"must hold from 1 to {ID_LIMIT} tokens, not {len(texts)}")
    if not np.isfinite(scores).all():
        raise model.error(f"vocab[{np.isfinite(scores).argmin()}]", "has a score out of range")
    return Unigram(
        pieces=Pieces.in_order(texts),
        scores=scores,
        unk_id=model.integer("unk_id", below=len(texts)) if "unk_id" in model else None,
        byte_fallback=model.get("byte_fallback", bool, False),
    )
