"""Checks of the names and values of options."""

import functools
import operator
from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

from tokenloom._errors import InputError, InputTypeError, Option

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_LARGEST_COUNT = 2**31 - 1

# What transformers calls our options.
_OTHER_SPELLINGS = {
    "mask_replace_prob": "mask_share",
    "mlm_probability": "rate",
    "pad_to_multiple_of": "round_to",
    "random_replace_prob": "random_share",
    "return_offsets_mapping": "align",
    "return_overflowing_tokens": "overlap",
    "return_special_tokens_mask": "align",
    "stride": "overlap",
    "text_target": "targets",
    "whole_word_mask": "whole_word",
}

# Options of transformers that have no counterpart among our keywords, and what to do instead.
_ELSEWHERE = {
    "cache_dir": "Set HF_HUB_CACHE in the environment to move the hub's cache.",
    "local_files_only": "Set HF_HUB_OFFLINE=1 in the environment to keep off the network.",
    "pad_to_max_length": 'Pass padding="max_length", with max_length.',
    "return_attention_mask": "A batch's keys are chosen by model_inputs= of tokenloom.load.",
    "return_token_type_ids": "A batch's keys are chosen by model_inputs= of tokenloom.load.",
    "text_pair": "The encoder takes second texts as enc(texts, pairs).",
    "token": "Set HF_TOKEN in the environment for a private or gated model.",
}


def refuse_unknown_options(given: Iterable[str], known: Collection[str], *, where: str) -> None:
    """Raise a TypeError for the first unknown name, suggesting the nearest known one."""
    for name in given:
        if name not in known:
            import difflib

            ours = _OTHER_SPELLINGS.get(name, name)
            nearest = [ours] if ours in known else difflib.get_close_matches(name, known, n=1)
            remedy = _ELSEWHERE.get(name) or (
                f"Did you mean {nearest[0]!r}?"
                if nearest
                else f"The options are: {', '.join(sorted(known))}."
            )
            raise TypeError(f"{where} has no option {name!r}. {remedy}")


def suggesting_options(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make the TypeError for an unknown keyword suggest the right one."""
    code = function.__code__  # `inspect.signature` would slow down `import tokenloom`.
    known = [
        n for n in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if n != "self"
    ]
    where = function.__qualname__.removesuffix(".__init__") + "()"

    @functools.wraps(function)
    def checked(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        refuse_unknown_options(options, known, where=where)
        return function(*arguments, **options)

    return checked


def count(name: str, value: Any, *, least: int = 1, most: int = _LARGEST_COUNT) -> int:
    """A checked integer option."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputTypeError(Option(name, text=name), f" must be an integer, not {value!r:.80}")
    if not least <= operator.index(value) <= most:
        raise InputError(Option(name, text=name), f" must be from {least} to {most}, not {value}")
    return operator.index(value)


def one_of(name: str, value: Any, *choices: Any) -> Any:
    if value not in choices:
        named = ", ".join(repr(choice) for choice in choices if choice is not None)
        raise InputError(Option(name, text=name), f" must be one of {named}; got {value!r:.80}")
    return choices[choices.index(value)]


def checked_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise InputTypeError(Option("seed", text="seed"), f" must be an integer, not {seed!r:.80}")
    if seed < 0:
        raise InputError(Option("seed", text="seed"), f" cannot be negative; got {seed}")
    return int(seed)
