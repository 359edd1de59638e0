"""A spec as the arrays of a `.loom` file's `spec` section, which every later release can read."""

from dataclasses import replace

import numpy as np

from tokenloom._formats.loom import Arrays, are_ids, damaged, is_table, store_pieces, take_pieces
from tokenloom._formats.readers.tokenizer_json import parse, serialize
from tokenloom._spec.hashed import HashedPieces, HashedWordPiece
from tokenloom._spec.models import BPE, Model, Unigram, WordPiece
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.settings import Settings
from tokenloom._spec.spec import Spec


def store_spec(spec: Spec) -> Arrays:
    """A tokenizer.json whose model has a stand-in for a vocabulary, and the real one as arrays."""
    model, arrays = _split_model(spec.model)
    return arrays | _as_json(replace(spec, model=model))


def digest(spec: Spec) -> bytes:
    """Shards and pretraining data record this, so it must never change for a given tokenizer.

    It covers the arrays of format version 1, whose tokenizer.json held the whole vocabulary.
    """
    import hashlib

    arrays = store_spec(spec) if isinstance(spec.model, HashedWordPiece) else _as_json(spec)
    if isinstance(spec.model, Unigram):
        arrays["scores"] = spec.model.scores
    return hashlib.sha256(b"".join(arrays[name].data for name in sorted(arrays))).digest()


def restore_spec(stored: Arrays, settings: Settings, origin: str) -> Spec:
    """From either format version."""
    if not is_table(stored.get("json"), np.uint8):
        raise damaged(origin, "it has no tokenizer.json")
    spec = parse(stored["json"].tobytes(), origin=origin)
    model = _join_model(spec.model, stored, origin)
    if model is None or not are_ids(stored.get("added_ids"), len(spec.added_tokens)):
        raise damaged(origin, "its spec section contradicts itself")
    ids = zip(spec.added_tokens, stored["added_ids"].tolist(), strict=True)
    added_tokens = tuple(replace(token, id=token_id) for token, token_id in ids)
    return replace(spec, model=model, added_tokens=added_tokens, settings=settings)


def _as_json(spec: Spec) -> Arrays:
    """A reader of tokenizer.json numbers the added tokens itself, so their ids are kept apart."""
    return {
        "json": np.frombuffer(serialize(spec).encode(), np.uint8),
        "added_ids": np.array([token.id for token in spec.added_tokens], np.int32),
    }


def _split_model(model: Model) -> tuple[Model, Arrays]:
    """The model with a stand-in for its vocabulary, and the arrays that complete it."""
    arrays: Arrays = {}
    if isinstance(model, HashedWordPiece | Unigram) and model.unk_id is not None:
        arrays["unk_id"] = np.array([model.unk_id], np.int32)
    if isinstance(model, HashedWordPiece):
        return WordPiece(pieces=Pieces.in_order([])), arrays | {"keys": model.pieces.keys}
    arrays |= store_pieces("pieces", model.pieces)
    if isinstance(model, Unigram):
        arrays["scores"] = model.scores
        model = replace(model, scores=np.zeros(1), unk_id=None)
    elif isinstance(model, BPE):
        arrays["merges"] = model.merges.ravel()
        model = replace(model, merges=model.merges[:0])
    return replace(model, pieces=Pieces.in_order([""])), arrays


def _join_model(model: Model, stored: Arrays, origin: str) -> Model | None:
    """None if the arrays do not fit the model."""
    if "unk_id" in stored and not are_ids(stored["unk_id"], 1):
        return None
    unk_id = stored["unk_id"].item() if "unk_id" in stored else getattr(model, "unk_id", None)
    if "keys" in stored or isinstance(model, HashedWordPiece):
        if unk_id is None or not is_table(stored["keys"], np.uint64):
            return None
        return HashedWordPiece(pieces=HashedPieces(stored["keys"]), unk_id=unk_id)
    has_arrays = "pieces.ids" in stored  # In version 1, the JSON holds the pieces and merges.
    pieces = take_pieces(stored, "pieces", origin) if has_arrays else model.pieces
    count = len(pieces.ids)
    if isinstance(model, Unigram):
        scores = stored.get("scores", np.empty(0, bool))
        fits = is_table(scores, np.float64, count) and bool(np.isfinite(scores).all())
        fits = fits and np.array_equal(pieces.ids, np.arange(count)) and (unk_id or 0) < count
        return replace(model, pieces=pieces, scores=scores, unk_id=unk_id) if fits else None
    if isinstance(model, BPE) and has_arrays:
        merges = stored.get("merges", np.empty(0))
        fits = are_ids(merges) and len(merges) % 2 == 0 and merges.max(initial=-1) < count
        return replace(model, pieces=pieces, merges=merges.reshape(-1, 2)) if fits else None
    return replace(model, pieces=pieces)
