"""Checks the values of `load`'s keywords, and that each applies to the source."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from tokenloom._formats.options import SourceOptions
from tokenloom._formats.settings.families import FAMILIES
from tokenloom._options import refuse_unknown_options
from tokenloom._spec import ID_LIMIT

Keywords: TypeAlias = dict[str, Any]  # Checked, and without those that were None.

MODEL_INPUTS = ("input_ids", "token_type_ids", "attention_mask")  # In transformers' order.

_APPLIES_TO = {
    "revision": "a name on the Hugging Face hub",
    "lowercase": (
        "a vocab.txt, a hash file, or a SentencePiece model of the albert, deberta-v2 or xlnet type"
    ),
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
            raise ValueError(f"{name}= does not apply to {source}. It is for {sources}.")


def _checked(name: str, value: Any) -> Any:
    match name:
        case "lowercase":
            _require(isinstance(value, bool), name, "True or False", value)
        case "model_max_length":
            _require(_is_integer(value), name, "an integer", value)
            if value < 1:
                raise ValueError(f"model_max_length must be at least 1, not {value}")
            return int(value)
        case "model_inputs":
            return _model_inputs(value)
        case "special_tokens":
            return _special_tokens(value)
        case "padding_side" | "truncation_side":
            if value not in ("left", "right"):
                raise ValueError(f'{name} must be "left" or "right", not {value!r}')
        case _:
            _check_text(name, value)
    if name == "model_type" and value not in FAMILIES:
        raise ValueError(f"model_type {value!r} is not one of {', '.join(sorted(FAMILIES))}")
    return value


def _require(holds: bool, name: str, expected: str, value: object) -> None:
    if not holds:
        raise TypeError(f"{name} must be {expected}, not {value!r:.80}")


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _check_text(name: str, value: Any) -> None:
    _require(isinstance(value, str), name, "a string", value)
    if not value:
        raise ValueError(f"{name} must not be empty")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{name} holds a lone surrogate: {value!a:.80}") from None


def _model_inputs(value: Any) -> tuple[str, ...]:
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    _require(is_list, "model_inputs", "a list of names", value)
    if "input_ids" not in value or any(name not in MODEL_INPUTS for name in value):
        raise ValueError(
            'model_inputs must hold "input_ids", and may hold "token_type_ids" and '
            f'"attention_mask"; got {value!r}'
        )
    return tuple(name for name in MODEL_INPUTS if name in value)


def _special_tokens(value: Any) -> dict[str, int]:
    _require(isinstance(value, Mapping), "special_tokens", "a mapping of text to id", value)
    for text, token_id in value.items():
        _check_text("a key of special_tokens", text)
        _require(_is_integer(token_id), f"special_tokens[{text!r}]", "an integer", token_id)
        if not 0 <= token_id < ID_LIMIT:
            raise ValueError(f"special_tokens[{text!r}] must be from 0 to {ID_LIMIT - 1}")
    return {text: int(token_id) for text, token_id in value.items()}
