"""Where the results live, and columns that are already on the GPU."""

import pickle
import sys
from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest
from support import HARD_TEXTS, corpus, cudf_series, data, host_cupy
from support.gpu_parity import device_column
from support.host_gpu import host_gpu

from tokenloom._runtime import cuda
from tokenloom.compat.cudf import SubwordTokenizer, load_vocabulary_file, subword_tokenize

on_a_gpu = pytest.mark.parametrize(
    "gpu", ["emulated", pytest.param("real", marks=pytest.mark.gpu)], indirect=True
)


class Series(cudf_series.Series):
    """With the two methods that cuDF documents for nulls."""

    def isna(self):
        return import_module("cupy").asarray(np.asarray(self._values.is_null()))

    def fillna(self, value):
        return Series(self._values.fill_null(value))

    def to_arrow(self):
        raise AssertionError("the column was copied to the host")


def lists(arrays):
    return [array.tolist() for array in arrays]


def on_the_cpu(path, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda, "is_available", lambda: False)
        return SubwordTokenizer(load_vocabulary_file(path), *arguments, **options)


def test_arrays_are_cupys_on_a_gpu_and_numpys_without(hash_file, gpu):
    tokenizer = SubwordTokenizer(hash_file)
    output = tokenizer(["a"], 4, 1, truncation=True, return_token_type_ids=True)
    arrays = [*output.values(), *tokenizer.encode(["a"]), *subword_tokenize([], hash_file)]
    assert {type(array) for array in arrays} == {import_module("cupy" if gpu else "numpy").ndarray}


@on_a_gpu
@pytest.mark.parametrize("kind", ["hash", "vocab"])
@pytest.mark.parametrize("do_truncate", [False, True])
def test_real_text_gives_the_cpus_rows(gpu, kind, do_truncate):
    path = data(f"cudf/clx/bert-base-uncased-{kind}.txt")
    sentences = data("cudf/cudf/test_sentences.txt").read_text(encoding="utf-8").splitlines()
    texts = [*sentences, None, *HARD_TEXTS, *corpus("en", 20)]
    expected = on_the_cpu(path, 32, 21, do_truncate=do_truncate).encode(texts)
    assert not gpu.launches
    found = SubwordTokenizer(path, 32, 21, do_truncate=do_truncate).encode(Series(texts))
    assert lists(found) == lists(expected)
    assert gpu.launches["write_cells"] == 1


@on_a_gpu
@pytest.mark.parametrize("items", [["best book", "a"], [None, "a", ""], ["", " "], [None], []])
def test_a_sliced_cudf_series_stays_on_the_gpu(hash_file, gpu, items):
    series = Series(pa.array(["cut off", *items])[1:])
    expected = on_the_cpu(hash_file).encode(items)
    assert lists(SubwordTokenizer(hash_file).encode(series)) == lists(expected)
    assert gpu.cpu_calls == 0


@on_a_gpu
def test_offsets_and_bytes(hash_file, gpu):
    tokens, _, _ = SubwordTokenizer(hash_file).encode(device_column(["best book", "a"]))
    assert tokens.tolist() == [[14, 15], [9, 0]]
    assert gpu.cpu_calls == 0


def test_a_series_of_an_older_cudf_goes_through_arrow(hash_file, gpu):
    members = {"__module__": "cudf.core.series", "to_arrow": lambda self: pa.array(["a", None])}
    assert SubwordTokenizer(hash_file).encode(type("Series", (), members)())[0].tolist() == [
        [9],
        [0],
    ]


def test_a_pickled_tokenizer_runs_on_the_machine_that_loads_it(hash_file):
    with host_gpu():
        tokenizer = pickle.loads(pickle.dumps(on_the_cpu(hash_file)))
        assert type(tokenizer.encode(["a"])[0]) is host_cupy.ndarray
        content = pickle.dumps(tokenizer)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", None)
        assert type(pickle.loads(content).encode(["a"])[0]) is np.ndarray


def test_each_gpu_gets_the_tables_once(hash_file, monkeypatch):
    with host_gpu() as gpu:
        tokenizer = SubwordTokenizer(load_vocabulary_file(hash_file))
        for number in (1, 0, 1):
            monkeypatch.setattr(host_cupy.cuda.Device, "id", number)
            tokenizer.encode(["a"])
        assert gpu.uploads == 2


@on_a_gpu
def test_torch_tensors_are_made_on_torchs_stream_and_in_its_memory(hash_file, gpu):
    torch = pytest.importorskip("torch")
    tokenizer, stream = SubwordTokenizer(load_vocabulary_file(hash_file)), torch.cuda.Stream()

    def encode(text):
        with torch.cuda.stream(stream):
            return tokenizer([text], 4, 1, truncation=True, return_tensors="pt")["input_ids"]

    ids = encode("a")
    with torch.cuda.stream(reader := torch.cuda.Stream()):
        reader.wait_stream(stream)
        ids.record_stream(reader)
        copy = ids.clone()
    del ids
    encode("book")
    reader.synchronize()
    assert copy.tolist() == [[2, 9, 3, 0]]
    assert gpu.streams == {stream.cuda_stream}
