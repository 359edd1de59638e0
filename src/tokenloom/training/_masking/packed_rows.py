"""Lays masked sequences end to end again, in the rows that they came in."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch, Extras, make_batch
from tokenloom._arrays.ragged import rounded_up
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._rows.layout import Layout
from tokenloom.training._masking.candidates import Indices, changes
from tokenloom.training._packed_collator import PackedCollator
from tokenloom.training._packing import Packing

# Tests show that these take `position_ids` and a 4-D mask, and then give each sequence the logits
# that it has alone. Others refuse one of the two, or lose a local attention window to the mask.
PACKING_MODELS = ("albert", "bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")


def packed(enc: TextEncoder, layout: Layout, masked: Batch, source_rows: Indices) -> Batch:
    """`masked` has a padded row for each sequence, and `source_rows` says where each came from."""
    model_type, lengths = layout.rules.settings.model_type, masked.lengths
    extras = Extras(lengths, source_rows)
    if not lengths.any():
        return make_batch(masked, extras, layout.rules)
    if model_type is not None and model_type not in PACKING_MODELS:
        layout.rules.warn_once(
            "packed masking",
            f"a {model_type} model is not known to keep packed sequences apart, "
            "so each sequence gets a padded row of its own",
        )
        return make_batch(masked, extras, layout.rules)

    groups = _groups(lengths, source_rows, layout)
    sizes = np.array([lengths[group].sum() for group in groups], np.int64)
    width = rounded_up(int(sizes.max(initial=layout.least_width)), layout.round_to)
    collate = PackedCollator(enc, causal=False, block_mask=True, round_to=width)
    rows = [collate([_sequence(masked, number, layout) for number in group]) for group in groups]
    names = [*masked, "position_ids", "attention_mask"]
    inputs = {name: np.concatenate([row[name] for row in rows]) for name in dict.fromkeys(names)}
    extras = Extras(sizes, source_rows[[group[0] for group in groups]])
    return make_batch(inputs, extras, layout.rules)


def _groups(lengths: Indices, source_rows: Indices, layout: Layout) -> list[list[int]]:
    """The sequences of each row. If added templates overfill any row, all are packed anew."""
    filled = np.flatnonzero(lengths)
    starts = np.flatnonzero(changes(source_rows[filled]))
    limit = layout.max_length or layout.rules.settings.model_max_length
    if limit and lengths.max() <= limit < np.add.reduceat(lengths[filled], starts).max():
        packing = Packing(lengths, max_length=limit)
        return [[number for number, _, _ in packing.spans(row)] for row in range(len(packing))]
    return [filled[start:end].tolist() for start, end in pairwise([*starts, len(filled)])]


def _sequence(masked: Batch, number: int, layout: Layout) -> dict[str, NDArray[Any]]:
    length = masked.lengths[number]
    cells = slice(-length, None) if layout.pad_left else slice(length)
    return {
        name: array[number, cells] for name, array in masked.items() if name != "attention_mask"
    }
