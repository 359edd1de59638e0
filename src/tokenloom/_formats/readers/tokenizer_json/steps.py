"""Reads normalizers, pre-tokenizers, post-processors and decoders into flat tuples."""

import base64
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from tokenloom._formats.json_fields import Fields, describe, is_id
from tokenloom._formats.rust_regex import to_oniguruma
from tokenloom._spec import ID_LIMIT, decoders, normalizers, post_processors, pre_tokenizers
from tokenloom._spec.patterns import Pattern, Regex

Step = TypeVar("Step")

_MAX_NESTING = 64
_MOST_STEPS = 1_000
_BEHAVIORS = get_args(pre_tokenizers.Behavior)

# Early files leave out `type`. The first of these fields that a step has tells what it is.
_IMPLIED_TYPES = {
    "normalizers": {
        "clean_text": "BertNormalizer",
        "strip_left": "Strip",
        "normalizers": "Sequence",
        "precompiled_charsmap": "Precompiled",
        "pattern": "Replace",
        "prepend": "Prepend",
    },
    "processors": {"sep": "BertProcessing", "single": "TemplateProcessing"},
    "decoders": {
        "suffix": "BPEDecoder",
        "prefix": "WordPiece",
        "pad_token": "CTC",
        "pattern": "Replace",
        "start": "Strip",
    },
}


def read_steps(
    document: Fields, section: str, members: str, read: Callable[[Any, Fields], Step | None]
) -> tuple[Step, ...]:
    """A section's steps. `members` is the field in which its `Sequence` lists them."""

    def flatten(step: Fields, depth: int) -> list[Step]:
        implied = (kind for key, kind in _IMPLIED_TYPES.get(members, {}).items() if key in step)
        kind = step.optional("type", str) or next(implied, None) or step.get("type", str)
        if kind == "Sequence":
            if depth == _MAX_NESTING:
                raise document.error(section, f"nests sequences more than {_MAX_NESTING} deep")
            return [each for child in step.children(members) for each in flatten(child, depth + 1)]
        result = read(kind, step)
        if result is None:
            raise step.unsupported("", f"has the unknown type {describe(kind)}")
        return [result]

    found = flatten(document.child(section), 0) if section in document else []
    if len(found) > _MOST_STEPS:
        raise document.unsupported(
            section, f"has {len(found):,} steps, past the limit of {_MOST_STEPS:,}"
        )
    return tuple(found)


def read_normalizer(kind: Any, step: Fields) -> normalizers.Normalizer | None:
    match kind:
        case "BertNormalizer" | "Bert":
            return normalizers.BertNormalizer(
                step.get("clean_text", bool),
                step.get("handle_chinese_chars", bool),
                step.optional("strip_accents", bool),
                step.get("lowercase", bool),
            )
        case "ByteLevel" | "Lowercase" | "NFC" | "NFD" | "NFKC" | "NFKD" | "Nmt" | "StripAccents":
            return normalizers.Plain(kind)
        case "Precompiled":
            return normalizers.Precompiled(_base64(step, "precompiled_charsmap"))
        case "Prepend":
            return normalizers.Prepend(step.get("prepend", str))
        case "Replace":
            return normalizers.Replace(_pattern(step), step.get("content", str))
        case "Strip":
            return normalizers.Strip(step.get("strip_left", bool), step.get("strip_right", bool))
    return None


def read_pre_tokenizer(kind: Any, step: Fields) -> pre_tokenizers.PreTokenizer | None:
    match kind:
        case "BertPreTokenizer" | "UnicodeScripts" | "Whitespace" | "WhitespaceSplit":
            return pre_tokenizers.Plain(kind)
        case "ByteLevel":
            return pre_tokenizers.ByteLevel(*_byte_level_options(step))
        case "CharDelimiterSplit":
            return pre_tokenizers.CharDelimiterSplit(step.character("delimiter"))
        case "Digits":
            return pre_tokenizers.Digits(step.get("individual_digits", bool))
        case "FixedLength":
            return pre_tokenizers.FixedLength(step.integer("length", 5, least=1))
        case "Metaspace":
            return pre_tokenizers.Metaspace(*_metaspace_options(step))
        case "Punctuation":
            return pre_tokenizers.Punctuation(step.choice("behavior", _BEHAVIORS, "Isolated"))
        case "Split":
            behavior = step.choice("behavior", _BEHAVIORS, "Isolated")
            return pre_tokenizers.Split(_pattern(step), behavior, step.get("invert", bool, False))
    return None


