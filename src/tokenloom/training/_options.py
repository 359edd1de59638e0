"""Checks of the options that several training tools take."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tokenloom._errors import refuse_unknown_options

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def suggesting_options(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make the TypeError for an unknown keyword suggest the right one."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]
    where = function.__qualname__.removesuffix(".__init__") + "()"

    @functools.wraps(function)
    def checked(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        refuse_unknown_options(options, known, where=where)
        return function(*arguments, **options)

    return checked


def checked_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
        raise TypeError(f"seed must be an integer, not {seed!r:.80}")
    if seed < 0:
        raise ValueError(f"seed cannot be negative; got {seed}")
    return int(seed)
