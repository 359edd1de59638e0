"""Loading, streams, kinds of tensor, and how much a call asks of the GPU."""

import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from support import host_cupy, tokenizer_json
from support.gpu_parity import assert_same_batch, device_column
from support.host_gpu import FULL_SIZE, host_gpu

import tokenloom
from tokenloom._runtime import cuda

TEXTS = ["Hello wörld", "a"]


@pytest.mark.parametrize(("model", "name"), [("gpt2", "BPE"), ("t5", "Unigram")])
def test_other_models_are_refused_even_without_a_gpu(model, name):
    with pytest.raises(tokenloom.UnsupportedError, match=f"this one is {name}; use device='cpu'"):
        tokenloom.load(tokenizer_json(model), device="cuda")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normalizer": {"type": "Prepend", "prepend": "x"}}, "this Prepend normalizer"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "this UnicodeScripts pre-tokenizer"),
        ({"pre_tokenizer": None}, "splits at white space"),
    ],
)
def test_other_steps_are_refused_by_name(vocab_txt, tmp_path, change, message):
    path = tmp_path / "tokenizer.json"
    tokenloom.load(vocab_txt, lowercase=True).save(path)
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | change))
    with pytest.raises(tokenloom.UnsupportedError, match=message):
        tokenloom.load(path, device="cuda")


def test_without_cupy(vocab_txt, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert not cuda.is_available()
    with pytest.raises(ImportError, match=r"tokenloom\[cuda\]"):
        tokenloom.load(vocab_txt, lowercase=False, device="cuda")


def test_without_a_gpu(vocab_txt, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", host_cupy)
    monkeypatch.setattr(host_cupy.cuda, "is_available", lambda: False)
    assert not cuda.is_available()
    with pytest.raises(RuntimeError, match="CuPy finds none"):
        tokenloom.load(vocab_txt, lowercase=False, device="cuda")


def test_an_unknown_device(vocab_txt):
    with pytest.raises(ValueError, match="'cpu' or 'cuda', not 'gpu'"):
        tokenloom.load(vocab_txt, lowercase=False, device="gpu")


def test_a_call_takes_nine_launches_and_waits_three_times(vocab_txt):
    with host_gpu(FULL_SIZE) as gpu:
        enc = tokenloom.load(vocab_txt, lowercase=False, device="cuda")
        column = device_column(TEXTS * 1000)
        enc(column)
        gpu.launches.clear()
        host_cupy.log.synchronizations = 0
        enc(column, max_length=8, overlap=2)
    assert (gpu.uploads, gpu.launches.total(), host_cupy.log.synchronizations) == (1, 9, 3)


def test_a_column_on_another_gpu(vocab_txt):
    with host_gpu():
        enc = tokenloom.load(vocab_txt, lowercase=False, device="cuda")
        offsets, data = device_column(TEXTS)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(host_cupy.ndarray, "device", SimpleNamespace(id=1))
            with pytest.raises(ValueError, match="on GPU 1, but the encoder is on GPU 0"):
                enc((offsets, data))


def test_torchs_stream_waits_for_cupys(vocab_txt):
    torch = pytest.importorskip("torch")
    stream = SimpleNamespace(__cuda_stream__=lambda: (0, 77))
    with host_gpu() as gpu, pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "current_stream", lambda device: stream)
        tokenloom.load(vocab_txt, lowercase=False, device="cuda")(TEXTS, return_tensors="pt")
    assert gpu.streams == {77}
    assert host_cupy.log.waits[-1] == (77, 0)


@pytest.mark.gpu
@pytest.mark.parametrize("machine", ["real-full"], indirect=True)
def test_torch_in_and_out_on_its_own_stream(vocab_txt, gpu):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs torch built for CUDA")
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        enc = tokenloom.load(vocab_txt, lowercase=True, device="cuda")
        column = tuple(torch.from_dlpack(array).clone() for array in device_column(TEXTS))
        batch = enc(column, return_tensors="pt")
        assert gpu.streams == {stream.cuda_stream}
        assert batch["input_ids"].is_cuda
        cpu = tokenloom.load(vocab_txt, lowercase=True)
        assert batch["input_ids"].tolist() == cpu(TEXTS)["input_ids"].tolist()
        assert enc.decode_text(batch) == cpu.decode_text(cpu(TEXTS))


def test_work_runs_on_the_callers_stream_which_stays_current(bert, gpu):
    streams = import_module("cupy").cuda
    stream = streams.Stream(non_blocking=True).use()
    try:
        batch = bert.gpu(device_column(TEXTS))
        assert streams.get_current_stream() is stream
        stream.synchronize()
    finally:
        streams.Stream.null.use()
    assert gpu.streams == {stream.ptr}
    assert_same_batch(batch, bert.cpu(TEXTS))


def test_kinds_of_tensor(bert):
    torch = pytest.importorskip("torch")
    kinds = {None: import_module("cupy").ndarray, "np": np.ndarray, "pt": torch.Tensor}
    for texts in (TEXTS, [["a", "b", "c"]]):  # The second is laid out by the CPU.
        for kind, array_type in kinds.items():
            ids = bert.gpu(texts, return_tensors=kind)["input_ids"]
            assert isinstance(ids, array_type)
            assert ids.tolist() == bert.cpu(texts)["input_ids"].tolist()


def test_a_compiled_file_and_a_pickle(bert, tmp_path):
    bert.gpu.save(tmp_path / "bert.loom")
    loaded = tokenloom.load(tmp_path / "bert.loom", device="cuda")
    for enc in (loaded, pickle.loads(pickle.dumps(bert.gpu))):
        assert_same_batch(enc(TEXTS), bert.cpu(TEXTS))


def test_a_pickled_batch_keeps_its_attributes(bert):
    batch = pickle.loads(pickle.dumps(bert.gpu(TEXTS, align=True, return_tensors="np")))
    assert batch.offsets.tolist() == bert.cpu(TEXTS, align=True).offsets.tolist()


def test_threads_share_an_encoder(bert):
    batches = [[f"a {'b ' * i}"] * (i + 1) for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for texts, batch in zip(batches, pool.map(bert.gpu, batches), strict=True):
            assert_same_batch(batch, bert.cpu(texts))
