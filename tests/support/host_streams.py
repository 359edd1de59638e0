"""CUDA's streams and memory, for the stand-ins of CuPy and torch.

Work is done at once, but its order is judged by what CUDA promises. Each stream has a vector
clock: the latest work of every stream that it is known to follow. Two uses of one allocation, of
which one writes, raise RaceError unless the second follows the first through a stream, an event or
a wait of the host. So a missing wait fails every time, and not only when the timing is unlucky.
"""

import bisect
import itertools
import os
import threading
import weakref
from collections import deque
from types import SimpleNamespace

import numpy as np

_RUBBISH = 0xA5

_lock = threading.RLock()
_ticks = itertools.count(1)
_addresses = itertools.count(0, 16)
_queues = weakref.WeakValueDictionary()  # By address.
_blocking = []  # The blocking streams other than the default one.
_process = None  # The first to use the device.
_finished = {}  # The host's clock: the work that it has waited for.
_copies = []  # Out of pinned memory, and not yet waited for: (stream, tick, source, its content).

# How often the host has waited; the bytes uploaded from memory that is not pinned; the latest work.
log = SimpleNamespace(waits=0, pageable_bytes=0, work=deque(maxlen=200))


class RaceError(AssertionError):
    pass


class CUDARuntimeError(RuntimeError):
    def __init__(self, status, name):
        super().__init__(name)
        self.status = status


def initialize():
    global _process
    _process = _process or os.getpid()
    if _process != os.getpid():
        raise CUDARuntimeError(3, "cudaErrorInitializationError")


def _merge(clock, other):
    for stream, tick in other.items():
        if tick > max(clock.get(stream, 0), _finished.get(stream, 0)):
            clock[stream] = tick


class Queue:
    """A stream. The default stream and the blocking ones wait for each other unasked."""

    def __init__(self, *, blocking):
        self.address, self.blocking, self.clock = next(_addresses), blocking, {}
        _queues[self.address] = self
        if blocking and self.address != 0:
            _blocking.append(self)

    def add(self, name, reads=(), writes=()):
        """Queue work that uses these allocations, and return its tick."""
        with _lock:
            initialize()
            if self.blocking:
                for other in _blocking if self is DEFAULT else [DEFAULT]:
                    _merge(self.clock, other.clock)
            tick = self.clock[self.address] = next(_ticks)
            log.work.append(SimpleNamespace(name=name, on=self.address, clock=dict(self.clock)))
            for block in filter(None, reads):
                self._check_follows(block.writes, f"{name} reads memory that may yet be written")
                block.reads[self.address] = tick
            for block in filter(None, writes):
                self._check_follows(block.writes, f"{name} writes memory that may yet be written")
                self._check_follows(block.reads, f"{name} writes memory that may yet be read")
                block.reads, block.writes = {}, {self.address: tick}
            return tick

    def _check_follows(self, uses, fault):
        for stream, tick in uses.items():
            if tick > max(self.clock.get(stream, 0), _finished.get(stream, 0)):
                raise RaceError(f"on stream {self.address}, {fault} on stream {stream}")

    def copy_from_host(self, source, target):
        """The GPU reads pinned memory when the copy's turn comes. Other memory is read at once."""
        with _lock:
            tick, block = self.add("copy to the GPU", writes=[target]), block_of(source)
            if block is None:
                log.pageable_bytes += source.nbytes
                return
            start = address_of(source) - block.address
            pinned = block.content[start : start + source.nbytes]
            _copies.append((self.address, tick, pinned, pinned.copy()))

    def record(self):
        with _lock:
            self.add("event")
            return dict(self.clock)

    def wait(self, event):
        with _lock:
            _merge(self.clock, event)

    def synchronize(self):
        with _lock:
            known = self.record()
            self.clock = {}  # The host's clock covers it from here on.
            _wait_for(known)


DEFAULT = Queue(blocking=True)


def queue_at(address):
    return DEFAULT if address == 1 else _queues[address]  # DLPack's name for it is 1.


def synchronize():
    """Wait for all work, also that of streams which have been dropped."""
    with _lock:
        now = next(_ticks)
        _wait_for(dict.fromkeys(range(0, next(_addresses), 16), now))


def _wait_for(clock):
    with _lock:
        log.waits += 1
        _free_dropped()
        _merge(_finished, clock)
        copies, _copies[:] = _copies[:], []
        for copy in copies:
            stream, tick, source, content = copy
            if tick > _finished.get(stream, 0):
                _copies.append(copy)
            elif not np.array_equal(source, content):
                raise RaceError(f"pinned memory was reused while stream {stream} might copy it")


class Block:
    """One allocation, with the last tick at which each stream has read and written it."""

    def __init__(self, size, pool, stream):
        self.content = np.full(size, _RUBBISH, np.uint8)
        self.address, self.pool, self.stream = address_of(self.content), pool, stream
        self.reads, self.writes = {}, {}
        self.recorded = set()  # The streams for which torch's `record_stream` delays its reuse.


_blocks, _starts, _dropped = {}, [], deque()


def address_of(array):
    return array.ctypes.data


def block_of(array):
    return block_at(address_of(array)) if array.size else None


def block_at(address):
    """The live allocation that holds or ends at this address, or None."""
    with _lock:
        _free_dropped()
        before = bisect.bisect_right(_starts, address)
        block = _blocks[_starts[before - 1]] if before else None
        return block if block and address <= block.address + block.content.size else None


def _free_dropped():
    while _dropped:
        block = _dropped.popleft()
        del _blocks[block.address], _starts[bisect.bisect_left(_starts, block.address)]
        block.pool.take_back(block)


class Memory:
    """A range of addresses that NumPy can view. Every view keeps it, and so its owner, alive."""

    def __init__(self, ptr, size, owner):
        self.ptr, self.size, self._owner = ptr, size, owner

    def view(self):
        if self.size == 0:
            return np.empty(0, np.uint8)
        layout = {"shape": (self.size,), "typestr": "|u1", "data": (self.ptr, False), "version": 3}
        return np.asarray(SimpleNamespace(__array_interface__=layout, memory=self))


class Pool:
    """Like CuPy's and torch's, it gives freed memory to the next allocation on the same stream.

    It assumes the worst: a new allocation is all the memory ever freed there, with all its uses.
    """

    def __init__(self):
        self._freed = {}  # By stream.
        self._used = self._most_used = 0

    def allocate(self, size, stream=None):
        if size == 0:
            return Memory(0, 0, None)
        with _lock:
            initialize()
            _free_dropped()
            block = Block(size, self, stream)
            _merge(block.writes, self._freed.get(stream, {}))
            _blocks[block.address] = block
            bisect.insort(_starts, block.address)
            self._used += size
            self._most_used = max(self._most_used, self._used)
        memory = Memory(block.address, size, block)
        weakref.finalize(memory, _dropped.append, block).atexit = False
        return memory

    def take_back(self, block):
        self._used -= block.content.size
        if self is PINNED:
            block.content.fill(_RUBBISH)
        for uses in (block.reads, block.writes):
            unguarded = {
                stream: tick for stream, tick in uses.items() if stream not in block.recorded
            }
            _merge(self._freed.setdefault(block.stream, {}), unguarded)

    def total_bytes(self):
        return self._most_used

    def free_all_blocks(self):
        with _lock:
            _free_dropped()
            self._most_used = self._used


PINNED = Pool()
