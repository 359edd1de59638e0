"""Sorts the keywords of a call into a request for the backend and options for `Pad`."""

from collections.abc import Callable, Collection, Mapping
from functools import _lru_cache_wrapper, lru_cache, partial
from typing import Any, Literal, NamedTuple, TypedDict

from tokenloom._arrays.template import RowRules
from tokenloom._arrays.tokens import Tokens
from tokenloom._core import Request
from tokenloom._options import one_of, refuse_unknown_options
from tokenloom._rows.layout import Layout
from tokenloom._rows.pad import (
    Pad,
    PaddingOptions,
    PadOptions,
    RowOptions,
    TruncationOptions,
    layout_of,
    overridden,
)
from tokenloom._runtime.sampling import Sampling


class TextOptions(TypedDict, total=False):
    align: bool
    is_split_into_words: bool
    split_special_tokens: bool | None


class TokenizeOptions(TextOptions, RowOptions, total=False):
    sampling: Sampling | None


class CallOptions(TextOptions, PadOptions, total=False):
    sampling: Sampling | None
    targets: Any
    max_target_length: int | None


class RenderChatOptions(TypedDict, total=False):
    add_generation_prompt: bool
    continue_final_message: bool | str
    tools: Any
    documents: Any
    variables: dict[str, Any] | None


class TokenizeChatOptions(RenderChatOptions, TruncationOptions, total=False):
    labels: bool
    allowed_special: Collection[str] | Literal["all"]


class ChatOptions(TokenizeChatOptions, PaddingOptions):
    pass


class Call(NamedTuple):
    request: Request
    is_split_into_words: bool
    layout: Layout | None  # None unless the backend can lay out the rows in the same pass.
    process: Any = None
    sampling: Sampling | None = None


def plan_call(process: Any, rules: RowRules, /, **options: Any) -> Call:
    refuse_unknown_options(options, CallOptions.__annotations__, where="the encoder")
    pad_options = {name: options[name] for name in PadOptions.__annotations__ if name in options}
    if isinstance(process, Pad):
        process = overridden(process, pad_options)
    elif pad_options:
        raise TypeError(
            f"{next(iter(pad_options))}= is an option of Pad, but this encoder's process stage is "
            f"{stage_name(process)}; set it on a Pad inside that stage"
        )
    layout = layout_of(process, rules) if type(process) is Pad else None
    is_split = _is_set(options, "is_split_into_words")
    return Call(_request(options, rules), is_split, layout, process, _sampling(options))


def plan_tokenize(rules: RowRules, /, **options: Any) -> Call:
    refuse_unknown_options(options, TokenizeOptions.__annotations__, where="tokenize()")
    given = {name: options[name] for name in RowOptions.__annotations__ if name in options}
    pad = overridden(Pad(add_special_tokens=False), given)
    layout = layout_of(pad, rules, padded=False)
    finishes = layout.add_special_tokens or layout.truncation
    return Call(
        _request(options, rules),
        _is_set(options, "is_split_into_words"),
        layout if finishes else None,
        sampling=_sampling(options),
    )


def remembered(plan: Callable[..., Call], *arguments: Any) -> "_lru_cache_wrapper[Call]":
    """Types are in the key because 8.0 == 8, and only the int is a valid length."""
    return lru_cache(maxsize=256, typed=True)(partial(plan, *arguments))


def planned(plan: "_lru_cache_wrapper[Call]", options: Mapping[str, Any]) -> Call:
    try:
        return plan(**options)
    except TypeError:
        pass  # A value may be unhashable. Without the cache, the error names the option.
    return plan.__wrapped__(**options)


def processed(stage: Callable[[Tokens], Any], tokens: Tokens) -> Any:
    """The checked result of a `process` stage."""
    if not isinstance(result := stage(tokens), Mapping):
        raise TypeError(
            f"the process stage must return a Batch or another mapping, not {result!r:.80}"
        )
    return result


def stage_name(stage: Callable[[Any], Any]) -> str:
    return str(getattr(stage, "__name__", None) or repr(stage))


def _request(options: dict[str, Any], rules: RowRules) -> Request:
    if options.get("split_special_tokens") is None:
        options["split_special_tokens"] = rules.settings.split_special_tokens
    return Request(
        align=_is_set(options, "align"),
        split_special_tokens=_is_set(options, "split_special_tokens"),
    )


def _sampling(options: dict[str, Any]) -> Sampling | None:
    if not isinstance(sampling := options.get("sampling"), Sampling | None):
        raise TypeError(f"sampling= takes a tokenloom.Sampling(...), not {sampling!r:.80}")
    return sampling


def _is_set(options: dict[str, Any], name: str) -> bool:
    return bool(one_of(name, options.get(name), None, True, False))
