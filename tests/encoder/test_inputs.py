"""Whatever holds the text, the batch is the same; a bad row is named."""

import tracemalloc
from collections import deque

import numpy as np
import pyarrow as pa
import pytest
from support.compare import as_lists

import tokenloom

TEXTS = ["red", "fox", "", "Zürich is longer than a view's twelve bytes", "图书馆 😀"]
ARROW_TYPES = [pa.string(), pa.large_string(), pa.string_view()]


def _pandas(texts, dtype):
    return pytest.importorskip("pandas").Series(texts, range(len(texts), 0, -1), dtype)


def _polars(texts, dtype):
    polars = pytest.importorskip("polars")
    return polars.Series(texts, dtype=getattr(polars, dtype))


def _dataset(texts):
    return pytest.importorskip("datasets").Dataset.from_dict({"text": texts})


def _arrow_slice(texts, kind):
    return pa.array([None, "x", *texts, None], kind)[2:-1]


def _arrow_chunks(texts, kind):
    return pa.chunked_array([_arrow_slice(texts[:1], kind), [], pa.array(texts[1:], kind)], kind)


CONTAINERS = {
    "tuple": tuple,
    "deque": deque,
    "generator": lambda texts: (text for text in texts),
    "numpy objects": lambda texts: np.array(texts, object),
    "pandas objects": lambda texts: _pandas(texts, object),
    "pandas": lambda texts: _pandas(texts, "string"),
    "pandas python": lambda texts: _pandas(texts, "string[python]"),
    "pandas category": lambda texts: _pandas(texts, "category"),
    "pandas array": lambda texts: _pandas(texts, "string").array,
    "polars": lambda texts: _polars(texts, "String"),
    "polars category": lambda texts: _polars(texts, "Categorical"),
    "datasets": lambda texts: _dataset(texts)["text"],
    "datasets reordered": lambda texts: _dataset(texts[::-1]).select(range(len(texts))[::-1])[
        "text"
    ],
    "arrow dictionary": lambda texts: pa.array(texts, pa.string()).dictionary_encode(),
    **{f"arrow {k}": lambda texts, k=k: pa.array(texts, k) for k in ARROW_TYPES},
    **{f"arrow {k} slice": lambda texts, k=k: _arrow_slice(texts, k) for k in ARROW_TYPES},
    **{f"arrow {k} chunks": lambda texts, k=k: _arrow_chunks(texts, k) for k in ARROW_TYPES},
}
each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)


@each_container
def test_a_container_gives_the_batch_of_a_list(bert, make):
    assert bert(make(TEXTS[:2]))["input_ids"].tolist() == [[101, 2417, 102], [101, 4419, 102]]
    assert as_lists(bert(make(TEXTS), align=True)) == as_lists(bert(TEXTS, align=True))
    assert as_lists(bert(make(TEXTS), make(TEXTS[::-1]))) == as_lists(bert(TEXTS, TEXTS[::-1]))
    assert bert(make([]))["input_ids"].shape == (0, 0)


@each_container
def test_a_missing_value_is_named(bert, make):
    with pytest.raises(TypeError, match=r"row 1: .*(None|NA|nan)"):
        bert(make(["fine", None, "also fine"]))


@pytest.mark.parametrize("dtype", ["U", "T"])
def test_numpy_strings(bert, dtype):
    if dtype == "T":
        pytest.importorskip("numpy", minversion="2")
    array = np.array(TEXTS, dtype)
    assert as_lists(bert(array)) == as_lists(bert(list(array))) == as_lists(bert(TEXTS))
    assert as_lists(bert(array[:4].reshape(2, 2))) == as_lists(bert(TEXTS[0:4:2], TEXTS[1:4:2]))


def test_a_datasets_transform_is_applied(bert):
    dataset = _dataset(["red"]).with_transform(lambda rows: {"text": ["fox"] * len(rows["text"])})
    assert bert.tokenize(dataset["text"]).to_list() == [[4419]]


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
def test_arrow_buffers_are_not_copied(bert, kind):
    if not hasattr(pa.MemoryPool, "total_bytes_allocated"):
        pytest.skip("needs a pyarrow that counts its allocations")
    column = pa.array([" " * 1000] * 4000, kind)
    bert.tokenize(column[:1])
    allocated = pa.default_memory_pool().total_bytes_allocated()
    tracemalloc.start()
    try:
        assert len(bert.tokenize(column)) == 4000
        python_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert python_peak + pa.default_memory_pool().total_bytes_allocated() - allocated < 400_000