def read_post_processor(kind: Any, step: Fields) -> post_processors.PostProcessor | None:
    match kind:
        case "BertProcessing" | "RobertaProcessing":
            sep, cls = _token_and_id(step, "sep"), _token_and_id(step, "cls")
            # The reference tells these two apart by their fields, whatever `type` says.
            if "trim_offsets" in step and "add_prefix_space" in step:
                return post_processors.RobertaProcessing(
                    sep, cls, step.get("trim_offsets", bool), step.get("add_prefix_space", bool)
                )
            return post_processors.BertProcessing(sep, cls)
        case "ByteLevel":
            return post_processors.ByteLevel(*_byte_level_options(step))
        case "TemplateProcessing":
            return post_processors.TemplateProcessing(
                _template(step, "single", ("A",)), _template(step, "pair", ("A", "B"))
            )
    return None


def read_decoder(kind: Any, step: Fields) -> decoders.Decoder | None:
    match kind:
        case "BPEDecoder":
            return decoders.BPEDecoder(step.get("suffix", str))
        case "ByteFallback" | "ByteLevel" | "Fuse":
            return decoders.Plain(kind)
        case "CTC":
            return decoders.CTC(
                step.get("pad_token", str),
                step.get("word_delimiter_token", str),
                step.get("cleanup", bool),
            )
        case "Metaspace":
            return decoders.Metaspace(*_metaspace_options(step))
        case "Replace":
            return decoders.Replace(_pattern(step), step.get("content", str))
        case "Strip":
            content = step.character("content")
            return decoders.Strip(content, step.integer("start"), step.integer("stop"))
        case "WordPiece":
            return decoders.WordPiece(step.get("prefix", str), step.get("cleanup", bool))
    return None


def _base64(step: Fields, key: str) -> bytes:
    text = step.get(key, str)
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise step.error(key, "is not base64") from None


def _pattern(step: Fields) -> Pattern:
    pattern = step.child("pattern")
    if "Regex" not in pattern:
        return pattern.get("String", str)
    if not isinstance(pattern.values["Regex"], dict):
        return Regex(pattern.get("Regex", str))
    regex = pattern.child("Regex")  # Version 2.0 names the dialect.
    source = regex.get("pattern", str)
    if regex.choice("syntax", ("oniguruma", "fancy_regex"), "fancy_regex") == "oniguruma":
        return Regex(source)
    return Regex(to_oniguruma(source, regex.path, regex.origin))


def _byte_level_options(step: Fields) -> tuple[bool, bool, bool]:
    return (
        step.get("add_prefix_space", bool),
        step.get("trim_offsets", bool, True),
        step.get("use_regex", bool, True),
    )


def _metaspace_options(step: Fields) -> tuple[str, pre_tokenizers.PrependScheme, bool]:
    prepends = step.get("add_prefix_space", bool, True)  # What `prepend_scheme` replaced.
    schemes = get_args(pre_tokenizers.PrependScheme)
    scheme = step.choice("prepend_scheme", schemes, "always" if prepends else "never")
    if not prepends and scheme != "never":
        raise step.error("add_prefix_space", f'is false, but prepend_scheme is "{scheme}"')
    return step.character("replacement"), scheme, step.get("split", bool, True)


def _token_and_id(step: Fields, key: str) -> tuple[str, int]:
    match step.get(key, list):
        case [str(token), token_id] if is_id(token_id):
            return token, token_id
    raise step.error(key, f"must be a token and an id from 0 to {ID_LIMIT - 1}")


def _template(
    step: Fields, key: str, segments: tuple[str, ...]
) -> tuple[post_processors.Segment | post_processors.SpecialToken, ...]:
    parts: list[post_processors.Segment | post_processors.SpecialToken] = []
    for part in step.children(key):
        if "Sequence" in part:
            slot = part.child("Sequence")
            index = segments.index(slot.choice("id", segments))
            parts.append(post_processors.Segment(index, slot.id("type_id")))
        else:
            parts.append(_special_token(part.child("SpecialToken"), step.child("special_tokens")))
    return tuple(parts)


def _special_token(slot: Fields, definitions: Fields) -> post_processors.SpecialToken:
    name = slot.get("id", str)
    definition = definitions.child(name)
    ids, tokens = definition.get("ids", list), definition.get("tokens", list)
    if not all(map(is_id, ids)):
        raise definition.error("ids", f"must be whole numbers from 0 to {ID_LIMIT - 1}")
    if len(tokens) != len(ids) or not all(isinstance(token, str) for token in tokens):
        raise definition.error("tokens", "must hold one string for each id")
    return post_processors.SpecialToken(name, tuple(ids), tuple(tokens), slot.id("type_id"))
