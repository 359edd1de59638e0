"""Writes a spec as a tokenizer.json of version 1.0."""

import base64
import json
from dataclasses import fields
from typing import Any

import numpy as np

from tokenloom._formats.readers.tokenizer_json.scores import write_scores
from tokenloom._spec import decoders
from tokenloom._spec.models import BPE, Unigram
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END, Integers, Strings
from tokenloom._spec.post_processors import Segment, SpecialToken, TemplateProcessing
from tokenloom._spec.spec import Spec

_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def serialize(spec: Spec) -> str:
    """The settings are left out: other tools would apply a stored `padding` to every call."""
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": list(map(vars, spec.added_tokens)),
        "normalizer": _section(spec.normalizers or None, "normalizers"),
        "pre_tokenizer": _section(spec.pre_tokenizers or None, "pretokenizers"),
        "post_processor": _section(spec.post_processors or None, "processors"),
        "decoder": _section(spec.decoders, "decoders"),
    }
    return _with_members(document, model=_model(spec))


def _with_members(members: dict[str, Any], **written: str) -> str:
    """An object whose last members are JSON already; `json` cannot be told how to spell a float."""
    more = (f',"{key}":{value}' for key, value in written.items())
    return "".join([_dumps(members)[:-1], *more, "}"])


def _section(steps: tuple[Any, ...] | None, members: str) -> dict[str, Any] | None:
    if steps is None:
        return None
    written = [_step(step) for step in steps]
    return written[0] if len(written) == 1 else {"type": "Sequence", members: written}


def _step(step: Any) -> dict[str, Any]:
    written = {"type": type(step).__name__}
    if isinstance(step, TemplateProcessing):
        return written | _templates(step)
    if step == decoders.Plain("ByteLevel"):  # The reference insists on options that it ignores.
        return {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}
    return written | {
        each.name: _option(each.name, getattr(step, each.name)) for each in fields(step)
    }


def _option(name: str, value: Any) -> Any:
    if name == "pattern":
        return {"Regex": value.source} if isinstance(value, Regex) else {"String": value}
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _templates(step: TemplateProcessing) -> dict[str, Any]:
    return {
        "single": [_template_part(part) for part in step.single],
        "pair": [_template_part(part) for part in step.pair],
        "special_tokens": {
            part.name: {"id": part.name, "ids": part.ids, "tokens": part.tokens}
            for part in (*step.single, *step.pair)
            if isinstance(part, SpecialToken)
        },
    }


def _template_part(part: Segment | SpecialToken) -> dict[str, Any]:
    if isinstance(part, Segment):
        return {"Sequence": {"id": "AB"[part.index], "type_id": part.type_id}}
    return {"SpecialToken": {"id": part.name, "type_id": part.type_id}}


def _vocab(spec: Spec) -> str:
    ids = spec.model.pieces.to_dict()
    # A reader numbers new tokens from the vocabulary's size, which gaps and repeats upset.
    new_ids = [token.id for token in spec.added_tokens if token.content not in ids]
    if new_ids != list(range(len(ids), len(ids) + len(new_ids))):
        ids |= {token.content: token.id for token in spec.added_tokens}
    return _dumps(ids)


def _model(spec: Spec) -> str:
    model = spec.model
    written: dict[str, Any] = {"type": type(model).__name__}
    for each in fields(model):
        if each.name not in ("pieces", "scores", "merges"):
            written[each.name] = getattr(model, each.name)
    if isinstance(model, Unigram):
        scores = Strings.of(write_scores(model.scores))
        rows = np.arange(2 * len(scores)).reshape(2, -1).T
        return _with_members(written, vocab=_pairs(_quoted(model.pieces.texts) + scores, rows))
    members = {"vocab": _vocab(spec)}
    if isinstance(model, BPE):
        written["continuing_subword_prefix"] = model.continuing_subword_prefix or None
        written["end_of_word_suffix"] = model.end_of_word_suffix or None
        members["merges"] = _pairs(_quoted(model.pieces.texts), model.merges)
    return _with_members(written, **members)


def _quoted(texts: Strings) -> Strings:
    """Each text as a JSON string. `_dumps` leaves END as it is."""
    quoted = _dumps(texts.joined()).replace(END, f'"{END}"')[:-2]
    return Strings.of_joined(quoted.encode(errors="surrogateescape"))


def _pairs(values: Strings, rows: Integers) -> str:
    """A JSON array of pairs. Each row holds two places in `values`, which are JSON already."""
    comma, between = np.full((2, len(rows)), [[len(values)], [len(values) + 1]])
    places = np.column_stack([rows[:, 0], comma, rows[:, 1], between]).ravel()[:-1]
    joined = (values + Strings.of([",", "],["])).ranges.at(places).packed().data
    return f"[[{str(joined.data, 'utf-8')}]]" if len(rows) else "[]"
