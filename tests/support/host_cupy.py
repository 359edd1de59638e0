"""A stand-in for CuPy, over NumPy and the C++ compiler.

It has only what CuPy 13.0, 13.6 and 14.2 were read to have, and is as strict about where an array
lives: a device array does not turn into a host array unasked, and the two do not mix. New memory
holds rubbish. host_streams.py judges the order of all work. Kernels run one thread at a time, in a
shuffled order. TOKENLOOM_TEST_CXXFLAGS adds flags to their compilation.
"""

import ctypes
import functools
import itertools
import math
import operator
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from support import host_streams
from support.host_streams import Memory, address_of, block_at, block_of
from tokenloom._runtime.cuda import structs

__version__ = "14.2.0"

DLPACK_CUDA = 2
FUNCTIONS = {"arange", "cumsum", "flatnonzero", "full", "maximum", "searchsorted", "stack"}
METHODS = {"any", "argmax", "astype", "copy", "max", "min", "reshape", "sum", "view"}
ATTRIBUTES = {"dtype", "flags", "nbytes", "ndim", "shape", "size"}

_pool = host_streams.Pool()
_seeds = itertools.count()


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, shape, dtype=float, memptr=None):
        size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
        memptr = memptr or _local.allocator(size)
        self._host = Memory(memptr.ptr, size, memptr).view().view(dtype).reshape(shape)
        self._block = block_at(memptr.ptr) if size else None

    def get(self):
        with nullcontext() if self._host.flags.c_contiguous else _local.stream:  # As in CuPy 14.
            if self._host.size:
                _queue().add("copy to the host", reads=[self._block])
                _queue().synchronize()
            return self._host.copy()

    def set(self, arr, stream=None):
        if (arr.dtype, arr.shape) != (self.dtype, self.shape) or not self.flags.c_contiguous:
            raise ValueError("set takes an array of the same type and shape")
        (stream or _local.stream).queue.copy_from_host(arr, self._block)
        self._host[...] = arr

    def tolist(self):
        return self.get().tolist()

    @property
    def data(self):
        return SimpleNamespace(ptr=address_of(self._host) if self._block else 0)

    @property
    def __cuda_array_interface__(self):
        return self._host.__array_interface__

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a device array does not become a NumPy array implicitly; use .get()")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _run(getattr(ufunc, method), *inputs, **options)

    def __getitem__(self, index):
        return _run(np.ndarray.__getitem__, self, _uploaded(index))

    def __setitem__(self, index, value):
        reads = []
        index, value = _unwrapped((_uploaded(index), value), reads)
        _queue().add("assignment", reads, [self._block])
        self._host[index] = value

    def __dlpack__(self, *, stream=None):
        """The capsule is the view itself."""
        host_streams.queue_at(stream or 1).wait(_queue().record())
        return self._host

    def __dlpack_device__(self):
        return DLPACK_CUDA, self.device.id

    def __len__(self):
        return len(self._host)

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def __repr__(self):
        return repr(self._host)


def _on_device(function):
    return lambda *arguments, **options: _run(function, *arguments, **options)


for _name in METHODS:
    setattr(ndarray, _name, _on_device(getattr(np.ndarray, _name)))
for _name in ATTRIBUTES:
    setattr(ndarray, _name, property(operator.attrgetter(f"_host.{_name}")))


def _viewing(host):
    array = object.__new__(ndarray)
    array._host, array._block = host, block_of(host)
    return array


def _uploaded(index):
    return asarray(index) if isinstance(index, np.ndarray) else index


def _unwrapped(value, blocks):
    """The same with NumPy's views of its device arrays, whose allocations are added to `blocks`."""
    if isinstance(value, tuple | list):
        return type(value)(_unwrapped(item, blocks) for item in value)
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array was given where a device array is needed")
    if not isinstance(value, ndarray):
        return value
    blocks.append(value._block)
    return value._host


def _run(function, *arguments, **options):
    """One of NumPy's functions as work on the current stream, unless it only makes a view."""
    reads, writes = [], []
    options = {k: _unwrapped(v, writes if k == "out" else reads) for k, v in options.items()}
    host = np.asarray(function(*_unwrapped(arguments, reads), **options))
    result = _viewing(host)
    if result._block and not writes:
        return result
    if not writes:
        result = ndarray(host.shape, host.dtype)
        result._host[...] = host
    if host.size or function is np.flatnonzero:
        _queue().add(function.__name__, reads, [result._block])
    if function is np.flatnonzero:  # CuPy has to learn the result's size.
        _queue().synchronize()
    return result


def __getattr__(name):
    if name not in FUNCTIONS:
        raise AttributeError(f"look {name} up in CuPy 13 and 14, then add it to this stand-in")
    return _on_device(getattr(np, name))


def empty(shape, dtype=float):
    return ndarray(shape, dtype)


def zeros(shape, dtype=float):
    array = ndarray(shape, dtype)
    array[...] = 0
    return array


def asarray(source):
    """A host array is first copied to pinned memory of CuPy's own."""
    if isinstance(source, ndarray):
        return source
    host = np.array(source, order="C")
    array = ndarray(host.shape, host.dtype)
    array.set(host)
    return array


def ascontiguousarray(array, dtype=None):
    return _run(np.ascontiguousarray, array, dtype)


