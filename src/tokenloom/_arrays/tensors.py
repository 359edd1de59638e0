"""Arrays as the tensors of each framework, without a copy where the device allows."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, TypeAlias

TensorKind: TypeAlias = Literal["np", "pt", "jax", "cp"]

_MAKERS = {
    "pt": ("torch", "from_numpy"),
    "jax": ("jax.numpy", "asarray"),
    "cp": ("cupy", "asarray"),
}
TENSOR_KINDS = ("np", *_MAKERS)


def from_numpy(kind: str) -> Callable[[Any], Any] | None:
    """What turns a NumPy array into this kind; None if nothing need be done."""
    if kind == "np":
        return None
    module, function = _MAKERS[kind]
    try:
        maker: Callable[[Any], Any] = getattr(import_module(module), function)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"return_tensors={kind!r} needs {module.partition('.')[0]}, which is not installed; "
            "install it, or use return_tensors='np'"
        ) from error
    return maker
