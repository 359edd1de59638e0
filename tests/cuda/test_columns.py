"""Every kind of column gives the CPU's batch, or the CPU's error."""

from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest
from support import HARD_TEXTS
from support.cudf_series import Series
from support.gpu_parity import assert_same_batch, device_column

TEXTS = ["Hello wörld", "", "中文 [MASK]", " ", "a\U0001d16d\U0001d165 b", "the end."] * 3

COLUMNS = {
    "list": list,
    "tuple": tuple,
    "arrow": lambda texts: pa.array(texts, pa.string()),
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "chunks": lambda texts: pa.chunked_array([texts[:4], [], texts[4:]], pa.string()),
    "cudf": Series,
    "large cudf": lambda texts: Series(pa.array(texts, pa.large_string())),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("rows", [slice(None), slice(2, 11), slice(1, 2), slice(3, 3)], ids=str)
def test_whole_sliced_and_empty_columns(bert, gpu, kind, rows):
    batch = bert.gpu(COLUMNS[kind](TEXTS)[rows], align=True)
    assert_same_batch(batch, bert.cpu(TEXTS[rows], align=True), align=True)
    assert gpu.cpu_calls == 0 or not TEXTS[rows]


@pytest.mark.parametrize("offset_type", [np.int32, np.int64, np.uint32])
@pytest.mark.parametrize("rows", [slice(0, 18), slice(2, 11), slice(1, 2), slice(3, 3)], ids=str)
def test_offsets_and_bytes(bert, gpu, offset_type, rows):
    offsets, data = device_column(TEXTS, offset_type)
    batch = bert.gpu((offsets[rows.start : rows.stop + 1], data), align=True)
    assert_same_batch(batch, bert.cpu(TEXTS[rows], align=True), align=True)
    assert gpu.cpu_calls == 0


@pytest.mark.parametrize("count", [0, 1, *(n + d for n in (32, 64, 128, 256) for d in (-1, 0, 1))])
def test_row_counts_around_warps_and_blocks(bert, gpu, count):
    texts = [text[:60] for text in (HARD_TEXTS * 2)[:count]]
    assert len(bert.pad(device_column(texts))["input_ids"]) == count
    bert.pad(texts, texts[::-1], max_length=12, overlap=1, truncation_side="left")
    bert.pad([""] * count, add_special_tokens=False)
    bert.pad([" "] * count, max_length=4, overlap=0, padding="max_length")
    assert gpu.cpu_calls == 0


def test_a_cudf_column_stays_on_the_gpu(bert):
    series = Series(TEXTS)
    assert_same_batch(bert.gpu(series, TEXTS[::-1]), bert.cpu(TEXTS, TEXTS[::-1]))
    assert series.copies_to_host == 0
    bert.pad(Series(["", ""]))


def test_an_encoder_on_the_cpu_copies_a_device_column(bert):
    expected = bert.cpu.tokenize(TEXTS).to_list()
    assert bert.cpu.tokenize(Series(TEXTS)).to_list() == expected
    assert bert.cpu.tokenize(device_column(TEXTS)).to_list() == expected


@pytest.mark.parametrize("kind", ["list", "arrow", "cudf"])
def test_a_null_is_named_unless_it_is_sliced_off(bert, kind):
    column = COLUMNS[kind](["a", "b", None, "c"])
    assert "row 2: expected a string, not None" in bert.refuse(column)
    assert "row 0: expected a string, not None" in bert.refuse(column[2:3])
    assert len(bert.pad(column[3:])["input_ids"]) == 1


@pytest.mark.parametrize("item", [b"bytes", 3, float("nan"), ["a", 1], "\ud800", 2**70], ids=ascii)
def test_what_is_not_text_is_named(bert, item):
    assert "row 1" in bert.refuse(["a", item])


def test_a_column_of_numbers(bert):
    assert "row 0: expected a string, not int" in bert.refuse(Series(pa.array([1, 2])))


def test_pairs_of_another_length(bert):
    assert "2 texts but 1 pairs" in bert.refuse(device_column(["a", "b"]), ["c"])


@pytest.mark.parametrize(
    "rows",
    [
        [b"a", b"b\xff"],
        [b"a", b"\x80\x80\x80\x80\x80"],
        [b"a", b"\xe4\xb8"],
        [b"a", b"\xe4\xb8", b"", b"\xad"],
        [b"a", b"x\xc0\x80"],
        [b"a", b"\xed\xa0\x80"],
        [b"a", b"\xf4\x90\x80\x80"],
    ],
    ids=repr,
)
def test_bytes_that_are_not_utf8(bert, rows):
    assert bert.refuse(device_column(rows), align=True).startswith("row 1: ")


@pytest.mark.parametrize(
    ("offsets", "row"),
    [([0, 3, 2, 4], 1), ([0, 2, 9], 1), ([-1, 2], 0), ([0, 2**40, 4], 0), ([2, 4, 2], 1)],
)
def test_bad_offsets(bert, offsets, row):
    column = import_module("cupy").asarray(np.array(offsets)), device_column(["abcd"])[1]
    with pytest.raises(ValueError, match=f"row {row}: offsets must never fall"):
        bert.gpu(column)


def test_bytes_before_offsets(bert):
    with pytest.raises(TypeError, match="a tuple of integer offsets"):
        bert.gpu(device_column(["abcd"])[::-1])
