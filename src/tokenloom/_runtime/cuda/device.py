"""One GPU, through CuPy: its kernels, its streams, and the way arrays get on and off it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tokenloom._lazy import cached_property
from tokenloom._runtime.cuda.libraries import check_not_forked, import_cupy
from tokenloom._runtime.cuda.source import compiler_options, kernel_source
from tokenloom._runtime.cuda.structs import Fields, arguments
from tokenloom._runtime.cuda.torch_bridge import TorchBridge

Array: TypeAlias = Any  # A cupy.ndarray.


@dataclass(frozen=True)
class Geometry:
    """How work is divided. Results do not depend on it."""

    stripe_bytes: int = 32  # Of text for each thread: one memory sector, and one word of a bitmap.
    block_threads: int = 128
    tile_bytes: int = 128 << 20  # Of text at a time. Each takes 4.75 bytes of working memory.
    # The most for text from the host, so that copying one tile can overlap the kernels of another.
    # With its margins it stays under 16 MiB, as CuPy rounds pinned memory up to a power of two.
    host_tile_bytes: int = 16_000_000
    reach_bytes: int = 2048  # How far past its stripe a thread looks for the end of its last word.


GEOMETRY = Geometry()


class NeedsCpu(Exception):
    """The kernels cannot do this call. The CPU will, or else will say what is wrong with it."""


class Device:
    """The GPU that is current when this is made. Use it inside `with device.current()`."""

    def __init__(self) -> None:
        self.cupy = import_cupy()
        self.geometry = GEOMETRY
        self.number: int = self.cupy.cuda.Device().id
        options = compiler_options(self.geometry.stripe_bytes)
        self._kernel = cache(
            self.cupy.RawModule(code=kernel_source(), options=options).get_function
        )

    @contextmanager
    def current(self, tensor_kind: str | None = None, *, after_cupy: bool = True) -> Iterator[None]:
        """Work on the caller's stream and memory: torch's for torch's tensors, or else CuPy's.

        Both hand freed memory straight to later work on the stream that allocated it, so results
        have to be allocated on the stream that will read them.

        after_cupy: torch's stream first waits for CuPy's, as it must if the input may be CuPy's.
        That is usually the default stream, so the wait keeps a side stream from running ahead.
        """
        check_not_forked()
        cuda = self.cupy.cuda
        with cuda.Device(self.number), ExitStack() as stack:
            stream = callers = self.stream()
            if tensor_kind == "pt":
                stream = self._torch.stream()
                if after_cupy:
                    stream.wait_event(callers.record())
                stack.enter_context(cuda.using_allocator(self._torch.allocate))
            # Leaving any `with stream`, and CuPy has its own, forgets what `stream.use()` chose.
            stack.callback(callers.use)
            with stream:
                yield

    @cached_property
    def _torch(self) -> TorchBridge:
        return TorchBridge(self.cupy, self.number)

    def stream(self) -> Any:
        return self.cupy.cuda.get_current_stream()

    def check_holds(self, array: Array) -> None:
        if array.size and array.device.id != self.number:
            raise ValueError(
                f"the input is on GPU {array.device.id}, but the encoder is on GPU {self.number}; "
                f"move it, or load the encoder inside `with cupy.cuda.Device({array.device.id})`"
            )

    def launch(self, kernel: str, threads: int, /, **fields: Any) -> None:
        """Run a kernel of kernels.cu. `fields` are the members of its struct, by name."""
        if threads == 0:
            return
        block, struct = self.geometry.block_threads, arguments(kernel, fields)
        self._kernel(kernel)((-(-threads // block),), (block,), (np.int64(threads), struct))

    def upload(self, array: NDArray[Any]) -> Array:
        """CuPy has read the array by the time this returns."""
        return self.cupy.asarray(np.ascontiguousarray(array))

    def pinned(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """Host memory that the GPU copies from on its own. Keep it, unchanged, until it has."""
        size = max(count, 1) * np.dtype(dtype).itemsize
        return np.frombuffer(self.cupy.cuda.alloc_pinned_memory(size), dtype, count)

    def upload_tables(self, tables: Fields) -> Fields:
        """The same fields with their arrays uploaded, and ready for use on any stream.

        Dropping them frees them at once, so a call must wait for the kernels that read them.
        """
        with self.current():
            uploaded: Fields = self._uploaded(tables)
            self.stream().synchronize()
        return uploaded

    def _uploaded(self, field: Any) -> Any:
        if isinstance(field, dict):
            return {name: self._uploaded(inner) for name, inner in field.items()}
        return self.upload(field) if isinstance(field, np.ndarray) else field

    def accumulate(self, counts: Array) -> None:
        """Turn counts that follow a zero into splits, in place."""
        self.cupy.cumsum(counts, dtype=counts.dtype, out=counts)

    def send(self, array: NDArray[Any], kind: str | None) -> Any:
        """A result that the CPU made, as the GPU would have returned it."""
        if kind == "np":
            return array
        with self.current(kind, after_cupy=False):
            return self.as_tensor(self.upload(array), kind)

    def as_tensor(self, array: Array, kind: str | None) -> Any:
        """Call it inside `current(kind)`."""
        if kind == "np":
            return array.get()
        if kind == "pt":
            return self._torch.tensor(array)
        return import_module("jax.numpy").from_dlpack(array) if kind == "jax" else array
