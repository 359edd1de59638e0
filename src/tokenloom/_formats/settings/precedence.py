"""Decides a tokenizer's settings.

Each comes from the first of these that states it: the keywords, the configuration files, the
model's family, the file's own `padding`, and the spelling of its special tokens.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tokenloom._formats.settings.conventions import Conventions
from tokenloom._formats.settings.keywords import MODEL_INPUTS, apply_keywords
from tokenloom._spec.hashed import HashedWordPiece
from tokenloom._spec.models import BPE, Unigram
from tokenloom._spec.post_processors import BertProcessing, RobertaProcessing, TemplateProcessing
from tokenloom._spec.settings import ROLES, Role, Settings
from tokenloom._spec.spec import Spec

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
    configuration, family, stored = conventions.configuration, conventions.family, spec.settings
    fields = configuration.fields
    has_type_ids = family.has_type_ids if family else _template_has_type_ids(spec)
    usual_inputs = [name for name in MODEL_INPUTS if has_type_ids or name != "token_type_ids"]
    settings = Settings(
        roles=find_roles(spec, conventions.roles(), conventions.source_of),
        padding_side=fields.choice(
            "padding_side", _SIDES, (family.padding_side if family else None) or stored.padding_side
        ),
        truncation_side=fields.choice("truncation_side", _SIDES, stored.truncation_side),
        pad_type_id=stored.pad_type_id,
        model_inputs=known_inputs(fields.get("model_input_names", list, usual_inputs)),
        model_max_length=configuration.model_max_length,
        model_type=conventions.model_type,
        clean_up_spaces=cleans_up_spaces(spec, lambda key: fields.get(key, bool, False)),
        chat_template=configuration.chat_template,
    )
    return replace(spec, settings=apply_keywords(settings, conventions.keywords, spec.token_id))


def find_roles(
    spec: Spec, stated: dict[str, str], source_of: Callable[[str], str]
) -> dict[str, Role]:
    """For each role, the first token that exists: as stated, as stored, or by its spelling."""
    special = {token.content for token in spec.added_tokens if token.special}
    roles = {}
    for role in ROLES:
        stored = spec.settings.roles.get(role)
        candidates = [
            (stated.get(role), source_of(role)),
            (stored and stored.token, (stored and stored.source) or "the tokenizer's file"),
            (_unknown_token(spec) if role == "unk" else None, "the tokenizer's file"),
            *((text, "its spelling") for text in _SPELLINGS.get(role, ()) if text in special),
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
