"""A GPU emulated on the host, under the real kernel source and the real launch code.

    with host_gpu() as gpu:
        enc = tokenloom.load(name, device="cuda")
        enc(texts)["input_ids"].get()
        assert gpu.uploads == 1

Inside, `import cupy` gives the stand-in of host_cupy.py, and torch has that of host_torch.py.
"""

import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec

import pytest

from support import host_cupy, host_streams
from tokenloom._runtime.cuda import device, tables, tokenizing

# So small that short texts cross every kind of boundary.
TINY = device.Geometry(stripe_bytes=4, block_threads=3, tile_bytes=4096, reach_bytes=450)
# Ordinary words pass this reach, and so test the margins of a tile.
CRAMPED = device.Geometry(stripe_bytes=4, block_threads=3, tile_bytes=97, reach_bytes=9)
FULL_SIZE = device.Geometry()

_FROM_EXTERNAL = host_cupy.Stream.from_external


@dataclass
class Usage:
    uploads: int = 0  # Of a tokenizer's tables.
    launches: Counter = field(default_factory=Counter)  # By kernel.
    threads: Counter = field(default_factory=Counter)  # Likewise.
    streams: set = field(default_factory=set)  # The addresses of those that kernels ran on.
    hard_rows: int = 0  # That the kernels left to the CPU.
    cpu_calls: int = 0  # That went to the CPU whole.


@contextmanager
def watched_gpu(geometry):
    """Whatever `import cupy` gives, with this geometry and with its use counted."""
    usage = Usage()
    upload_tables, launch = tables.DeviceTables.__init__, device.Device.launch
    patch_rows = tokenizing.patch_rows

    def counted_upload(self, *arguments):
        usage.uploads += 1
        upload_tables(self, *arguments)

    def counted_launch(self, kernel, threads, /, **fields):
        usage.launches[kernel] += 1
        usage.threads[kernel] += threads
        usage.streams.add(self.stream().ptr)
        launch(self, kernel, threads, **fields)

    def counted_patching(gpu, cpu, column, rows, *more):
        usage.hard_rows += len(rows)
        return patch_rows(gpu, cpu, column, rows, *more)

    def counted_refusal(self):
        usage.cpu_calls += 1

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizing, "patch_rows", counted_patching)
        patch.setattr(device.NeedsCpu, "__init__", counted_refusal)
        patch.setattr(device, "GEOMETRY", geometry)
        patch.setattr(tables.DeviceTables, "__init__", counted_upload)
        patch.setattr(device.Device, "launch", counted_launch)
        yield usage


def emulate(patch, cupy_version=host_cupy.__version__):
    """`patch` is a pytest.MonkeyPatch."""
    patch.setitem(sys.modules, "cupy", host_cupy)
    patch.setattr(host_cupy, "__version__", cupy_version)
    if cupy_version.startswith("13."):
        patch.delattr(host_cupy.Stream, "from_external", raising=False)
    else:
        patch.setattr(host_cupy.Stream, "from_external", _FROM_EXTERNAL, raising=False)
    if find_spec("torch"):
        from support import host_torch

        host_torch.install(patch)


@contextmanager
def host_gpu(geometry=TINY, **versions):
    with pytest.MonkeyPatch.context() as patch, watched_gpu(geometry) as usage:
        emulate(patch, **versions)
        try:
            yield usage
        finally:
            host_streams.synchronize()
