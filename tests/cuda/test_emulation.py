"""The emulation refuses what CUDA does not promise, and allows what it does."""

import numpy as np
import pytest
from support import host_cupy as cupy
from support.host_gpu import host_gpu
from support.host_streams import RaceError

Stream = cupy.cuda.Stream


@pytest.fixture(autouse=True)
def emulation():
    with host_gpu():
        yield


@pytest.mark.parametrize("wait", ["event", "host", "a blocking stream"])
def test_a_read_must_follow_the_write(wait):
    array = cupy.zeros(4)
    with Stream(non_blocking=True), pytest.raises(RaceError, match="may yet be written"):
        array.get()
    with Stream(non_blocking=wait != "a blocking stream") as stream:
        if wait == "event":
            stream.wait_event(Stream.null.record())
        elif wait == "host":
            Stream.null.synchronize()
        assert array.tolist() == [0] * 4


def test_an_event_covers_only_the_work_before_it():
    event, array = Stream.null.record(), cupy.zeros(4)
    with Stream(non_blocking=True) as stream, pytest.raises(RaceError):
        stream.wait_event(event)
        array.copy()


def test_freed_memory_is_reused_at_once():
    array = cupy.zeros(4)
    with Stream(non_blocking=True) as stream:
        stream.wait_event(Stream.null.record())
        array.copy()
    del array
    with pytest.raises(RaceError):
        cupy.zeros(4)


@pytest.mark.parametrize("fault", ["changed", "freed"])
def test_pinned_memory_must_last_until_its_copy_is_waited_for(fault):
    pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(8), np.uint8)
    pinned[:] = 1
    cupy.empty(8, np.uint8).set(pinned)
    if fault == "changed":
        pinned[3] = 2
    else:
        del pinned
    with pytest.raises(RaceError, match="pinned memory was reused"):
        Stream.null.synchronize()


def test_record_stream_guards_only_torchs_own_memory():
    torch = pytest.importorskip("torch")

    def read_elsewhere_and_drop(make):
        tensor, reader = make(), torch.cuda.Stream()
        reader.wait_stream(torch.cuda.current_stream())
        tensor.record_stream(reader)
        with torch.cuda.stream(reader):
            tensor.clone()

    read_elsewhere_and_drop(lambda: torch.empty(4, device="cuda"))
    torch.empty(4, device="cuda").clone()
    read_elsewhere_and_drop(lambda: torch.from_dlpack(cupy.zeros(4)))
    with pytest.raises(RaceError):
        cupy.zeros(4)
