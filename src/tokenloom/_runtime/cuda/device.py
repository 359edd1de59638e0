"""One GPU, through CuPy: its kernels, its streams, and the way arrays get on and off it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._runtime.cuda.source import compiler_options, kernel_source

Array: TypeAlias = Any  # A cupy.ndarray.


@dataclass(frozen=True)
class Geometry:
    """How work is divided. Results do not depend on it."""

    stripe_bytes: int = 32  # Of text for each thread: one memory sector, and one word of a bitmap.
    block_threads: int = 128
    tile_bytes: int = 128 << 20  # Of text at a time. Each takes 4.75 bytes of working memory.
    reach_bytes: int = 2048  # How far past its stripe a thread looks for the end of its last word.


GEOMETRY = Geometry()


class NeedsCpu(Exception):
    """The kernels cannot do this call. The CPU will, or else will say what is wrong with it."""


def is_available() -> bool:
    """Whether CuPy is installed and sees a GPU."""
    try:
        _import_cupy()
    except (ImportError, RuntimeError):
        return False
    return True


def _import_cupy() -> Any:
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise ImportError(
            "device='cuda' needs CuPy, which cannot be imported; install it with "
            "pip install 'tokenloom[cuda]', or use device='cpu'"
        ) from error
    if not cupy.cuda.is_available():
        raise RuntimeError(
            "device='cuda' needs an NVIDIA GPU, and CuPy finds none; check nvidia-smi and "
            "CUDA_VISIBLE_DEVICES, or use device='cpu'"
        )
    return cupy


class Device:
    """The GPU that is current when this is made. Use it inside `with device.current()`."""

    def __init__(self) -> None:
        self.cupy = _import_cupy()
        self.geometry = GEOMETRY
        self.number: int = self.cupy.cuda.Device().id
        options = compiler_options(self.geometry.stripe_bytes)
        self._kernel = cache(
            self.cupy.RawModule(code=kernel_source(), options=options).get_function
        )

    @contextmanager
    def current(self, tensor_kind: str | None = None) -> Iterator[None]:
        """Work on the caller's stream: torch's if the results are for torch, or else CuPy's.

        CuPy hands freed memory straight to later work on the stream that allocated it, so results
        have to be allocated on the stream that will read them.
        """
        cuda = self.cupy.cuda
        with cuda.Device(self.number):
            stream = callers = self.stream()
            if tensor_kind == "pt" and (torch := import_module("torch")).cuda.is_available():
                stream = cuda.Stream.from_external(torch.cuda.current_stream(self.number))
                stream.wait_event(callers.record())
            # Leaving any `with stream`, and CuPy has its own, forgets what `stream.use()` chose.
            try:
                with stream:
                    yield
            finally:
                callers.use()

    def stream(self) -> Any:
        return self.cupy.cuda.get_current_stream()

    def check_holds(self, array: Array) -> None:
        if array.size and array.device.id != self.number:
            raise ValueError(
                f"the input is on GPU {array.device.id}, but the encoder is on GPU {self.number}; "
                f"move it, or load the encoder inside `with cupy.cuda.Device({array.device.id})`"
            )

    def launch(self, kernel: str, threads: int, /, **fields: Any) -> None:
        """Run a kernel of kernels.cu. `fields` fill its struct in order; their names only explain.

        Each takes eight bytes: an integer, a contiguous array, or None for a null pointer. A tuple
        stands for its items.
        """
        if threads == 0:
            return
        words = np.array(_words(tuple(fields.values())), np.uint64)
        struct = words.view([("words", np.uint64, (len(words),))])  # CuPy passes it by value.
        block = self.geometry.block_threads
        self._kernel(kernel)((-(-threads // block),), (block,), (np.int64(threads), struct))

    def upload(self, array: NDArray[Any]) -> Array:
        return self.cupy.asarray(np.ascontiguousarray(array))

    def keep(self, fields: tuple[Any, ...]) -> tuple[Any, ...]:
        """The same fields with their arrays uploaded, and ready for use on any stream."""
        kept = tuple(self.upload(each) if isinstance(each, np.ndarray) else each for each in fields)
        self.stream().synchronize()
        return kept

    def upload_tables(self, *tables: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        with self.current():
            return [self.keep(fields) for fields in tables]

    def accumulate(self, counts: Array) -> None:
        """Turn counts that follow a zero into splits, in place."""
        self.cupy.cumsum(counts, dtype=counts.dtype, out=counts)

    def send(self, array: NDArray[Any], kind: str | None) -> Any:
        """A result that the CPU made, as the GPU would have returned it."""
        if kind == "np":
            return array
        with self.current(kind):
            return self.as_tensor(self.upload(array), kind)

    def as_tensor(self, array: Array, kind: str | None) -> Any:
        if kind == "np":
            return array.get()
        if kind in ("pt", "jax"):
            return import_module("torch" if kind == "pt" else "jax.numpy").from_dlpack(array)
        return array


def _words(field: Any) -> list[int]:
    if isinstance(field, tuple):
        return [word for inner in field for word in _words(inner)]
    if field is None or isinstance(field, int):
        return [(field or 0) % 2**64]
    return [field.data.ptr]
