"""The built-in `process` stage: the options of a call, and what they mean for one model."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.ragged import rounded_up
from tokenloom._arrays.template import RowRules
from tokenloom._arrays.tensors import TENSOR_KINDS, TensorKind, from_numpy
from tokenloom._arrays.tokens import Tokens, rules_of
from tokenloom._errors import InputError, Option
from tokenloom._options import count, one_of, refuse_unknown_options
from tokenloom._rows.layout import Layout
from tokenloom._spec.settings import Side

Truncation: TypeAlias = bool | Literal["longest_first", "only_first", "only_second"]
Padding: TypeAlias = Literal[True, "longest", "max_length"]


class TruncationOptions(TypedDict, total=False):
    max_length: int | None
    truncation: Truncation | None
    overlap: int | None
    truncation_side: Side | None


class PaddingOptions(TypedDict, total=False):
    padding: Padding
    round_to: int | None
    padding_side: Side | None
    return_tensors: TensorKind | None


class RowOptions(TruncationOptions, total=False):
    """The options that shape a row, padding aside."""

    add_special_tokens: bool
    append_eos: bool


class PadOptions(RowOptions, PaddingOptions):
    pass


@dataclass(frozen=True, init=False, repr=False)
class Pad:
    """Applies the template, truncates and pads. It is the built-in `process` stage.

    A call of the encoder takes the same options.

    - `max_length`: the most tokens in a row, template included. Giving it turns truncation on.
    - `truncation`: which text of a pair is shortened: `"longest_first"`, `"only_first"` or
      `"only_second"`. `True`, alone, truncates to the model's own limit, and `False` never does.
    - `overlap`: return every window of a long text, each sharing this many tokens with the last.
    - `padding`: to the `"longest"` row, or to `"max_length"`.
    - `round_to`: round the width up to a multiple. The width can then pass `max_length`.
    - `padding_side`, `truncation_side`: `"left"` or `"right"`. By default, the model's.
    - `add_special_tokens`: apply the model's template.
    - `append_eos`: end each row with the end token, which truncation leaves in place.
    - `return_tensors`: `"np"`, `"pt"`, `"jax"` or `"cp"`. By default NumPy, or CuPy on a GPU.

    >>> pad = tokenloom.Pad(max_length=4, padding_side="left")
    >>> pad(enc.tokenize(["red fox den", "owl"]))["input_ids"].tolist()
    [[101, 2417, 4419, 102], [0, 101, 13547, 102]]
    """

    max_length: int | None = None
    truncation: Truncation | None = None
    padding: Padding = "longest"
    round_to: int | None = None
    overlap: int | None = None
    padding_side: Side | None = None
    truncation_side: Side | None = None
    add_special_tokens: bool = True
    return_tensors: TensorKind | None = None
    append_eos: bool = False

    def __init__(self, **options: Unpack[PadOptions]) -> None:
        refuse_unknown_options(options, PadOptions.__annotations__, where="Pad()")
        for name, value in options.items():
            object.__setattr__(self, name, _checked(name, value))

    def __call__(self, tokens: Tokens) -> Batch:
        """The `Batch` of some `tokens` from `enc.tokenize`, with that encoder's template."""
        if not isinstance(tokens, Tokens):
            raise TypeError(f"Pad takes the Tokens of enc.tokenize, not {type(tokens).__name__}")
        rules = rules_of(tokens)
        layout = layout_of(self, rules)
        if rules.to_device:
            layout = replace(layout, to_tensor=partial(rules.to_device, kind=self.return_tensors))
        batch = layout.batch(layout.lay_out(tokens))
        check_width(batch, rules)
        return batch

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
        case "add_special_tokens" | "append_eos":
            return one_of(name, value, True, False)
        case "return_tensors":
            return one_of(name, value, None, *TENSOR_KINDS)
    return one_of(name, value, None, "left", "right")


@lru_cache(maxsize=256)
def layout_of(pad: Pad, rules: RowRules, *, padded: bool = True) -> Layout:
    layout = _row_layout(pad, rules)
    return _with_padding(layout, pad) if padded else layout


def check_width(batch: Batch, rules: RowRules) -> None:
    limit = rules.settings.model_max_length
    if limit and (width := batch["input_ids"].shape[1]) > limit:
        message = (
            f"this batch is {width} tokens wide, but the model takes at most {limit}; "
            f"pass truncation=True, or a max_length and round_to that keep within {limit}"
        )
        rules.warn_once("width", message)


def _row_layout(pad: Pad, rules: RowRules) -> Layout:
    truncation = pad.max_length is not None if pad.truncation is None else pad.truncation
    if pad.overlap is not None and not truncation:
        raise ValueError("overlap needs a window size: pass max_length, and leave truncation on")
    eos_id = _eos_id(rules) if pad.append_eos else None
    if eos_id is not None:
        template = rules.template.ending_with(eos_id, special_tokens=pad.add_special_tokens)
        rules = rules.with_template(template)
    return Layout(
        rules=rules,
        add_special_tokens=pad.add_special_tokens or pad.append_eos,
        appended_id=eos_id,
        truncation="longest_first" if truncation is True else truncation or None,
        max_length=_length(pad, rules, f"truncation={truncation!r}") if truncation else 0,
        overlap=pad.overlap,
        truncate_left=(pad.truncation_side or rules.settings.truncation_side) == "left",
    )


def _eos_id(rules: RowRules) -> int:
    if "eos" not in rules.settings.roles:
        raise InputError(
            Option("append_eos", True),
            " needs an end token, and this tokenizer's files name none; pass ",
            Option("eos_token", text="eos_token= to tokenloom.load"),
        )
    return rules.settings.roles["eos"].id


def _with_padding(layout: Layout, pad: Pad) -> Layout:
    rules, settings = layout.rules, layout.rules.settings
    least_width = _length(pad, rules, "padding='max_length'") if pad.padding == "max_length" else 0
    if pad.round_to:
        _check_rounding(layout.max_length or least_width, pad.round_to, rules)
    return replace(
        layout,
        padded=True,
        least_width=least_width,
        round_to=pad.round_to or 1,
        pad_left=(pad.padding_side or settings.padding_side) == "left",
        pad_id=settings.filler_id,
        return_tensors=pad.return_tensors,
        to_tensor=from_numpy(pad.return_tensors or "np"),
    )


def _length(pad: Pad, rules: RowRules, needed_by: str) -> int:
    length = pad.max_length or rules.settings.model_max_length
    if length is None:
        raise ValueError(
            f"{needed_by} needs a length, and this model's limit is unknown; "
            "pass max_length, or model_max_length to load"
        )
    return min(length, 2**31 - 1)


def _check_rounding(max_length: int, round_to: int, rules: RowRules) -> None:
    widest, limit = rounded_up(max_length, round_to), rules.settings.model_max_length
    rounding, length = Option("round_to", round_to), Option("max_length", max_length)
    if limit and max_length <= limit < widest:
        fitting = limit // round_to * round_to
        raise InputError(
            *(rounding, " rounds ", length, f" up to {widest}, but the model "),
            f"takes at most {limit} tokens; use ",
            *((Option("max_length", fitting), ", or ") if fitting else ()),
            f"a round_to that divides {limit}",
        )
    if widest > max_length:
        remark = (
            f", so the width can pass max_length and reach {widest}; the extra columns are padding"
        )
        rules.warn_once((max_length, round_to), rounding, " does not divide ", length, remark)
