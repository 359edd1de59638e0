"""cuDF's `return_tensors`: uint32 arrays, or int32 tensors on the device that holds them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from tokenloom._arrays.tensors import framework
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of


def stream_for(kind: str, encoder: TextEncoder) -> AbstractContextManager[None]:
    """On a GPU, results have to be allocated on the stream that will read them."""
    device = _gpu_of(encoder)
    return device.current(kind) if device else nullcontext()


def _gpu_of(encoder: TextEncoder) -> Any:
    return getattr(runtime_of(encoder).backend, "device", None)


def converter(kind: str, encoder: TextEncoder) -> Callable[[Any], Any]:
    """What turns a uint32 array of NumPy or CuPy into this kind."""
    match kind:
        case "cp":
            return lambda array: array
        case "np":
            return lambda array: array if isinstance(array, np.ndarray) else array.get()
        case "pt" if device := _gpu_of(encoder):
            return lambda array: device.as_tensor(array.view(np.int32), kind)
        case "pt":
            torch = framework("torch", kind, instead="cp")
            return lambda array: torch.from_dlpack(array.view(np.int32))
        case "tf":
            tensorflow = framework("tensorflow", kind, instead="cp")
            return lambda array: _to_tensorflow(tensorflow, array.view(np.int32))
    raise NotImplementedError(f"return_tensors must be 'cp', 'np', 'pt' or 'tf', not {kind!r:.80}")


def _to_tensorflow(tensorflow: Any, array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return tensorflow.convert_to_tensor(array)
    return tensorflow.experimental.dlpack.from_dlpack(array.__dlpack__())
