"""Decides a tokenizer's settings.

Each comes from the first of these that states it: the keywords, the configuration files, the
model's family, the file's own `padding`, and the spelling of its special tokens.
"""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from tokenloom._formats.json_fields import Fields
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.keywords import MODEL_INPUTS, Keywords, apply_keywords
from tokenloom._spec.hashed import HashedWordPiece
from tokenloom._spec.models import BPE, Unigram
from tokenloom._spec.post_processors import BertProcessing, RobertaProcessing, TemplateProcessing
from tokenloom._spec.settings import ROLES, Role, Settings
from tokenloom._spec.spec import Spec

if TYPE_CHECKING:
    from tokenloom._formats.settings.families import Family

_SIDES = ("left", "right")
_SPELLINGS = {
    "bos": ("<s>",),
    "eos": ("</s>", "<|endoftext|>", "[SEP]"),
    "sep": ("[SEP]",),
    "pad": ("[PAD]", "<pad>"),
    "cls": ("[CLS]",),
    "mask": ("[MASK]", "<mask>"),
}


def with_settings(spec: Spec, conventions: Conventions) -> Spec:
    """`spec.settings` comes in holding what the vocabulary's own file says."""
    keywords, fields = conventions.keywords, conventions.configuration.fields
    settings = apply_keywords(_settings(spec, conventions), keywords, spec.token_id)
    spec = with_class_behaviour(
        replace(spec, settings=settings), conventions.family, fields, keywords
    )
    return with_pipeline_keywords(spec, keywords)


def with_class_behaviour(
    spec: Spec, family: "Family | None", fields: Fields, keywords: Keywords
) -> Spec:
    """Add the decoding and the language templates that a class keeps in its code."""
    if family is None:
        return spec
    settings = replace(
        spec.settings, tokenizer_class=family.name, decoding_rule=family.decoding_rule
    )
    spec = replace(spec, settings=settings)
    if family.languages:
        from tokenloom._formats.settings.languages import with_languages

        return with_languages(spec, family, fields, keywords)
    if family.name == "Whisper":
        from tokenloom._formats.settings.languages import with_whisper_prefix

        return with_whisper_prefix(spec, fields)
    return spec


def with_pipeline_keywords(spec: Spec, keywords: Keywords) -> Spec:
    if "add_prefix_space" in keywords:
        from tokenloom._formats.settings.overrides import with_prefix_keyword

        spec = with_prefix_keyword(spec, keywords["add_prefix_space"])
    if "source_language" in keywords or "target_language" in keywords:
        from tokenloom._formats.settings.languages import with_language_keywords

        spec = with_language_keywords(spec, keywords)
    return spec


def _settings(spec: Spec, conventions: Conventions) -> Settings:
    configuration, fields = conventions.configuration, conventions.configuration.fields
    usual = _usual_settings(spec, conventions.family)
    absent = {role for role, token in configuration.roles.items() if token is None}
    clean_up = {"clean_up_tokenization_spaces": usual.clean_up_spaces}
    return Settings(
        roles=find_roles(spec, conventions.roles(), conventions.source_of, absent),
        padding_side=fields.choice("padding_side", _SIDES, usual.padding_side),
        truncation_side=fields.choice("truncation_side", _SIDES, usual.truncation_side),
        pad_type_id=usual.pad_type_id or fields.id("pad_token_type_id", 0),
        model_inputs=known_inputs(fields.get("model_input_names", list, [*usual.model_inputs])),
        model_max_length=configuration.model_max_length
        or (None if "model_max_length" in fields else usual.model_max_length),
        model_type=conventions.model_type,
        clean_up_spaces=cleans_up_spaces(
            spec, lambda key: fields.get(key, bool, clean_up.get(key, False))
        ),
        chat_template=configuration.chat_templates.get("default"),
        named_chat_templates=named_templates(configuration.chat_templates),
        named_tokens=configuration.named_tokens,
        split_special_tokens=fields.get("split_special_tokens", bool, False),
        dropout=usual.dropout,
    )


def _usual_settings(spec: Spec, family: "Family | None") -> Settings:
    """What holds unless it is configured otherwise."""
    wanted = {
        "token_type_ids": family.has_type_ids if family else _template_has_type_ids(spec),
        "attention_mask": not (family and family.omits_attention_mask),
    }
    stored = replace(spec.settings, model_inputs=known_inputs(key for key in wanted if wanted[key]))
    if family is None:
        return stored
    return replace(
        stored,
        padding_side=family.padding_side or stored.padding_side,
        pad_type_id=family.pad_type_id or stored.pad_type_id,
        model_max_length=family.model_max_length,
        clean_up_spaces=family.clean_up_spaces,
    )


def named_templates(templates: dict[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple((name, templates[name]) for name in sorted(templates) if name != "default")


def find_roles(
    spec: Spec, stated: dict[str, str], source_of: Callable[[str], str], absent: Container[str] = ()
) -> dict[str, Role]:
    """For each role, the first token that exists: as stated, as stored, or by its spelling.

    No spelling is tried for a role that is said to be `absent`.
    """
    special = {token.content for token in spec.added_tokens if token.special}
    roles = {}
    for role in ROLES:
        stored = spec.settings.roles.get(role)
        spellings = () if role in absent else _SPELLINGS.get(role, ())
        candidates = [
            (stated.get(role), source_of(role)),
            (stored and stored.token, (stored and stored.source) or "the tokenizer's file"),
            (_unknown_token(spec) if role == "unk" else None, "the tokenizer's file"),
            *((text, "its spelling") for text in spellings if text in special),
        ]
        for token, source in candidates:
            if token and (token_id := spec.token_id(token)) is not None:
                roles[role] = Role(token, token_id, source)
                break
    return roles


def known_inputs(names: Iterable[object]) -> tuple[str, ...]:
    """Those of a model's inputs that a tokenizer makes."""
    wanted = ["input_ids", *names]
    return tuple(name for name in MODEL_INPUTS if name in wanted)


def cleans_up_spaces(spec: Spec, is_set: Callable[[str], bool]) -> bool:
    """transformers ignores the setting for BPE, unless a second one insists."""
    return is_set("clean_up_tokenization_spaces") and (
        not isinstance(spec.model, BPE)
        or is_set("clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output")
    )


def _unknown_token(spec: Spec) -> str | None:
    model = spec.model
    if isinstance(model, Unigram):
        return None if model.unk_id is None else model.pieces.texts[model.unk_id]
    return None if isinstance(model, HashedWordPiece) else model.unk_token


def _template_has_type_ids(spec: Spec) -> bool:
    for processor in reversed(spec.post_processors):
        if isinstance(processor, TemplateProcessing):
            return any(part.type_id for part in processor.pair)
        if isinstance(processor, BertProcessing | RobertaProcessing):
            return isinstance(processor, BertProcessing)
    return False
