"""Reads the `model` section. Its vocabulary and merges come as arrays, and are checked in bulk."""

import json
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from tokenloom._formats.json_fields import Fields, describe, is_id
from tokenloom._formats.merges import find_merges, split_merges
from tokenloom._formats.readers.tokenizer_json import entries
from tokenloom._formats.readers.tokenizer_json.entries import IDS, LINES, PAIRS, SCORED, Entries
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.models import BPE, Model, Unigram, WordLevel, WordPiece
from tokenloom._spec.pieces import Pieces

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
            raise model.unsupported("", f"has the unknown type {describe(unknown)}")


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
    expected = f"must be {_EXPECTED[forms[0]]}"
    if isinstance(value, Entries):
        are_lists = IDS not in (value.form, *forms)
        if value.form in forms or (are_lists and not value.strings):  # An empty list has any form.
            return value
        raise model.error(f"{key}[0]" if are_lists else key, expected)
    if IDS in forms:
        refuse_ids(model.child(key))
    written = [json.dumps([entry]).encode() for entry in model.get(key, list)]
    # In the form that the first entry has, this is the first entry that does not fit.
    bad = max(
        next((i for i, each in enumerate(written) if not entries.scan(each, form)), 0)
        for form in forms
    )
    raise model.error(f"{key}[{bad}]", expected)


def refuse_ids(vocab: Fields) -> NoReturn:
    """For an object that `json` had to parse, because it maps some token to no whole number."""
    for token, value in vocab.values.items():
        if not is_id(value):
            raise vocab.error("", _bad_id(token, value))
    raise vocab.error("", "lists a token twice, once with no id; remove that entry")


def _bad_id(token: str, value: object) -> str:
    allowed = f"ids run from 0 to {ID_LIMIT - 1}"
    return f"gives {describe(token)} the id {describe(value)}; {allowed}"


def _pieces(model: Fields) -> Pieces:
    return read_pieces(_entries(model, "vocab", IDS), Fields({}, model.origin, "model.vocab"))


def read_pieces(vocab: Entries, place: Fields) -> Pieces:
    """A token that is listed twice keeps its first place and takes its last id, as in a dict."""
    texts, ids = vocab.strings, vocab.numbers
    for bad in np.flatnonzero((ids < 0) | (ids >= ID_LIMIT))[:1].tolist():
        shown = (
            int(ids[bad]) if abs(ids[bad]) < 2**53 else ids.item(bad)
        )  # A larger one is rounded.
        raise place.error("", _bad_id(texts[bad], shown))
    pieces = Pieces(texts, ids.astype(np.int32))
    last = pieces.places_of(texts.ranges)
    if (last == np.arange(len(last))).all():
        return pieces
    kept = last[np.sort(np.unique(last, return_index=True)[1])]
    return Pieces(texts.ranges.at(kept).packed(), pieces.ids[kept])


def read_dropout(model: Fields) -> float | None:
    """It is a setting, and no part of the model: only a call with `Sampling` drops merges."""
    dropout = model.values.get("dropout")
    if dropout is not None and not (type(dropout) in (int, float) and 0 <= dropout <= 1):
        raise model.error("dropout", f"must be a number from 0 to 1, not {describe(dropout)}")
    return dropout or None


def _bpe(model: Fields) -> BPE:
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
