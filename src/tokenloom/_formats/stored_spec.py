"""A spec as the arrays of a `.loom` file's `spec` section, which every later release can read."""

from dataclasses import replace

import numpy as np

from tokenloom._formats.loom import Arrays, are_ids, damaged, is_table
from tokenloom._formats.readers.tokenizer_json import parse, serialize
from tokenloom._spec.hashed import HashedPieces, HashedWordPiece
from tokenloom._spec.models import Model, Unigram, WordPiece
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.settings import Settings
from tokenloom._spec.spec import Spec


def store_spec(spec: Spec) -> Arrays:
    """tokenizer.json, and beside it what that cannot hold exactly."""
    model, remainder = _split_model(spec.model)
    return remainder | {
        "json": np.frombuffer(serialize(replace(spec, model=model)).encode(), np.uint8),
        "added_ids": np.array([token.id for token in spec.added_tokens], np.int32),
    }


def restore_spec(stored: Arrays, settings: Settings, origin: str) -> Spec:
    if not is_table(stored.get("json"), np.uint8):
        raise damaged(origin, "it has no tokenizer.json")
    spec = parse(stored["json"].tobytes(), origin=origin)
    if not _completes(stored, spec):
        raise damaged(origin, "its spec section contradicts itself")
    ids = zip(spec.added_tokens, stored["added_ids"].tolist(), strict=True)
    return replace(
        spec,
        model=_join_model(spec.model, stored),
        added_tokens=tuple(replace(token, id=token_id) for token, token_id in ids),
        settings=settings,
    )


def _completes(stored: Arrays, spec: Spec) -> bool:
    """Whether the arrays beside tokenizer.json fit what it says."""
    if not are_ids(stored.get("added_ids"), len(spec.added_tokens)):
        return False
    if "keys" in stored:
        return is_table(stored["keys"], np.uint64) and are_ids(stored.get("unk_id"), 1)
    model = spec.model
    if isinstance(model, Unigram):
        return is_table(stored.get("scores"), np.float64, len(model.scores))
    return True


def _split_model(model: Model) -> tuple[Model, Arrays]:
    """A model that tokenizer.json can hold, and the arrays that complete it."""
    if isinstance(model, HashedWordPiece):
        remainder: Arrays = {"keys": model.pieces.keys, "unk_id": np.array([model.unk_id], "<i4")}
        return WordPiece(pieces=Pieces.in_order([])), remainder
    return model, {"scores": model.scores} if isinstance(model, Unigram) else {}


def _join_model(model: Model, stored: Arrays) -> Model:
    if "keys" in stored:
        return HashedWordPiece(pieces=HashedPieces(stored["keys"]), unk_id=int(stored["unk_id"][0]))
    return replace(model, scores=stored["scores"]) if isinstance(model, Unigram) else model
