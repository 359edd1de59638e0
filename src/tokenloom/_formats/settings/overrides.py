"""Settings that change a pipeline which a tokenizer.json has already described."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tokenloom._errors import InputError, Option
from tokenloom._formats.common_steps import DROP_PREFIX, NO_ACCENTS, SPACE
from tokenloom._formats.settings.conventions import Conventions
from tokenloom._spec import decoders, normalizers, pre_tokenizers
from tokenloom._spec.post_processors import RobertaProcessing
from tokenloom._spec.pre_tokenizers import ByteLevel, Metaspace, PrependScheme
from tokenloom._spec.spec import Spec

_Step = TypeVar("_Step")

_LOWERCASE = normalizers.Plain("Lowercase")
# How files from before Metaspace had a `prepend_scheme` mark the spaces of Llama's text.
_OLD_METASPACE = (normalizers.Prepend(SPACE), normalizers.Replace(" ", SPACE))
_BERT_OPTIONS = {
    "clean_text": "clean_text",
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


def with_configured_flags(spec: Spec, conventions: Conventions) -> Spec:
    """Apply the flags that tokenizer_config.json states and that the model's class obeys."""
    family, fields = conventions.exact_family, conventions.configuration.fields
    if family is None:
        return spec
    stated = {flag: fields.get(flag, bool) for flag in family.flags if flag in fields}
    for flag, value in stated.items():
        spec = _with_flag(spec, flag, value)
    schemes = family.prefix_schemes
    if stated.get("legacy"):
        schemes = ("never", "always")
    if stated.get("legacy") is False or stated.get("add_prefix_space") is False:
        spec = _with_metaspace(spec)
    if "add_prefix_space" in stated:
        changed = _with_prefix_space(spec, stated["add_prefix_space"], schemes)
        kept = changed if family.prefix_moves_offsets else spec
        return replace(changed, post_processors=kept.post_processors)
    if "legacy" in stated and _marks_spaces(spec):
        return _with_prefix_space(spec, _adds_prefix(spec), schemes)
    return spec


def with_prefix_keyword(spec: Spec, wanted: bool) -> Spec:
    """`load`'s `add_prefix_space=`, which is refused where it would be ignored or do harm."""
    spec = spec if wanted else _with_metaspace(spec)
    places = [i for i, step in enumerate(spec.pre_tokenizers) if isinstance(step, ByteLevel)]
    if not (places or _marks_spaces(spec) or _OLD_METASPACE[0] in spec.normalizers):
        raise InputError(
            Option("add_prefix_space"),
            " does not apply to this tokenizer. It is for those with a ByteLevel or Metaspace "
            "pre-tokenizer, such as GPT-2, RoBERTa and Llama 2.",
        )
    if wanted and any(places):
        raise InputError(
            Option("add_prefix_space"),
            " would put a space before every word, because this tokenizer splits the text before "
            "its ByteLevel step. Start the text with a space instead.",
        )
    return _with_prefix_space(spec, wanted, ())


def _with_flag(spec: Spec, flag: str, value: bool) -> Spec:
    steps = spec.normalizers
    has_bert = any(isinstance(step, normalizers.BertNormalizer) for step in steps)
    if has_bert and flag in _BERT_OPTIONS:
        steps = _changed(steps, normalizers.BertNormalizer, **{_BERT_OPTIONS[flag]: value})
    elif flag == "do_lower_case":
        steps = _switched(steps, (_LOWERCASE,), value, _is_character_map)
    elif flag == "keep_accents":
        steps = _switched(
            steps,
            NO_ACCENTS,
            not value,
            lambda step: step == _LOWERCASE or _is_character_map(step),
        )
    elif flag == "split_by_punct":
        splits = _switched(spec.pre_tokenizers, (pre_tokenizers.Punctuation(),), value, bool)
        return replace(spec, pre_tokenizers=splits)
    elif flag == "trim_offsets":
        processors = _changed(spec.post_processors, RobertaProcessing, trim_offsets=value)
        return replace(spec, post_processors=processors)
    return replace(spec, normalizers=steps)


def _with_prefix_space(spec: Spec, wanted: bool, schemes: Sequence[PrependScheme]) -> Spec:
    """`schemes` are the class's. Without them, a Metaspace that adds a prefix stays as it is."""
    spec = replace(
        spec,
        pre_tokenizers=_changed(spec.pre_tokenizers, ByteLevel, add_prefix_space=wanted),
        post_processors=_changed(spec.post_processors, RobertaProcessing, add_prefix_space=wanted),
    )
    marker = next((step for step in spec.pre_tokenizers if isinstance(step, Metaspace)), None)
    if marker is None or (not schemes and wanted == _adds_prefix(spec)):
        return spec
    scheme = (schemes or ("never", "always" if marker.split else "first"))[wanted]
    decoding = spec.decoders
    if decoding and decoders.Replace(SPACE, " ") in decoding:
        decoding = _switched(decoding, (DROP_PREFIX,), wanted, lambda _: False)
    return replace(
        spec,
        pre_tokenizers=_changed(spec.pre_tokenizers, Metaspace, prepend_scheme=scheme),
        decoders=decoding and _changed(decoding, decoders.Metaspace, prepend_scheme=scheme),
    )


def _with_metaspace(spec: Spec) -> Spec:
    if spec.normalizers != _OLD_METASPACE or spec.pre_tokenizers:
        return spec
    return replace(spec, normalizers=(), pre_tokenizers=(Metaspace(SPACE, "first", split=False),))


def _marks_spaces(spec: Spec) -> bool:
    return any(isinstance(step, Metaspace) for step in spec.pre_tokenizers)


def _adds_prefix(spec: Spec) -> bool:
    markers = (step for step in spec.pre_tokenizers if isinstance(step, Metaspace))
    return any(step.prepend_scheme != "never" for step in markers)


def _is_character_map(step: object) -> bool:
    return isinstance(step, normalizers.Precompiled)


def _changed(steps: tuple[Any, ...], kind: type[Any], **options: Any) -> tuple[Any, ...]:
    return tuple(replace(step, **options) if type(step) is kind else step for step in steps)


def _switched(
    steps: tuple[_Step, ...], group: tuple[_Step, ...], on: bool, follows: Callable[[_Step], bool]
) -> tuple[_Step, ...]:
    """With or without the group. A new one goes before the first step that `follows` it."""
    if on == (group[-1] in steps):
        return steps
    others = tuple(step for step in steps if step not in group)
    place = next((i for i, step in enumerate(others) if follows(step)), len(others))
    return (*others[:place], *group, *others[place:]) if on else others
