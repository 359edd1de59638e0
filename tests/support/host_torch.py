"""Gives a torch without CUDA the streams, allocator and tensors of the emulated GPU.

Shapes, types and views are torch's own. Only what torch 2.4 has is added: a stream has no
`__cuda_stream__`. As in torch, `record_stream` does nothing for memory that came through DLPack.
"""

import math
import threading
from contextlib import contextmanager

import torch

from support import host_streams
from support.host_cupy import DLPACK_CUDA
from support.host_streams import block_at

_pool = host_streams.Pool()
_torch_empty, _torch_from_dlpack = torch.empty, torch.from_dlpack
_as_plain_tensors = torch._C.DisableTorchFunctionSubclass


class Stream:
    def __init__(self, queue=None):
        self.queue = queue or host_streams.Queue(blocking=False)
        self.cuda_stream = self.queue.address

    def wait_stream(self, other):
        self.queue.wait(other.queue.record())

    def synchronize(self):
        self.queue.synchronize()


class _Local(threading.local):
    stream = Stream(host_streams.DEFAULT)


_local = _Local()


@contextmanager
def _on_stream(stream):
    previous, _local.stream = _local.stream, stream
    try:
        yield
    finally:
        _local.stream = previous


class Tensor(torch.Tensor):
    """Work that makes a new tensor is queued on the current stream. Writing in place is not."""

    is_cuda = True
    device = torch.device("cuda", 0)

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        with _as_plain_tensors():
            result = func(*args, **kwargs or {})
            if not isinstance(result, torch.Tensor):
                return result
            if result.numel() == 0 or _block(result):
                return result.as_subclass(cls)
            copy = _empty(result.shape, dtype=result.dtype, device="cuda").copy_(result)
            reads = [_block(each) for each in args if isinstance(each, cls)]
            _local.stream.queue.add(func.__name__, reads, [_block(copy)])
            return copy

    def cpu(self):
        _local.stream.queue.add("copy to the host", reads=[_block(self)])
        _local.stream.synchronize()
        with _as_plain_tensors():
            return self.clone()

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def record_stream(self, stream):
        block = _block(self)
        if block and getattr(block, "storage", None) == self.untyped_storage()._cdata:
            block.recorded.add(stream.cuda_stream)

    def __dlpack__(self, stream=None):
        host_streams.queue_at(stream).wait(_local.stream.queue.record())
        with _as_plain_tensors():
            return torch.Tensor.numpy(self)

    def __dlpack_device__(self):
        return DLPACK_CUDA, 0


def _block(tensor):
    return block_at(tensor.data_ptr()) if tensor.numel() else None


def _empty(*shape, device=None, **options):
    if device is None or torch.device(device).type != "cuda":
        return _torch_empty(*shape, device=device, **options)
    model = _torch_empty(*shape, device="meta", **options)
    size = math.prod(model.shape) * model.element_size()
    if size == 0:
        return _torch_empty(*shape, **options).as_subclass(Tensor)
    memory = _pool.allocate(size, _local.stream.cuda_stream)
    tensor = torch.from_numpy(memory.view()).view(model.dtype).view(model.shape)
    block_at(memory.ptr).storage = tensor.untyped_storage()._cdata
    return tensor.as_subclass(Tensor)


def _from_dlpack(array):
    if array.__dlpack_device__()[0] != DLPACK_CUDA:
        return _torch_from_dlpack(array)
    view = array.__dlpack__(stream=_local.stream.cuda_stream or 1)
    return torch.from_numpy(view).as_subclass(Tensor)


def install(patch):
    """`patch` is a pytest.MonkeyPatch."""
    patch.setattr(torch, "empty", _empty)
    patch.setattr(torch, "from_dlpack", _from_dlpack)
    patch.setattr(torch.cuda, "is_available", lambda: True)
    patch.setattr(torch.cuda, "current_stream", lambda device=None: _local.stream)
    patch.setattr(torch.cuda, "Stream", Stream)
    patch.setattr(torch.cuda, "stream", _on_stream)
    patch.setattr(torch.cuda, "_sleep", lambda cycles: _local.stream.queue.add("sleep"))
