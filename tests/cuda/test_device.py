"""Loading, streams, kinds of tensor, and how much a call asks of the GPU."""

import json
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from support import host_cupy, host_streams, tokenizer_json
from support.gpu_parity import assert_same_batch, device_column
from support.host_gpu import FULL_SIZE, host_gpu

import tokenloom
from tokenloom._runtime import cuda
from tokenloom._runtime.cuda import libraries
from tokenloom.training import MaskedLM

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


def test_without_a_gpu(vocab_txt):
    def count_devices():
        raise host_streams.CUDARuntimeError(35, "cudaErrorInsufficientDriver")

    with host_gpu(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(host_cupy.cuda.runtime, "getDeviceCount", count_devices)
        assert not cuda.is_available()
        with pytest.raises(RuntimeError, match=r"CuPy finds none \(cudaErrorInsufficientDriver\)"):
            tokenloom.load(vocab_txt, lowercase=False, device="cuda")


def test_an_old_cupy_is_refused(vocab_txt):
    with host_gpu(cupy_version="12.3.0"):
        assert not cuda.is_available()
        with pytest.raises(ImportError, match=r"needs cupy 13\.0 or later, not 12\.3\.0"):
            tokenloom.load(vocab_txt, lowercase=False, device="cuda")


def test_torch_must_be_recent_and_see_the_gpu(vocab_txt):
    torch = pytest.importorskip("torch")
    with host_gpu(), pytest.MonkeyPatch.context() as patch:
        enc = tokenloom.load(vocab_txt, lowercase=False, device="cuda")
        patch.setattr(torch, "__version__", "2.3.1+cu121")
        with pytest.raises(ImportError, match=r"needs torch 2\.4 or later, not 2\.3\.1"):
            enc(TEXTS, return_tensors="pt")
        patch.setattr(torch, "__version__", "2.4.0a0+git")
        patch.setattr(torch.cuda, "is_available", lambda: False)
        with pytest.raises(RuntimeError, match="install a build for CUDA"):
            enc(TEXTS, return_tensors="pt")
        patch.setattr(torch.cuda, "is_available", lambda: True)
        assert enc(TEXTS, return_tensors="pt")["input_ids"].is_cuda


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_is_told_what_to_do(bert):
    torch = pytest.importorskip("torch")

    def first_batch(enc):
        collate = MaskedLM(enc, seed=0, return_tensors="np")
        options = {"num_workers": 1, "multiprocessing_context": "fork"}
        return next(iter(torch.utils.data.DataLoader(TEXTS, 2, collate_fn=collate, **options)))

    with pytest.raises(RuntimeError, match=r"forked after CUDA .* device='cpu', or .*'spawn'"):
        first_batch(bert.gpu)
    assert len(first_batch(bert.cpu)["input_ids"]) == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_loading_after_a_fork_when_another_library_used_cuda(bert, vocab_txt, monkeypatch):
    monkeypatch.setattr(libraries, "_cuda_process", None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        loading = pool.apply_async(
            tokenloom.load, [vocab_txt], {"lowercase": True, "device": "cuda"}
        )
        with pytest.raises(RuntimeError, match="forked after CUDA had been used"):
            loading.get(timeout=120)


def test_an_unknown_device(vocab_txt):
    with pytest.raises(ValueError, match="'cpu' or 'cuda', not 'gpu'"):
        tokenloom.load(vocab_txt, lowercase=False, device="gpu")


def test_a_call_takes_nine_launches_and_waits_three_times(vocab_txt):
    with host_gpu(FULL_SIZE) as gpu:
        enc = tokenloom.load(vocab_txt, lowercase=False, device="cuda")
        column = device_column(TEXTS * 1000)
        enc(column)
        gpu.launches.clear()
        host_streams.log.waits = 0
        enc(column, max_length=8, overlap=2)
        assert (gpu.uploads, gpu.launches.total(), host_streams.log.waits) == (1, 9, 3)


def test_a_column_on_another_gpu(vocab_txt):
    with host_gpu():
        enc = tokenloom.load(vocab_txt, lowercase=False, device="cuda")
        offsets, data = device_column(TEXTS)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(host_cupy.ndarray, "device", SimpleNamespace(id=1))
            with pytest.raises(ValueError, match="on GPU 1, but the encoder is on GPU 0"):
                enc((offsets, data))


def test_kinds_of_tensor(bert):
    torch = pytest.importorskip("torch")
    kinds = {None: import_module("cupy").ndarray, "np": np.ndarray, "pt": torch.Tensor}
    for texts in (TEXTS, [["a", "b", "c"]]):  # The second is laid out by the CPU.
        for kind, array_type in kinds.items():
            ids = bert.gpu(texts, return_tensors=kind)["input_ids"]
            assert isinstance(ids, array_type)
            assert ids.tolist() == bert.cpu(texts)["input_ids"].tolist()
    for texts, shape in (([], (0, 0)), ([""], (1, 0))):
        ids = bert.gpu(texts, add_special_tokens=False, return_tensors="pt")["input_ids"]
        assert (ids.shape, ids.dtype, ids.is_cuda) == (shape, torch.int64, True)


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
