"""A GPU emulated on the host, under the real kernel source and the real launch code.

    with host_gpu() as gpu:
        enc = tokenloom.load(name, device="cuda")
        enc(texts)["input_ids"].get()
        assert gpu.uploads == 1

Inside, `import cupy` gives the stand-in of host_cupy.py.
"""

import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from support import host_cupy
from tokenloom._runtime.cuda import backend, device

# So small that short texts cross every kind of boundary.
TINY = device.Geometry(stripe_bytes=4, block_threads=3, tile_bytes=4096, reach_bytes=450)
# Ordinary words pass this reach, and so test the margins of a tile.
CRAMPED = device.Geometry(stripe_bytes=4, block_threads=3, tile_bytes=97, reach_bytes=9)
FULL_SIZE = device.Geometry()


@dataclass
class Usage:
    uploads: int = 0  # Of a tokenizer's tables.
    launches: Counter = field(default_factory=Counter)  # By kernel.
    streams: set = field(default_factory=set)  # The addresses of those that kernels ran on.
    hard_rows: int = 0  # That the kernels left to the CPU.
    cpu_calls: int = 0  # That went to the CPU whole.


@contextmanager
def watched_gpu(geometry):
    """Whatever `import cupy` gives, with this geometry and with its use counted."""
    usage = Usage()
    upload_tables, launch = device.Device.upload_tables, device.Device.launch
    mend_rows = backend.mend_rows

    def counted_upload(self, *tables):
        usage.uploads += 1
        return upload_tables(self, *tables)

    def counted_launch(self, kernel, threads, /, **fields):
        usage.launches[kernel] += 1
        usage.streams.add(self.stream().ptr)
        launch(self, kernel, threads, **fields)

    def counted_mending(gpu, cpu, column, ragged, rows, request):
        usage.hard_rows += len(rows)
        return mend_rows(gpu, cpu, column, ragged, rows, request)

    def counted_refusal(self):
        usage.cpu_calls += 1

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "mend_rows", counted_mending)
        patch.setattr(device.NeedsCpu, "__init__", counted_refusal)
        patch.setattr(device, "GEOMETRY", geometry)
        patch.setattr(device.Device, "upload_tables", counted_upload)
        patch.setattr(device.Device, "launch", counted_launch)
        yield usage


@contextmanager
def host_gpu(geometry=TINY):
    with pytest.MonkeyPatch.context() as patch, watched_gpu(geometry) as usage:
        patch.setitem(sys.modules, "cupy", host_cupy)
        if torch := sys.modules.get("torch"):
            patch.setattr(torch.cuda, "is_available", lambda: False)
        yield usage
