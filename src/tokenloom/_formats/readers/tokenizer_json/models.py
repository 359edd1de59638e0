"""Reads the `model` section. Vocabulary-sized data is checked in bulk, never token by token."""

from contextlib import suppress
from itertools import chain, repeat
from operator import contains, itemgetter
from typing import Any

import numpy as np

from tokenloom._errors import UnsupportedError
from tokenloom._formats.json_fields import Fields, describe, is_id
from tokenloom._formats.readers.tokenizer_json.scores import read_scores
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.models import BPE, Model, Pieces, Unigram, WordLevel, WordPiece


def read_model(model: Fields) -> Model:
    match model.optional("type", str) or _implied_type(model):
        case "BPE":
            return _bpe(model)
        case "Unigram":
            return _unigram(model)
        case "WordLevel":
            pieces = read_pieces(model.child("vocab"))
            return WordLevel(pieces=pieces, unk_token=model.get("unk_token", str))
        case "WordPiece":
            return WordPiece(
                pieces=read_pieces(model.child("vocab")),
                unk_token=model.get("unk_token", str),
                continuing_subword_prefix=model.get("continuing_subword_prefix", str),
                max_input_chars_per_word=model.integer("max_input_chars_per_word"),
            )
        case unknown:
            raise UnsupportedError(f"{model.place()} has the unknown type {describe(unknown)}")


def _implied_type(model: Fields) -> str:
    if "merges" in model:
        return "BPE"
    if isinstance(model.values.get("vocab"), list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def read_pieces(vocab: Fields) -> Pieces:
    """From an object that maps tokens to ids."""
    values = vocab.values.values()
    if set(map(type, values)) <= {int}:
        with suppress(OverflowError):
            ids = np.fromiter(values, np.int64, len(values))
            if ((ids >= 0) & (ids < ID_LIMIT)).all():
                return Pieces(list(vocab.values), ids.astype(np.int32))
    token, bad = next(item for item in vocab.values.items() if not is_id(item[1]))
    raise vocab.error(
        "", f"gives {describe(token)} the id {describe(bad)}; ids run from 0 to {ID_LIMIT - 1}"
    )


def _bpe(model: Fields) -> BPE:
    dropout = model.values.get("dropout")
    if dropout is not None and type(dropout) not in (int, bytes):
        raise model.error("dropout", f"must be a number, not {describe(dropout)}")
    if dropout and (isinstance(dropout, int) or float(dropout)):
        raise UnsupportedError(
            f"{model.place('dropout')} is {describe(dropout)}, and BPE dropout makes ids random. "
            "Set it to null."
        )
    return BPE(
        pieces=read_pieces(model.child("vocab")),
        merges=_merges(model),
        unk_token=model.optional("unk_token", str),
        continuing_subword_prefix=model.get("continuing_subword_prefix", str, ""),
        end_of_word_suffix=model.get("end_of_word_suffix", str, ""),
        fuse_unk=model.get("fuse_unk", bool, False),
        byte_fallback=model.get("byte_fallback", bool, False),
        ignore_merges=model.get("ignore_merges", bool, False),
    )


def split_merges(lines: list[str]) -> list[str] | None:
    """Left, right, left, right... from lines of `left right`; None if any is something else."""
    joined = " ".join(lines)
    if "#version" in joined:
        lines = [line for line in lines if not line.startswith("#version")]
        joined = " ".join(lines)
    sides = joined.split(" ") if lines else []
    one_space_each = len(sides) == 2 * len(lines) and all(map(contains, lines, repeat(" ")))
    return sides if one_space_each else None


def _merges(model: Fields) -> list[str]:
    merges = model.get("merges", list)
    sides = _sides(merges)
    if sides is None:
        bad = next(
            index
            for index, merge in enumerate(merges)
            if type(merge) is not type(merges[0]) or _sides([merge]) is None
        )
        raise model.error(
            f"merges[{bad}]", 'must be two tokens: all merges are "a b", or all are ["a", "b"]'
        )
    return sides


def _sides(merges: list[Any]) -> list[str] | None:
    if set(map(type, merges)) == {str}:
        return split_merges(merges)
    if not _are_pairs(merges):
        return None
    sides = list(chain.from_iterable(merges))
    return sides if set(map(type, sides)) <= {str} else None


def _are_pairs(items: list[Any]) -> bool:
    return set(map(type, items)) <= {list} and set(map(len, items)) <= {2}


def _unigram(model: Fields) -> Unigram:
    vocab = model.get("vocab", list)
    if not 0 < len(vocab) <= ID_LIMIT:
        raise model.error("vocab", f"must hold from 1 to {ID_LIMIT} tokens, not {len(vocab)}")
    columns = _texts_and_numbers(vocab)
    if columns is None:
        bad = next(index for index, entry in enumerate(vocab) if not _texts_and_numbers([entry]))
        raise model.error(f"vocab[{bad}]", "must be a token and its score")
    texts, numbers = columns
    scores = read_scores(numbers)
    if not np.isfinite(scores).all():
        raise model.error(f"vocab[{np.isfinite(scores).argmin()}]", "has a score out of range")
    return Unigram(
        pieces=Pieces.in_order(texts),
        scores=scores,
        unk_id=model.integer("unk_id", below=len(texts)) if "unk_id" in model else None,
        byte_fallback=model.get("byte_fallback", bool, False),
    )


def _texts_and_numbers(vocab: list[Any]) -> tuple[list[str], list[bytes]] | None:
    """The two columns. The reader has kept each float as the bytes of its digits."""
    if not _are_pairs(vocab):
        return None
    texts, numbers = list(map(itemgetter(0), vocab)), list(map(itemgetter(1), vocab))
    number_types = set(map(type, numbers))
    if set(map(type, texts)) != {str} or not number_types <= {bytes, int}:
        return None
    if int in number_types:
        numbers = [b"%d" % each if type(each) is int else each for each in numbers]
    return texts, numbers
