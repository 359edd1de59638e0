"""cuDF's three arrays, from an encoder's batch. The arithmetic suits NumPy and CuPy alike."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from tokenloom._arrays.batch import Batch, extras_of
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._pickling import stable
from tokenloom._rows.pad import Padding
from tokenloom.compat.cudf._columns import without_nulls
from tokenloom.compat.cudf._options import Windows


@stable
class Rows(NamedTuple):
    """What `SubwordTokenizer.encode` returns: three 2-D arrays, of CuPy on a GPU or else of NumPy.

    - `tokens`: the ids, padded with 0.
    - `masks`: 1 on a token and 0 on padding.
    - `metadata`: for each row, its string's index, and its first and last column without overlap.

    >>> from huggingface_hub import hf_hub_download
    >>> from tokenloom.compat.cudf import SubwordTokenizer
    >>> vocab = hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")
    >>> SubwordTokenizer(vocab).encode(["red fox", "owl"]).metadata.tolist()
    [[0, 0, 1], [1, 0, 0]]
    """

    tokens: Any
    masks: Any
    metadata: Any


def encode_rows(encoder: TextEncoder, series: Any, windows: Windows, padding: Padding) -> Rows:
    batch = encoder(
        without_nulls(series),
        max_length=windows.max_length,
        overlap=windows.overlap,
        add_special_tokens=windows.has_special_tokens,
        padding=padding,
    )
    tokens, masks = (batch[name].astype(np.uint32) for name in ("input_ids", "attention_mask"))
    tokens *= masks  # cuDF pads with 0, whichever token that is.
    return Rows(tokens, masks, _metadata(batch, windows))


def _metadata(batch: Batch, windows: Windows) -> Any:
    """Neighbouring rows split their overlap, so that each token is counted in one row."""
    xp: Any = np if isinstance(batch["input_ids"], np.ndarray) else import_module("cupy")
    extras = extras_of(batch)
    extras = getattr(extras, "on_device", extras)  # A Batch would copy them to the host.
    lengths = xp.asarray(extras.lengths)
    strings = (
        xp.arange(len(lengths)) if extras.source_rows is None else xp.asarray(extras.source_rows)
    )

    margin, overlap = int(windows.has_special_tokens), windows.overlap or 0
    continues = strings[1:] == strings[:-1]
    starts = xp.full(len(strings), margin)
    starts[1:] += continues * (overlap // 2)
    stops = xp.maximum(lengths - margin - 1, 0)
    stops[:-1] -= continues * (overlap - overlap // 2)
    return xp.stack([strings, starts, stops], axis=1).astype(np.uint32)
