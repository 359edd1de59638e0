"""A stand-in for CuPy, over NumPy and the C++ compiler.

It is as strict as CuPy about where an array lives: a device array does not turn into a host array
unasked, and the two do not mix. New memory holds rubbish. Kernels run one thread at a time, in a
shuffled order. TOKENLOOM_TEST_CXXFLAGS adds flags to their compilation.
"""

import ctypes
import functools
import itertools
import os
import re
import subprocess
import tempfile
import threading
from collections import deque
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_RUBBISH = 0xA5
_seeds = itertools.count()

# How often the host has waited for the device, and which stream was last told to wait for which.
log = SimpleNamespace(synchronizations=0, waits=deque(maxlen=16))


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, shape, dtype=float, memptr=None):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self._host = _memory_at(memptr, size).view(dtype).reshape(shape)

    def get(self, stream=None):
        log.synchronizations += 1
        with nullcontext() if self._host.flags.c_contiguous else _streams.current:  # As in CuPy.
            return self._host.copy()

    @property
    def data(self):
        assert self._host.flags.c_contiguous, "a kernel would misread this array"
        return SimpleNamespace(ptr=self._host.ctypes.data if self._host.size else 0)

    @property
    def __cuda_array_interface__(self):
        return self._host.__array_interface__

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a device array does not become a NumPy array implicitly; use .get()")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __array_function__(self, function, types, arguments, options):
        return _on_device(function)(*arguments, **options)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._host, name)
        return _on_device(value) if callable(value) else _wrapped(value)

    def __getitem__(self, index):
        return _wrapped(self._host[_unwrapped(index, host_allowed=True)])

    def __setitem__(self, index, value):
        self._host[_unwrapped(index, host_allowed=True)] = _unwrapped(value)

    def __dlpack__(self, **options):
        return self._host.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._host.__dlpack_device__()

    def __len__(self):
        return len(self._host)

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def __repr__(self):
        return repr(self._host)


def _wrapped(value):
    if isinstance(value, tuple):
        return tuple(map(_wrapped, value))
    if not isinstance(value, np.ndarray | np.generic):
        return value
    array = object.__new__(ndarray)
    array._host = np.asarray(value)
    return array


def _unwrapped(value, host_allowed=False):
    if isinstance(value, tuple | list):
        return type(value)(_unwrapped(item, host_allowed) for item in value)
    if isinstance(value, np.ndarray) and not host_allowed:
        raise TypeError("a NumPy array was given where a device array is needed")
    return value._host if isinstance(value, ndarray) else value


def _on_device(function):
    def call(*arguments, **options):
        options = {name: _unwrapped(value) for name, value in options.items()}
        return _wrapped(function(*_unwrapped(arguments), **options))

    return call


def _memory_at(address, size):
    memory = (ctypes.c_uint8 * size).from_address(address.ptr)
    memory.owner = address  # As in CuPy, every view keeps it alive.
    return np.frombuffer(memory, np.uint8)


def __getattr__(name):
    """The rest of CuPy's functions are NumPy's."""
    if name.startswith("_"):
        raise AttributeError(name)
    value = getattr(np, name)
    return _on_device(value) if callable(value) and not isinstance(value, type) else value


def empty(shape, dtype=float):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = _RUBBISH
    return _wrapped(array)


def asarray(source, dtype=None):
    if isinstance(source, ndarray):
        return _wrapped(np.asarray(source._host, dtype))
    if interface := getattr(source, "__cuda_array_interface__", None):
        return _wrapped(np.asarray(SimpleNamespace(__array_interface__=interface, owner=source)))
    return _wrapped(np.array(source, dtype))


def asnumpy(array):
    return array.get() if isinstance(array, ndarray) else np.asarray(array)


def from_dlpack(tensor):
    return _wrapped(np.from_dlpack(tensor))


class _Device(nullcontext):
    id = 0


class Stream:
    """As in CuPy, leaving `with` goes back to the enclosing `with`, whatever `use` has chosen."""

    _numbers = itertools.count()

    def __init__(self, *, non_blocking=False):
        self.ptr = next(self._numbers)

    @classmethod
    def from_external(cls, other):
        stream = cls()
        _, stream.ptr = other.__cuda_stream__()
        return stream

    def __enter__(self):
        _streams.entered.append(self)
        return self.use()

    def __exit__(self, *error):
        _streams.entered.pop()
        _streams.entered[-1].use()

    def use(self):
        _streams.current = self
        return self

    def record(self):
        return SimpleNamespace(stream=self.ptr)

    def wait_event(self, event):
        log.waits.append((self.ptr, event.stream))

    def synchronize(self):
        log.synchronizations += 1


class _Streams(threading.local):
    def __init__(self):
        self.current, self.entered = Stream.null, [Stream.null]


Stream.null = Stream()
_streams = _Streams()
cuda = SimpleNamespace(
    is_available=lambda: True,
    Device=_Device,
    Stream=Stream,
    get_current_stream=lambda: _streams.current,
    UnownedMemory=lambda ptr, size, owner: SimpleNamespace(ptr=ptr, owner=owner),
    MemoryPointer=lambda memory, offset: SimpleNamespace(ptr=memory.ptr + offset, mem=memory),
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
            numbers = (*grid, *block, next(_seeds), threads, struct.nbytes)
            fits = run(*map(ctypes.c_int64, numbers), ctypes.c_void_p(struct.ctypes.data))
            assert fits, f"{name} takes a struct of another size than {struct.nbytes}"

        return launch


@functools.cache
def _compiled(code, options):
    names = re.findall(r"^TOKENLOOM_KERNEL\((\w+),", code, re.MULTILINE)
    source = "\n".join([code, *(f"HOST_LAUNCHER({name})" for name in names)])
    flags = ["-O1", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *options]
    flags += ["-include", str(Path(__file__).with_name("host_cuda.h"))]
    flags += os.environ.get("TOKENLOOM_TEST_CXXFLAGS", "").split()
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernels.so"
        command = [os.environ.get("CXX", "c++"), *flags, "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=source.encode(), check=True)
        return ctypes.CDLL(library)
