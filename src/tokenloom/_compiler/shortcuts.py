"""The fast path's tables that are made by running the finished pipeline."""

import numpy as np

from tokenloom import _core
from tokenloom._compiler.models.raw_bytes import RawTokens
from tokenloom._compiler.tables import Tables, flatten
from tokenloom._spec import models
from tokenloom._spec.hashed import HashedWordPiece
from tokenloom._spec.pieces import END, Pieces, Strings


def with_shortcuts(tables: Tables, model: models.Model) -> Tables:
    """Add those of native/pipeline/fused_splitter.h and native/engine/seed_table.h."""
    if splitter := _core.build_splitter(tables):
        names = ("classes", "transitions", "width", "marker")
        tables = tables | flatten({"splitter": dict(zip(names, splitter, strict=True))})
    if isinstance(model, HashedWordPiece):
        return tables
    if any(tables.get("model.units_are_bytes", ())):
        candidates = _by_id(RawTokens(model.pieces).packed(), model.pieces)
    else:
        has_no_spaces = isinstance(model, models.WordPiece | models.WordLevel)
        candidates = _as_written(_by_id(model.pieces.texts, model.pieces), has_no_spaces)
    seeds = _core.build_seeds(tables | flatten({"candidates": candidates.tables()}))
    return tables | {"seeds": seeds}


def _by_id(texts: Strings, pieces: Pieces) -> Strings:
    """Vocabularies give common pieces low ids, and the first candidate for a slot gets it."""
    is_sorted = (np.diff(pieces.ids) >= 0).all()
    return texts if is_sorted else texts.ranges.at(np.argsort(pieces.ids)).packed()


def _as_written(texts: Strings, has_no_spaces: bool) -> Strings:
    """How each piece might stand in a text. A wrong guess costs only a little time."""
    joined = texts.joined()
    if has_no_spaces:
        spaced = (END + joined).replace(END, END + " ")[1:-1]
        joined = spaced + joined + spaced.title()
    return Strings.of_joined(joined.replace("▁", " ").encode(errors="surrogateescape"))