def test_an_empty_batch_has_no_rows(bert):
    batch = bert([], align=True)
    assert [array.shape for array in batch.values()] == [(0, 0)] * 3
    assert batch.offsets.shape == (0, 0, 2)
    assert bert([], [], max_length=8, padding="max_length")["input_ids"].shape == (0, 8)
    assert bert([], is_split_into_words=True)["input_ids"].shape == (0, 0)
    assert bert.tokenize([]).to_list() == bert.decode_text(batch) == []


@pytest.mark.parametrize(
    ("texts", "pairs", "error", "message"),
    [
        (["fine", None, "also fine"], None, TypeError, "row 1: .*None"),
        ([None, "a"], None, TypeError, "row 0: .*None"),
        (["a", b"b"], None, TypeError, "row 1: .*bytes"),
        (["a", "b"], ["c", 4], TypeError, "row 1: .*int"),
        ([("a", "b"), ("c", "d"), ("e", None)], None, TypeError, "row 2: .*None"),
        (["a", "b", "c\ud83d"], None, ValueError, "row 2: .*surrogate"),
        (["a", "b"], ["c", "😀\udc00"], ValueError, "row 1: .*surrogate"),
        (["a", "b"], ["c"], ValueError, "2 texts but 1 pair"),
        (None, None, TypeError, "not None"),
        (b"bytes", None, TypeError, "not bytes"),
        ({"text": ["a"]}, None, TypeError, "not dict"),
        (pa.array([1, 2]), None, TypeError, "row 0: expected a string"),
        (pa.table({"text": ["a"]}), None, TypeError, r"pick one of \['text'\]"),
    ],
)
def test_bad_input(bert, texts, pairs, error, message):
    with_split = tokenloom.from_words(["a"], str.split)
    for call in (bert, bert.tokenize, bert.replace(annotate=lambda x: x), with_split):
        with pytest.raises(error, match=message):
            call(texts, pairs)


def test_a_sample_without_a_segment_has_no_template(bert):
    with pytest.raises(ValueError, match=r"row 1: .*empty list"):
        bert([["a"], []])


@pytest.mark.parametrize("before", ["caf", "猫", "é", "😀"])
@pytest.mark.parametrize("after", ["", "a", "猫"])
@pytest.mark.parametrize(
    "fault", ["e9", "80", "c080", "c1bf", "e09fbf", "eda080", "e78c", "f08fbfbf", "f4908080", "ff"]
)
def test_invalid_utf8_in_an_arrow_column(bert, before, fault, after):
    text = before.encode() + bytes.fromhex(fault) + after.encode()
    column = pa.array([b"a", text, b"b"]).view(pa.string())
    with pytest.raises(ValueError, match=r"row 1: .*(UTF-8|lone surrogate U\+D800)"):
        bert(column)


def test_the_first_bad_row_is_named_whichever_thread_meets_it(bert_file):
    texts = ["The ferry left at dawn. " * 10] * 4000
    texts[1900] = texts[2100] = texts[3999] = "\ud800"
    with pytest.raises(ValueError, match="row 1900:"):
        tokenloom.load(bert_file, threads=2)(texts)


def test_words_that_are_already_split(bert):
    words = ["Mara", "\u200b", "left", "tokenizers"]
    batch = bert(words, is_split_into_words=True, align=True)
    assert batch.word_ids.tolist() == [[-1, 0, 2, 3, 3, 3, -1]]
    assert batch.offsets[0, 3:6].tolist() == [[0, 5], [5, 9], [9, 10]]
    for samples in ([words], pa.array([words]), _dataset([words])["text"]):
        assert as_lists(bert(samples, is_split_into_words=True, align=True)) == as_lists(batch)

    for pair in (([["a"]], [["b", "c"]]), (["a"], ["b", "c"]), ([(["a"], ["b", "c"])],)):
        batch = bert(*pair, is_split_into_words=True, align=True)
        assert batch.word_ids.tolist() == [[-1, 0, -1, 0, 1, -1]]
    assert bert([[], ["a"]], is_split_into_words=True).lengths.tolist() == [2, 3]
    with pytest.raises(TypeError, match="is_split_into_words=True"):
        bert([["a"]], [["b", "c"]])
    with pytest.raises(TypeError, match=r"row 1: .*None"):
        bert([["a", "b", "c"], ["d", None]], is_split_into_words=True)
