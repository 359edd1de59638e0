"""Labels for encoder-decoder models."""

from dataclasses import replace
from typing import Any

from tokenloom._arrays.batch import Batch, set_label_kind
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.template import FIXED, RowRules, Template
from tokenloom._arrays.texts import annotate, as_words
from tokenloom._errors import Option, surrounded
from tokenloom._options import count
from tokenloom._rows.pad import Pad, layout_of, overridden
from tokenloom._runtime.backend import Backend
from tokenloom._runtime.calls import Call
from tokenloom._runtime.runtime import Runtime


def add_labels(
    batch: Batch,
    targets: Any,
    max_length: int | None,
    samples: int,
    call: Call,
    runtime: Runtime,
    backend: Backend,
) -> None:
    """Targets take the model's template for them, and are padded on the right with -100."""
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
    if runtime.rules.settings.target_template:
        layout = replace(layout, rules=_target_rules(runtime))
    try:
        padded = backend.pad(
            texts, call.request.with_align(False), replace(layout, pad_id=IGNORED_LABEL)
        )
    except (TypeError, ValueError) as error:
        raise surrounded(error, "targets, ") from None
    labels = padded["input_ids"]
    batch["labels"] = labels if call.process.overlap is None else labels[batch.source_rows]
    set_label_kind(batch, "targets")


def _target_rules(runtime: Runtime) -> RowRules:
    """A translation model's targets name their own language."""
    rules, settings = runtime.rules, runtime.rules.settings
    language = settings.target_language or settings.source_language
    if settings.target_language is None:
        rules.warn_once(
            "target_language",
            f"the targets are marked as {language}, the source language; pass ",
            Option("target_language", text="target_language= to tokenloom.load"),
        )
    ids = {"language": runtime.vocab.token_to_id(language or ""), "eos": runtime.vocab.eos_id}
    names = (settings.target_template or "").split()
    single = [(0, 0, 0) if name == "A" else (FIXED, ids.get(name) or 0, 0) for name in names]
    after = single.index((0, 0, 0)) + 1
    template = Template(tuple(single), (*single[:after], (1, 0, 0), *single[after:]))
    return RowRules(template, settings, rules.id_count, rules.threads)