def from_dlpack(tensor):
    if tensor.__dlpack_device__()[0] != DLPACK_CUDA:
        raise TypeError("CPU arrays cannot be directly imported to CuPy")
    return _viewing(tensor.__dlpack__(stream=_local.stream.ptr or 1))


def get_default_memory_pool():
    return _pool


class _Device(nullcontext):
    id = 0

    def __init__(self, device=None):
        super().__init__()
        host_streams.initialize()

    def synchronize(self):
        host_streams.synchronize()


class _BaseStream:
    """As in CuPy, leaving `with` goes back to the enclosing `with`, whatever `use` has chosen."""

    def __init__(self, queue):
        self.queue, self.ptr = queue, queue.address

    def __enter__(self):
        _local.entered.append(self)
        return self.use()

    def __exit__(self, *error):
        _local.entered.pop()
        _local.entered[-1].use()

    def use(self):
        _local.stream = self
        return self

    def record(self):
        return self.queue.record()

    def wait_event(self, event):
        self.queue.wait(event)

    def synchronize(self):
        self.queue.synchronize()


class Stream(_BaseStream):
    null = _BaseStream(host_streams.DEFAULT)

    def __init__(self, *, non_blocking=False):
        super().__init__(host_streams.Queue(blocking=not non_blocking))

    @staticmethod
    def from_external(other):
        """host_gpu removes this when it stands in for CuPy 13."""
        version, address = other.__cuda_stream__()
        assert version == 0
        return _BaseStream(host_streams.queue_at(address))


def _external_stream(ptr, device_id=-1):
    assert __version__.startswith("13."), "CuPy 14 warns that ExternalStream is deprecated"
    return _BaseStream(host_streams.queue_at(ptr))


def _unowned_memory(ptr, size, owner, device_id=-1):
    if ptr == 0 and device_id < 0:
        raise RuntimeError("UnownedMemory requires explicit device ID for a null pointer.")
    return Memory(ptr, size, owner)


def _memory_pointer(memory, offset):
    return SimpleNamespace(ptr=memory.ptr + offset, mem=memory)


def _from_the_pool(size):
    return _memory_pointer(_pool.allocate(size, _local.stream.ptr), 0)


@contextmanager
def _using_allocator(allocator):
    previous, _local.allocator = _local.allocator, allocator
    try:
        yield
    finally:
        _local.allocator = previous


class _Local(threading.local):
    def __init__(self):
        self.stream, self.entered, self.allocator = Stream.null, [Stream.null], _from_the_pool


def _queue():
    return _local.stream.queue


_local = _Local()
cuda = SimpleNamespace(
    Device=_Device,
    ExternalStream=_external_stream,
    MemoryPointer=_memory_pointer,
    Stream=Stream,
    UnownedMemory=_unowned_memory,
    alloc_pinned_memory=lambda size: memoryview(host_streams.PINNED.allocate(size).view()),
    get_current_stream=lambda: _local.stream,
    set_allocator=lambda allocator: None,  # Every allocation is one of its own here.
    using_allocator=_using_allocator,
    runtime=SimpleNamespace(
        CUDARuntimeError=host_streams.CUDARuntimeError,
        getDeviceCount=lambda: host_streams.initialize() or 1,
        getDeviceProperties=lambda device: {"name": b"An emulation on the host"},
    ),
)


class RawModule:
    def __init__(self, *, code, options):
        self._code, self._options = code, options

    def get_function(self, name):
        run = getattr(_compiled(self._code, self._options), f"run_{name}")

        def launch(grid, block, arguments):
            threads, struct = arguments
            assert isinstance(threads, np.int64) and struct.size == 1
            assert 0 < grid[0] < 2**31 and 0 < block[0] <= 1024
            _queue().add(name, *_allocations(name, struct))
            numbers = (*grid, *block, next(_seeds), threads, struct.nbytes)
            fits = run(*map(ctypes.c_int64, numbers), ctypes.c_void_p(address_of(struct)))
            assert fits, f"{name} takes a struct of another size than {struct.nbytes}"

        return launch


def _allocations(kernel, struct):
    """Those that a kernel may read, and those that it may write, by the types of its pointers."""
    reads, writes = [], []
    values = structs.packer_of(kernel).unpack(struct.tobytes())
    for (path, member), value in zip(members_of(kernel).items(), values, strict=True):
        if isinstance(member, structs.Pointer) and value:
            block = block_at(value)
            assert block and block.pool is not host_streams.PINNED, f"{path} is not on the GPU"
            (reads if member.is_const else writes).append(block)
    return reads, writes


@functools.cache
def members_of(kernel):
    return structs.leaves(structs.struct_of(structs.kernel_types()[kernel]))


@functools.cache
def _compiled(code, options):
    source = "\n".join([code, *(f"HOST_LAUNCHER({name})" for name in structs.kernel_types())])
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernels.so"
        compile_for_the_host(source, *options, "-O1", "-shared", "-fPIC", "-o", library)
        return ctypes.CDLL(library)


def compile_for_the_host(source, *flags):
    command = [os.environ.get("CXX", "c++"), "-Wall", "-Wextra", "-Werror", *flags]
    command += ["-include", str(Path(__file__).with_name("host_cuda.h"))]
    command += os.environ.get("TOKENLOOM_TEST_CXXFLAGS", "").split()
    subprocess.run([*command, "-x", "c++", "-"], input=source.encode(), check=True)
