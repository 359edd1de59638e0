"""The "2.0" layout that tokenizers 1.0 writes, as the version 1.0 components that do the same.

That layout moves the byte alphabet into the model and the marking of spaces into a
`piece_normalizer`, and its templates hold ids without their tokens.
"""

from dataclasses import replace
from typing import Any, get_args

from tokenloom._formats.json_fields import Fields, describe, is_id
from tokenloom._formats.readers.tokenizer_json import steps
from tokenloom._spec.byte_level import SPLIT_PATTERN
from tokenloom._spec.patterns import Regex
from tokenloom._spec.post_processors import PostProcessor, Segment, SpecialToken, TemplateProcessing
from tokenloom._spec.pre_tokenizers import (
    ByteLevel,
    Metaspace,
    Plain,
    PrependScheme,
    PreTokenizer,
    Split,
)
from tokenloom._spec.settings import ROLES, Role
from tokenloom._spec.spec import Spec

_GPT2_SPLIT = Split(Regex(SPLIT_PATTERN), "Isolated")


def complete(spec: Spec, document: Fields) -> Spec:
    """Add what only this layout has to a spec that holds the rest of the document."""

    def read_post_processor(kind: Any, step: Fields) -> PostProcessor | None:
        if kind != "TemplateProcessing":
            return steps.read_post_processor(kind, step)
        single = _template(spec, step, "single", ("A",))
        return TemplateProcessing(single, _template(spec, step, "pair", ("A", "B")))

    splits = list(spec.pre_tokenizers)
    if document.child("model").get("byte_level", bool, False):
        if splits[-1:] == [_GPT2_SPLIT]:
            splits[-1] = ByteLevel()
        else:
            splits.append(ByteLevel(use_regex=False))
    if "piece_normalizer" in document:
        splits = _with_piece_normalizer(document.child("piece_normalizer"), splits)
    processors = steps.read_steps(document, "post_processor", "processors", read_post_processor)
    return replace(
        spec,
        pre_tokenizers=tuple(splits),
        post_processors=processors,
        settings=replace(spec.settings, roles=spec.settings.roles | _roles(spec, document)),
    )


def _with_piece_normalizer(step: Fields, splits: list[PreTokenizer]) -> list[PreTokenizer]:
    match step.get("type", str), splits:
        case "PrefixSpace", [ByteLevel() as only]:
            return [replace(only, add_prefix_space=True)]
        case "PrefixSpace", _:
            return [Metaspace(" ", "always", split=False), *splits]
        case "Metaspace", _:
            return _with_metaspace(step, splits)
    raise step.unsupported("", f"has the unknown type {describe(step.values['type'])}")


def _with_metaspace(step: Fields, splits: list[PreTokenizer]) -> list[PreTokenizer]:
    mark = step.character("replacement")
    scheme = step.choice("prepend", get_args(PrependScheme), "always")
    splits_at_mark = splits[:1] == [Split(mark, "MergedWithNext")]
    merged = [Metaspace(mark, scheme, splits_at_mark), *splits[splits_at_mark:]]
    if step.choice("whitespace_match", ("only_space", "any_unicode"), "only_space") == "only_space":
        return merged
    if scheme != "always" or not splits_at_mark:
        raise step.unsupported(
            "",
            f'matches "any_unicode" whitespace, which tokenloom runs only with '
            f'prepend "always" and a first pre-tokenizer that splits before each {mark}',
        )
    return [Plain("WhitespaceSplit"), *merged]


def _template(
    spec: Spec, step: Fields, key: str, segments: tuple[str, ...]
) -> tuple[Segment | SpecialToken, ...]:
    parts: list[Segment | SpecialToken] = []
    for part in step.children(key):
        type_id = part.id("type_id", 0)
        if "seq" in part:
            parts.append(Segment(segments.index(part.choice("seq", segments)), type_id))
            continue
        for token_id in part.get("ids", list):
            token = _token_of(spec, token_id) if is_id(token_id) else None
            if token is None:
                raise part.error("ids", f"holds {describe(token_id)}, which is no token's id")
            parts.append(SpecialToken(token, (token_id,), (token,), type_id))
    return tuple(parts)


def _token_of(spec: Spec, token_id: int) -> str | None:
    for token in spec.added_tokens:
        if token.id == token_id:
            return token.content
    return spec.model.pieces.text_of(token_id)


def _roles(spec: Spec, document: Fields) -> dict[str, Role]:
    if "role_to_token" not in document:
        return {}
    stated = document.child("role_to_token")
    tokens = {role: stated.optional(f"{role}_token", str) for role in ROLES}
    return {
        role: Role(token, token_id)
        for role, token in tokens.items()
        if token and (token_id := spec.token_id(token)) is not None
    }
