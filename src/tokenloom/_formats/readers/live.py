"""Reads a `tokenizers` or `transformers` object by its attributes, importing neither library."""

import json
from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from tokenloom._errors import UnsupportedError
from tokenloom._formats.json_fields import Fields
from tokenloom._formats.readers.tokenizer_json import parse
from tokenloom._formats.settings.configuration import length_limit
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.keywords import Keywords, apply_keywords, refuse_inapplicable
from tokenloom._formats.settings.precedence import (
    cleans_up_spaces,
    find_roles,
    known_inputs,
    named_templates,
    with_class_behaviour,
    with_pipeline_keywords,
    with_settings,
)
from tokenloom._spec.models import Unigram
from tokenloom._spec.settings import ROLES, Settings
from tokenloom._spec.spec import Spec

_LANGUAGE_ATTRIBUTES = ("src_lang", "tgt_lang", "legacy_behaviour")


def read_object(source: Any, keywords: Keywords) -> Spec:
    origin = f"the {type(source).__name__} object"
    if hasattr(source, "backend_tokenizer"):
        refuse_inapplicable(keywords, origin)
        spec = _read_backend(source.backend_tokenizer, origin)
        settings = _attributes(
            source, replace(spec, settings=Settings(dropout=spec.settings.dropout))
        )
        spec = replace(spec, settings=apply_keywords(settings, keywords, spec.token_id))
        return with_pipeline_keywords(_with_class(spec, source, origin, keywords), keywords)
    if hasattr(source, "to_str"):
        refuse_inapplicable(keywords, origin, "model_type")
        return with_settings(_read_backend(source, origin), Conventions(keywords))
    if hasattr(source, "model_input_names"):
        raise UnsupportedError(f"{origin} has no `tokenizers` backend, so its rules cannot be read")
    raise TypeError(
        "load() takes a hub name, a path, or a tokenizer of `tokenizers` or `transformers`, "
        f"not {type(source).__name__}"
    )


def hidden_special_ids(backend: Any) -> list[int]:
    """A special token that is added again as a plain one stays special, but is not listed so."""
    decode = type(backend).decode  # CLIP's tokenizer replaces the object's own.

    def skips_any(ids: list[int]) -> bool:
        return bool(decode(backend, ids, True) != decode(backend, ids, False))

    tokens = backend.get_added_tokens_decoder()
    plain = [token_id for token_id, token in tokens.items() if not token.special]
    return [token_id for token_id in plain if skips_any([token_id])] if skips_any(plain) else []


def with_special_ids(spec: Spec, ids: Container[int]) -> Spec:
    tokens = (replace(t, special=True) if t.id in ids else t for t in spec.added_tokens)
    return replace(spec, added_tokens=tuple(tokens))


def _with_class(spec: Spec, tokenizer: Any, origin: str, keywords: Keywords) -> Spec:
    from tokenloom._formats.settings.families import class_named

    families = (class_named(each.__name__) for each in type(tokenizer).__mro__)
    # Whisper's settings are not asked for: its backend has its current template.
    values = {key: getattr(tokenizer, key, None) for key in _LANGUAGE_ATTRIBUTES}
    family = next(filter(None, families), None)
    return with_class_behaviour(spec, family, Fields(values, origin), keywords)


def _read_backend(backend: Any, origin: str) -> Spec:
    try:
        text = backend.to_str()
    except Exception as error:  # All it raises, as for a component written in Python.
        raise UnsupportedError(f"{origin} cannot describe itself: {error}") from error
    spec = parse(text, origin=origin)
    if hasattr(backend, "get_added_tokens_decoder"):
        spec = with_special_ids(spec, hidden_special_ids(backend))
    if not isinstance(spec.model, Unigram):
        return spec
    # The object prints the scores it holds, so here correct rounding is what recovers them.
    scores = np.array([score for _, score in json.loads(text)["model"]["vocab"]], np.float64)
    return replace(spec, model=replace(spec.model, scores=scores))


def _attributes(tokenizer: Any, spec: Spec) -> Settings:
    named, templates = tokenizer.special_tokens_map, tokenizer.chat_template
    if not isinstance(templates, dict):
        templates = {"default": templates}
    stated = {role: str(token) for role in ROLES if (token := named.get(f"{role}_token"))}
    return Settings(
        roles=find_roles(spec, stated, lambda _: "the object"),
        padding_side=tokenizer.padding_side,
        truncation_side=tokenizer.truncation_side,
        pad_type_id=tokenizer.pad_token_type_id,
        model_inputs=known_inputs(tokenizer.model_input_names),
        model_max_length=length_limit(tokenizer.model_max_length),
        # transformers 4 lacks the second setting, and cleans up after BPE too.
        clean_up_spaces=cleans_up_spaces(spec, lambda key: bool(getattr(tokenizer, key, True))),
        chat_template=templates.get("default"),
        named_chat_templates=named_templates(templates),
        named_tokens=tuple(
            (key, str(token))
            for key, token in named.items()
            if key.endswith("_token") and key.removesuffix("_token") not in ROLES
        ),
        split_special_tokens=bool(tokenizer.split_special_tokens),
        dropout=spec.settings.dropout,
    )
