"""Lets CuPy work on torch's current stream, in memory that torch owns.

A tensor over CuPy's memory, as DLPack would give, is not safe. Torch ignores `record_stream` on
it, and CuPy reuses the memory the moment the tensor is dropped, so the next batch could overwrite
one that another stream has yet to read. CuPy's pool would also keep the working memory from torch.
"""

from types import SimpleNamespace
from typing import Any
from weakref import WeakValueDictionary

from tokenloom._runtime.cuda.libraries import import_torch


class TorchBridge:
    def __init__(self, cupy: Any, number: int) -> None:
        self._cupy, self._number = cupy, number
        self._torch = import_torch()
        self._device = self._torch.device("cuda", number)
        self._blocks: WeakValueDictionary[int, Any] = WeakValueDictionary()  # By address.

    def stream(self) -> Any:
        """Torch's current stream, as one of CuPy's."""
        cuda, address = self._cupy.cuda, self._torch.cuda.current_stream(self._number).cuda_stream
        if not hasattr(cuda.Stream, "from_external"):  # CuPy 14 added it, and deprecated this.
            return cuda.ExternalStream(address, self._number)
        # Torch's own streams have this method only from 2.10.
        return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, address)))

    def allocate(self, size: int) -> Any:
        """An allocator for CuPy. The memory goes back to torch when its last view is dropped."""
        cuda = self._cupy.cuda
        block = self._torch.empty(size, dtype=self._torch.uint8, device=self._device)
        address = block.data_ptr()
        self._blocks[address] = block
        return cuda.MemoryPointer(cuda.UnownedMemory(address, size, block, self._number), 0)

    def tensor(self, array: Any) -> Any:
        """Call it with torch's stream and `allocate` current."""
        dtype = getattr(self._torch, array.dtype.name)
        if array.size == 0:
            return self._torch.empty(array.shape, dtype=dtype, device=self._device)
        if array.data.ptr not in self._blocks or not array.flags.c_contiguous:
            array = array.copy()
        return self._blocks[array.data.ptr][: array.nbytes].view(dtype).view(array.shape)
