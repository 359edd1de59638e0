"""Work on several streams, and memory that passes between them.

The emulation raises at any pair of uses that nothing orders. On a real GPU, `delay` holds one
stream back, so that a missing wait gives wrong ids.
"""

import gc
from importlib import import_module

import pytest
from support import host_streams
from support.gpu_parity import Twins, assert_same_batch, device_column
from support.host_gpu import TINY, host_gpu

import tokenloom
from tokenloom._runtime.cuda import columns

TEXTS, OTHERS = ["Hello wörld", "a"], ["x y z z y x", "b"]
SEVERAL_TILES = ["Words, wörds 中文. " * 100] * 10


@pytest.fixture
def cupy(machine):
    return import_module("cupy")


@pytest.fixture
def torch(machine):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs torch built for CUDA")
    return torch


def delay(torch):
    """Keeps torch's current stream busy for about a tenth of a second."""
    torch.cuda._sleep(200_000_000)


def ids_of(batch):
    return batch["input_ids"].tolist()


def test_work_runs_on_the_callers_stream_which_stays_current(bert, gpu, cupy):
    stream = cupy.cuda.Stream(non_blocking=True).use()
    try:
        batch = bert.gpu(device_column(TEXTS))
        assert cupy.cuda.get_current_stream() is stream
        stream.synchronize()
    finally:
        cupy.cuda.Stream.null.use()
    assert gpu.streams == {stream.ptr}
    assert_same_batch(batch, bert.cpu(TEXTS))


@pytest.mark.parametrize("path", ["kernels", "laid out by the CPU", "Pad alone"])
def test_prefetching_does_not_overwrite_a_batch_that_is_yet_to_be_read(bert, torch, path):
    def encode(texts):
        if path == "Pad alone":
            return tokenloom.Pad(return_tensors="pt")(bert.gpu.tokenize(texts))
        return bert.gpu(texts if path == "kernels" else [[*texts, "c"]], return_tensors="pt")

    expected, copies = [ids_of(encode(texts)) for texts in (TEXTS, OTHERS)], []
    loading, training = torch.cuda.Stream(), torch.cuda.Stream()
    for texts in [TEXTS, OTHERS] * 2:
        with torch.cuda.stream(loading):
            ids = encode(texts)["input_ids"]
        with torch.cuda.stream(training):
            training.wait_stream(loading)
            ids.record_stream(training)
            delay(torch)
            copies.append(ids.clone())
        del ids
    training.synchronize()
    assert [copy.tolist() for copy in copies] == expected * 2


def test_a_call_for_torch_takes_nothing_from_cupys_pool(bert, gpu, torch, cupy):
    bert.gpu.decode_text(bert.gpu(TEXTS))  # Uploads the tables for decoding.
    gc.collect()
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    texts = [*SEVERAL_TILES * 8, "a\U0001d16d\U0001d165"]
    batch = bert.gpu(texts, align=True, return_tensors="pt")
    assert bert.gpu.decode_text(batch) == bert.cpu.decode_text(bert.cpu(texts))
    assert (pool.total_bytes(), gpu.hard_rows) == (before, 1)


def test_cupys_unfinished_column_for_a_side_stream_of_torch(bert, gpu, torch):
    expected, stream = ids_of(bert.gpu(OTHERS, return_tensors="pt")), torch.cuda.Stream()
    (offsets, text), blank = device_column(OTHERS), device_column([" " * 12])[1]
    gpu.streams.clear()
    delay(torch)
    blank[:] = text
    with torch.cuda.stream(stream):
        assert ids_of(bert.gpu((offsets, blank), return_tensors="pt")) == expected
    assert gpu.streams == {stream.cuda_stream}


@pytest.mark.parametrize("kind", ["cp", "pt"])
def test_torchs_unfinished_column_and_ids(bert, torch, kind):
    expected = bert.cpu(TEXTS)
    with torch.cuda.stream(torch.cuda.Stream()):
        column = [torch.from_dlpack(array) for array in device_column(TEXTS)]
        delay(torch)
        batch = bert.gpu(tuple(each.clone() for each in column), return_tensors=kind)
        assert ids_of(batch) == ids_of(expected)
        delay(torch)
        ids = torch.from_dlpack(batch["input_ids"]).clone()
        assert bert.gpu.decode_text(ids) == bert.cpu.decode_text(expected["input_ids"])


def test_the_input_may_change_and_the_encoder_go_once_a_call_returns(bert, cupy):
    enc, (offsets, text) = Twins(bert.cpu).gpu, device_column(SEVERAL_TILES, "int64")
    enc(TEXTS)
    cupy.cuda.Stream.null.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        batch = enc((offsets, text), align=True)
    del enc
    gc.collect()
    offsets[:], text[:] = 0, 0
    cupy.zeros(1 << 20, "uint8")
    stream.synchronize()
    assert_same_batch(batch, bert.cpu(SEVERAL_TILES, align=True), align=True)


def test_attributes_are_read_after_the_stream_that_writes_them(bert, cupy):
    with cupy.cuda.Stream(non_blocking=True):
        batch = bert.gpu(TEXTS, align=True)
    assert batch.offsets.tolist() == bert.cpu(TEXTS, align=True).offsets.tolist()


def test_host_tiles_wait_for_earlier_users_of_their_memory(bert, torch):
    first = bert.gpu(SEVERAL_TILES, return_tensors="pt")["input_ids"]
    delay(torch)
    copy = first.clone()
    del first
    second = bert.gpu(SEVERAL_TILES, return_tensors="pt")
    assert copy.tolist() == ids_of(second) == ids_of(bert.cpu(SEVERAL_TILES))


# The rest look into the emulation's record. benchmarks/gpu.py measures the same on a GPU.


@pytest.fixture
def enc(vocab_txt):
    with host_gpu(TINY):
        yield tokenloom.load(vocab_txt, lowercase=True, device="cuda")


def work_of(call):
    host_streams.log.work.clear()
    call()
    return list(host_streams.log.work)


def follows(later, earlier):
    return later.clock.get(earlier.on, 0) >= earlier.clock[earlier.on]


def test_the_next_tile_is_copied_while_the_kernels_run(enc):
    work = work_of(lambda: enc.tokenize(SEVERAL_TILES))
    matches = [i for i, each in enumerate(work) if each.name == "match_word_piece"]
    assert len(matches) > 3
    for at in matches[:-1]:
        copy = next(each for each in work[at:] if each.name.startswith("copy to"))
        assert copy.name == "copy to the GPU" and not follows(copy, work[at])


def test_text_from_the_host_goes_only_through_pinned_memory(enc):
    host_streams.log.pageable_bytes = 0
    assert len(enc.tokenize(SEVERAL_TILES)) == len(SEVERAL_TILES)
    assert host_streams.log.pageable_bytes == 0


def test_a_side_stream_runs_ahead_of_the_default_one(enc):
    torch = pytest.importorskip("torch")
    [training] = work_of(lambda: delay(torch))
    with torch.cuda.stream(torch.cuda.Stream()):
        work = work_of(lambda: enc(TEXTS, return_tensors="pt"))
    assert work and not any(follows(each, training) for each in work)


def test_an_interrupted_call_leaves_no_copy_under_way(enc, monkeypatch):
    prefetch = columns._HostColumn.prefetch

    def interrupted(column, tile):
        prefetch(column, tile)
        if tile == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(columns._HostColumn, "prefetch", interrupted)
        enc(SEVERAL_TILES)
    gc.collect()
    assert len(enc(SEVERAL_TILES)["input_ids"]) == len(SEVERAL_TILES)
