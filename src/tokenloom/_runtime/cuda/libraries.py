"""Imports CuPy and torch, and refuses a version, a machine or a process that cannot use them."""

import os
from importlib import import_module
from typing import Any

from tokenloom._arrays.tensors import framework

_OLDEST = {"cupy": (13, 0), "torch": (2, 4)}
_INITIALIZATION_ERROR = 3  # What CUDA answers in a process that was forked after its first use.
_FORKED = (
    "device='cuda' cannot run in this process, which was forked after CUDA had been used, as a "
    "DataLoader's workers are; give collators and workers an encoder with device='cpu', or pass "
    "num_workers=0 or multiprocessing_context='spawn'"
)

_cuda_process: int | None = None  # The one in which we first used CUDA.


def is_available() -> bool:
    """Whether CuPy is installed and this process can use a GPU through it."""
    try:
        import_cupy()
    except (ImportError, RuntimeError):
        return False
    return True


def current_gpu() -> int:
    number: int = import_cupy().cuda.Device().id
    return number


def check_not_forked() -> None:
    if _cuda_process not in (None, os.getpid()):
        raise RuntimeError(_FORKED)


def import_cupy() -> Any:
    global _cuda_process
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise ImportError(
            "device='cuda' needs CuPy, which cannot be imported; install it with "
            "pip install 'tokenloom[cuda]', or use device='cpu'"
        ) from error
    _check_version(cupy, "cupy")
    check_not_forked()
    try:
        cupy.cuda.runtime.getDeviceCount()  # Unlike `is_available`, it says why there is none.
    except cupy.cuda.runtime.CUDARuntimeError as error:
        message = (
            f"device='cuda' needs an NVIDIA GPU, and CuPy finds none ({error}); check nvidia-smi "
            "and CUDA_VISIBLE_DEVICES, or use device='cpu'"
        )
        raise RuntimeError(_FORKED if error.status == _INITIALIZATION_ERROR else message) from error
    _cuda_process = os.getpid()
    return cupy


def import_torch() -> Any:
    torch = framework("torch", "pt", instead="cp")
    _check_version(torch, "torch")
    if not torch.cuda.is_available():
        raise RuntimeError(
            f"return_tensors='pt' with device='cuda' needs a torch that can use the GPU, and torch "
            f"{torch.__version__} finds none; install a build for CUDA, or use return_tensors='np'"
        )
    return torch


def _check_version(module: Any, name: str) -> None:
    major, minor = _OLDEST[name]
    if tuple(map(int, module.__version__.split(".")[:2])) < (major, minor):
        raise ImportError(
            f"device='cuda' needs {name} {major}.{minor} or later, not {module.__version__}; "
            "upgrade it, or use device='cpu'"
        )
