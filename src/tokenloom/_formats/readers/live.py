"""Reads a `tokenizers` or `transformers` object by its attributes, importing neither library."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from tokenloom._errors import UnsupportedError
from tokenloom._formats.readers.tokenizer_json import parse
from tokenloom._formats.settings.configuration import length_limit
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.keywords import Keywords, apply_keywords, refuse_inapplicable
from tokenloom._formats.settings.precedence import (
    cleans_up_spaces,
    find_roles,
    known_inputs,
    with_settings,
)
from tokenloom._spec.models import Unigram
from tokenloom._spec.settings import ROLES, Settings
from tokenloom._spec.spec import Spec


def read_object(source: Any, keywords: Keywords) -> Spec:
    origin = f"the {type(source).__name__} object"
    if hasattr(source, "backend_tokenizer"):
        refuse_inapplicable(keywords, origin)
        spec = _read_backend(source.backend_tokenizer, origin)
        settings = _attributes(source, replace(spec, settings=Settings()))
        return replace(spec, settings=apply_keywords(settings, keywords, spec.token_id))
    if hasattr(source, "to_str"):
        refuse_inapplicable(keywords, origin, "model_type")
        return with_settings(_read_backend(source, origin), Conventions(keywords))
    if hasattr(source, "model_input_names"):
        raise UnsupportedError(f"{origin} has no `tokenizers` backend, so its rules cannot be read")
    raise TypeError(
        "load() takes a hub name, a path, or a tokenizer of `tokenizers` or `transformers`, "
        f"not {type(source).__name__}"
    )


def _read_backend(backend: Any, origin: str) -> Spec:
    try:
        text = backend.to_str()
    except Exception as error:  # All it raises, as for a component written in Python.
        raise UnsupportedError(f"{origin} cannot describe itself: {error}") from error
    spec = parse(text, origin=origin)
    if not isinstance(spec.model, Unigram):
        return spec
    # The object prints the scores it holds, so here correct rounding is what recovers them.
    scores = np.array([score for _, score in json.loads(text)["model"]["vocab"]], np.float64)
    return replace(spec, model=replace(spec.model, scores=scores))


def _attributes(tokenizer: Any, spec: Spec) -> Settings:
    named, template = tokenizer.special_tokens_map, tokenizer.chat_template
    stated = {role: str(token) for role in ROLES if (token := named.get(f"{role}_token"))}
    return Settings(
        roles=find_roles(spec, stated, lambda _: "the object"),
        padding_side=tokenizer.padding_side,
        truncation_side=tokenizer.truncation_side,
        pad_type_id=tokenizer.pad_token_type_id,
        model_inputs=known_inputs(tokenizer.model_input_names),
        model_max_length=length_limit(tokenizer.model_max_length),
        clean_up_spaces=cleans_up_spaces(spec, lambda key: bool(getattr(tokenizer, key, False))),
        chat_template=template.get("default") if isinstance(template, dict) else template,
    )
