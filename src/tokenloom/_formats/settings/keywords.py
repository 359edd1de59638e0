"""Checks the values of `load`'s keywords, and that each applies to the source, and applies them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeAlias

from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._formats.options import SourceOptions
from tokenloom._options import refuse_unknown_options
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.settings import ROLES, Role, Settings

Keywords: TypeAlias = dict[str, Any]  # Checked, and without those that were None.

MODEL_INPUTS = ("input_ids", "token_type_ids", "attention_mask")  # In transformers' order.

SETTINGS = ("padding_side", "truncation_side", "model_inputs", "model_max_length", "chat_template")
PIPELINE = ("add_prefix_space", "source_language", "target_language")  # They change the tables.
_APPLIES_TO = {
    "revision": "a name on the Hugging Face hub",
    "lowercase": (
        "a vocab.txt, a hash file, or a SentencePiece model of the albert, deberta-v2 or xlnet type"
    ),
    "filename": "a name on the Hugging Face hub, or a folder",
    "sentencepiece_ids": "a SentencePiece model",
    "pattern": "a tiktoken rank file",
    "special_tokens": "a tiktoken rank file",
    "model_type": "tokenizer files and `tokenizers` objects",
}


def check_keywords(options: SourceOptions) -> Keywords:
    refuse_unknown_options(options, SourceOptions.__annotations__, where="load()")
    return {name: _checked(name, value) for name, value in options.items() if value is not None}


def refuse_inapplicable(keywords: Keywords, source: str, *applicable: str) -> None:
    """Refuse the keywords that only some sources take, apart from those named."""
    for name, sources in _APPLIES_TO.items():
        if name in keywords and name not in applicable:
            raise InputError(Option(name), f" does not apply to {source}. It is for {sources}.")


def apply_keywords(
    settings: Settings, keywords: Keywords, token_id: Callable[[str], int | None]
) -> Settings:
    roles = dict(settings.roles)
    for role in ROLES:
        if token := keywords.get(f"{role}_token"):
            found = token_id(token)
            if found is None:
                raise InputError(
                    Option(f"{role}_token", token),
                    " is not in the vocabulary. Name a token that is.",
                )
            roles[role] = Role(token, found, "a keyword")
    plain = {name: keywords[name] for name in SETTINGS if name in keywords}
    if "chat_template" in keywords:
        plain["named_chat_templates"] = ()
    return replace(settings, roles=roles, **plain)


def _checked(name: str, value: Any) -> Any:
    match name:
        case "lowercase" | "sentencepiece_ids" | "add_prefix_space":
            _require(isinstance(value, bool), name, "True or False", value)
        case "model_max_length":
            _require(_is_integer(value), name, "an integer", value)
            if value < 1:
                raise InputError(_named(name), f" must be at least 1, not {value}")
            return int(value)
        case "model_inputs":
            return _model_inputs(value)
        case "special_tokens":
            return _special_tokens(value)
        case "padding_side" | "truncation_side":
            if value not in ("left", "right"):
                raise InputError(_named(name), f' must be "left" or "right", not {value!r}')
        case _:
            _check_text(name, value)
    if name == "model_type":
        from tokenloom._formats.settings.families import FAMILIES

        if value not in FAMILIES:
            from difflib import get_close_matches

            similar = get_close_matches(value, FAMILIES) or ["bert", "gpt2", "llama", "roberta"]
            raise InputError(
                _named(name),
                f" {value!r} is not one of transformers' model types, such as {', '.join(similar)}",
            )
    return value


def _named(text: str) -> Option:
    """The option that `text` names, such as "pad_token" or "a key of special_tokens"."""
    return Option("special_tokens" if "special_tokens" in text else text, text=text)


def _require(holds: bool, name: str, expected: str, value: object) -> None:
    if not holds:
        raise InputTypeError(_named(name), f" must be {expected}, not {value!r:.80}")


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_text(name: str, value: Any) -> None:
    _require(isinstance(value, str), name, "a string", value)
    if not value:
        raise InputError(_named(name), " must not be empty")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(_named(name), f" holds a lone surrogate: {value!a:.80}") from None


def _model_inputs(value: Any) -> tuple[str, ...]:
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    _require(is_list, "model_inputs", "a list of names", value)
    if "input_ids" not in value or any(name not in MODEL_INPUTS for name in value):
        raise InputError(
            _named("model_inputs"),
            ' must hold "input_ids", and may hold "token_type_ids" and '
            f'"attention_mask"; got {value!r}',
        )
    return tuple(name for name in MODEL_INPUTS if name in value)


def _special_tokens(value: Any) -> dict[str, int]:
    _require(isinstance(value, Mapping), "special_tokens", "a mapping of text to id", value)
    for text, token_id in value.items():
        _check_text("a key of special_tokens", text)
        _require(_is_integer(token_id), f"special_tokens[{text!r}]", "an integer", token_id)
        if not 0 <= token_id < ID_LIMIT:
            raise InputError(
                _named("special_tokens"), f"[{text!r}] must be from 0 to {ID_LIMIT - 1}"
            )
    return {text: int(token_id) for text, token_id in value.items()}
