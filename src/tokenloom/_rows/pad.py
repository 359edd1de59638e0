"""The built-in `process` stage, whose fields are the call options."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.tensors import TENSOR_KINDS, TensorKind
from tokenloom._arrays.tokens import Tokens
from tokenloom._options import count, one_of, refuse_unknown_options
from tokenloom._spec.settings import Side

Truncation: TypeAlias = bool | Literal["longest_first", "only_first", "only_second"]
Padding: TypeAlias = Literal[True, "longest", "max_length"]


class CuttingOptions(TypedDict, total=False):
    max_length: int | None
    truncation: Truncation | None
    overlap: int | None
    truncation_side: Side | None


class PaddingOptions(TypedDict, total=False):
    padding: Padding
    round_to: int | None
    padding_side: Side | None
    return_tensors: TensorKind | None


class RowOptions(CuttingOptions, total=False):
    """The options that shape a row, padding aside."""

    add_special_tokens: bool


class PadOptions(RowOptions, PaddingOptions):
    pass


@dataclass(frozen=True, init=False, repr=False)
class Pad:
    """Applies the template, truncates and pads: `Pad(max_length=128)(tokens)` gives a `Batch`.

    max_length: the most tokens in a row, template included. Giving it turns truncation on.
    truncation: which text of a pair is cut. True, alone, cuts to the model's own limit.
    padding: to the longest row, or to `max_length`.
    round_to: rounds the width up to a multiple. It never cuts, so the width can pass `max_length`.
    overlap: returns every window of a long text, each sharing this many tokens with the last.
    """

    __module__ = "tokenloom"

    max_length: int | None = None
    truncation: Truncation | None = None
    padding: Padding = "longest"
    round_to: int | None = None
    overlap: int | None = None
    padding_side: Side | None = None
    truncation_side: Side | None = None
    add_special_tokens: bool = True
    return_tensors: TensorKind | None = None

    def __init__(self, **options: Unpack[PadOptions]) -> None:
        refuse_unknown_options(options, PadOptions.__annotations__, where="Pad()")
        for name, value in options.items():
            object.__setattr__(self, name, _checked(name, value))

    def __call__(self, tokens: Tokens) -> Batch:
        from tokenloom._rows.padding import pad_tokens

        if not isinstance(tokens, Tokens):
            raise TypeError(f"Pad takes the Tokens of enc.tokenize, not {type(tokens).__name__}")
        return pad_tokens(self, tokens)

    def __repr__(self) -> str:
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        options = ", ".join(f"{name}={getattr(self, name)!r}" for name in changed)
        return f"{type(self).__name__}({options})"


def overridden(pad: Pad, options: dict[str, Any]) -> Pad:
    return replace(pad, **options) if options else pad


def _checked(name: str, value: Any) -> Any:
    match name:
        case "max_length" | "round_to" | "overlap":
            return None if value is None else count(name, value, least=int(name != "overlap"))
        case "truncation":
            return one_of(
                name, value, None, True, False, "longest_first", "only_first", "only_second"
            )
        case "padding" if value is False or value == "do_not_pad":
            raise ValueError("a Batch is always padded; for rows as they are, use enc.tokenize")
        case "padding":
            return one_of(name, "longest" if value is True else value, "longest", "max_length")
        case "add_special_tokens":
            return one_of(name, value, True, False)
        case "return_tensors":
            return one_of(name, value, None, *TENSOR_KINDS)
    return one_of(name, value, None, "left", "right")
