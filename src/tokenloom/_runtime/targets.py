"""Labels for encoder-decoder models."""

from dataclasses import replace
from typing import Any

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.texts import annotate, as_words
from tokenloom._errors import surrounded
from tokenloom._options import count
from tokenloom._rows.pad import Pad, layout_of, overridden
from tokenloom._runtime.calls import Call
from tokenloom._runtime.runtime import Runtime


def add_labels(
    batch: Batch,
    targets: Any,
    max_length: int | None,
    samples: int,
    call: Call,
    runtime: Runtime,
) -> None:
    """Targets take the model's template, and are padded on the right with -100."""
    if not isinstance(call.process, Pad):
        raise TypeError("targets= needs a Pad as the process stage; add labels in your own stage")
    texts = as_words(annotate(targets)) if call.is_split_into_words else annotate(targets)
    if len(texts) != samples:
        raise ValueError(f"there are {samples} texts but {len(texts)} targets; pass one for each")
    limit = None if max_length is None else count("max_target_length", max_length)
    options = {"max_length": limit, "truncation": None, "overlap": None, "padding_side": "right"}
    if limit is None:
        options["padding"] = "longest"
    layout = layout_of(overridden(call.process, options), runtime.rules)
    try:
        padded = runtime.backend.pad(
            texts, call.request.with_align(False), replace(layout, pad_id=IGNORED_LABEL)
        )
    except (TypeError, ValueError) as error:
        raise surrounded(error, "targets, ") from None
    labels = padded["input_ids"]
    batch["labels"] = labels if call.process.overlap is None else labels[batch.source_rows]
