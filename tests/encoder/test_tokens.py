"""Tokens and Batch as containers."""

import copy
import pickle

import numpy as np
import pytest
from support.compare import as_lists, rows_of

import tokenloom
from tokenloom import Batch, Tokens

A, B, C, D = 1037, 1038, 1039, 1040


def test_ragged_rows(bert):
    tokens = bert.tokenize(["a b", "", "c"])
    assert (tokens.ids.dtype, tokens.row_splits.dtype) == (np.int32, np.int64)
    assert (tokens.ids.tolist(), tokens.row_splits.tolist()) == ([A, B, C], [0, 2, 2, 3])
    assert tokens.lengths.tolist() == [2, 0, 1]
    assert tokens.to_list() == [row.tolist() for row in tokens] == [[A, B], [], [C]]
    assert (tokens[0].tolist(), tokens[-1].tolist()) == ([A, B], [C])
    with pytest.raises(IndexError):
        tokens[3]


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("rows", [slice(1, None), [2, 0, 2], np.array([True, False, True]), []])
def test_selected_rows_keep_everything(bert, rows, finished):
    pairs = [("a b", "c"), ("", "d"), ("c", "a b")]
    tokens = bert.tokenize(pairs, align=True, add_special_tokens=finished)
    expected = [rows_of(tokens)[row] for row in np.arange(3)[rows]]
    assert rows_of(tokens[rows]) == expected


def test_segments(bert):
    tokens = bert.tokenize([["a", "b c"], ["d"]], align=True)
    assert tokens.to_list() == [[A, B, C], [D]]
    assert tokens.segment(0).to_list() == [[A], [D]]
    assert tokens.segment(1).to_list() == [[B, C], []]
    assert tokens.segment(1).offsets.tolist() == [[0, 1], [2, 3]]
    assert tokens.sequence_ids.tolist() == tokens.type_ids.tolist() == [0, 1, 1, 0]
    with pytest.raises(IndexError, match="segment 2"):
        tokens.segment(2)


def test_alignment_is_only_on_request(bert):
    for result in (bert("a"), bert.tokenize("a")):
        with pytest.raises(AttributeError, match="align=True"):
            _ = result.offsets


def test_tokens_from_arrays():
    assert Tokens([5, 6, 7], [0, 1, 3]).to_list() == [[5], [6, 7]]
    for splits in ([1, 3], [0, 2], [0, 2, 1, 3], []):
        with pytest.raises(ValueError, match="row_splits must rise from 0 to 3"):
            Tokens([5, 6, 7], splits)
    with pytest.raises(ValueError, match="fit in int32"):
        Tokens([2**31], [0, 1])
    with pytest.raises(TypeError, match="integers"):
        Tokens([1.5], [0, 1])


def test_a_batch_from_a_mapping():
    batch = Batch({"input_ids": np.array([[5, 0]]), "attention_mask": np.array([[1, 0]])})
    assert (batch.lengths.tolist(), batch.source_rows.tolist()) == ([1], [0])


def test_results_pickle(bert):
    batch = bert("a b c", max_length=4, overlap=1, align=True)
    assert as_lists(pickle.loads(pickle.dumps(batch))) == as_lists(batch)
    tokens = pickle.loads(pickle.dumps(bert.tokenize("a", "b", align=True)))
    assert as_lists(bert.stages.process(tokens)) == as_lists(bert("a", "b", align=True))


@pytest.mark.parametrize("texts", ["a b", ["a b"]])
def test_tokens_can_be_copied(bert, texts):
    tokens = bert.tokenize(texts)
    for other in (copy.copy(tokens), copy.deepcopy(tokens), pickle.loads(pickle.dumps(tokens))):
        assert other.to_list() == [[A, B]]
        assert as_lists(bert.stages.process(other)) == as_lists(bert(["a b"]))


def test_results_outlive_later_calls(bert):
    batch, tokens = bert(["a b"] * 20_000), bert.tokenize(["a b"] * 20_000)
    ids, flat = batch["input_ids"][:, 1:3], tokens.ids
    del batch, tokens
    bert(["c d"] * 20_000), bert.tokenize(["c d"] * 20_000)
    assert (ids == [A, B]).all() and (flat.reshape(-1, 2) == [A, B]).all()


@pytest.mark.parametrize("text", ["", "red fox", "café 茶 " * 50, "a" * 4097])
def test_one_string_gives_the_same_tokens_as_a_list_of_it(bert, text):
    lone, listed = bert.tokenize(text), bert.tokenize([text])
    for name in ("ids", "row_splits", "lengths", "type_ids", "sequence_ids", "source_rows"):
        assert np.array_equal(getattr(lone, name), getattr(listed, name))
    assert (type(lone), len(lone), lone.to_list()) == (tokenloom.Tokens, 1, listed.to_list())
    assert lone[[0, 0]].to_list() == [lone[-1].tolist()] * 2
    assert np.array_equal(tokenloom.Pad()(lone[:1])["input_ids"], bert(text)["input_ids"])
    with pytest.raises(AttributeError):
        lone.ids = listed.ids


def test_a_fault_in_one_string_names_its_row(bert):
    with pytest.raises(ValueError, match=r"^row 0: "):
        bert.tokenize("a\ud800")


@pytest.mark.parametrize("finished", [False, True])
def test_pad_alone_gives_the_same_batch_on_threads(bert_file, finished):
    texts = ["rain " * (row % 90) for row in range(6000)]
    batches = [
        tokenloom.Pad(padding_side="left")(
            tokenloom.load(bert_file, threads=threads).tokenize(texts, add_special_tokens=finished)
        )
        for threads in (1, 4)
    ]
    assert all(np.array_equal(batches[0][name], batches[1][name]) for name in batches[0])
