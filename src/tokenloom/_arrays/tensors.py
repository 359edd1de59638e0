"""Arrays as the tensors of each framework, without a copy where the device allows."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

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
    maker: Callable[[Any], Any] = getattr(framework(module, kind, instead="np"), function)
    return maker


def framework(module: str, kind: str, *, instead: str) -> Any:
    """The module that `return_tensors=kind` needs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"return_tensors={kind!r} needs {module.partition('.')[0]}, which is not installed; "
            f"install it, or use return_tensors={instead!r}"
        ) from error


def like(model: Any, array: NDArray[Any]) -> Any:
    """The array as the same kind of tensor as `model`, on its device."""
    library = type(model).__module__.partition(".")[0]
    kind = {"torch": "pt", "cupy": "cp", "jax": "jax", "jaxlib": "jax"}.get(library, "np")
    if (convert := from_numpy(kind)) is None:
        return array
    return convert(array).to(model.device) if kind == "pt" else convert(array)


def on_host(array: Any) -> NDArray[Any]:
    if hasattr(array, "detach"):  # Torch
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    elif hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):  # CuPy
        array = array.get()
    return np.asarray(array)
