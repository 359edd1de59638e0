"""The one-hot form of ids."""

import tracemalloc

import numpy as np
import pytest

import tokenloom
from tokenloom import one_hot


def test_it_takes_no_memory_until_asked(bert):
    enc, texts = bert.replace(onehot=one_hot), ["a " * 98] * 100
    tracemalloc.start()
    try:
        encoded = enc(texts)["input_ids"]
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert encoded.shape == (100, 100, 30522)
    assert np.array_equal(encoded.indices, bert(texts)["input_ids"])


def test_dense_form_and_product():
    ids, table = [[2, 0], [1, 1]], np.arange(6.0).reshape(3, 2)
    encoded = one_hot(ids, 3)
    for dense in (encoded.dense(), np.asarray(encoded), one_hot(ids, 3, dense=True)):
        np.testing.assert_array_equal(dense, np.eye(3, dtype=np.float32)[ids], strict=True)
    assert np.array_equal(encoded @ table, encoded.dense() @ table)
    assert encoded[1].dense().tolist() == [[0, 1, 0]] * 2
    with pytest.raises(ValueError, match="2 rows, but the depth is 3"):
        encoded @ table[:2]


def test_a_batch_keeps_the_rest_and_decodes():
    enc = tokenloom.from_words(["red", "fox"])
    batch = enc(["red fox", "fox"], align=True)
    for dense in (False, True):
        encoded = one_hot(batch, dense=dense)
        assert encoded["input_ids"].shape == (2, 4, 6)
        assert encoded.word_ids is batch.word_ids
        assert enc.decode_text(encoded, skip_special_tokens=True) == ["red fox", "fox"]
    assert batch["input_ids"].ndim == 2


def test_torch_in_torch_out():
    torch = pytest.importorskip("torch")
    ids, table = torch.tensor([[2, 0]]), torch.arange(6.0).reshape(3, 2)
    assert torch.equal(one_hot(ids, 3).dense(), torch.eye(3)[ids])
    assert torch.equal(one_hot(ids, 3) @ table, table[ids])


def test_no_ids():
    assert one_hot([], 3, dense=True).shape == (0, 3)


@pytest.mark.parametrize(
    ("ids", "depth", "error", "message"),
    [
        ([0, 3], 3, ValueError, "from 0 to 2, but they run from 0 to 3"),
        ([-100, 1], 3, ValueError, "run from -100"),
        ([0], None, TypeError, "pass depth="),
        ([0.5], 3, TypeError, "integer ids"),
        ("red", 3, TypeError, "integer ids"),
        (tokenloom.Tokens([0, 1, 2], [0, 1, 3]), 3, TypeError, r"tokens\.ids"),
    ],
)
def test_wrong_ids(ids, depth, error, message):
    with pytest.raises(error, match=message):
        one_hot(ids, depth)
