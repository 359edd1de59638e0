"""Long rows as a dataset of windows."""

import pickle

import numpy as np
import pytest

from tokenloom.training import BucketSampler, Collator, Windows

TEXTS = [" ".join(map(str, range(size))) for size in (0, 1, 4, 5, 6, 17, 0)]


@pytest.mark.parametrize("overlap", [0, 1, 4])
def test_they_are_the_windows_of_a_call(overlap, gpt2):
    windows = Windows(gpt2.tokenize(TEXTS), max_length=5, overlap=overlap)
    expected = gpt2.tokenize(TEXTS, max_length=5, overlap=overlap)
    expected = expected[expected.lengths > 0]
    assert [row.tolist() for row in pickle.loads(pickle.dumps(windows))] == expected.to_list()
    assert windows.lengths.tolist() == expected.lengths.tolist()
    assert [windows.span(at)[0] for at in range(len(windows))] == expected.source_rows.tolist()
    assert windows.span(-1)[::2] == (5, 17)


def test_fields_follow_their_tokens_into_a_collator(gpt2):
    rows = [{"input_ids": np.arange(5), "labels": np.array([-100, -100, 2, 3, 4]), "weight": 0.5}]
    windows = Windows(rows, max_length=3)
    (numbers,) = BucketSampler(windows, batch_size=2, buckets=1, shuffle=False)
    batch = Collator(gpt2, max_length=3)([windows[at] for at in numbers])
    assert batch["labels"].tolist() == [[-100, -100, 2], [3, 4, -100]]
    assert batch["weight"].tolist() == [0.5, 0.5]


def test_pairs_keep_their_segment_ids(bert):
    windows = Windows(bert.tokenize(["a b"], ["c d"], add_special_tokens=True), max_length=5)
    assert [row["token_type_ids"].tolist() for row in windows] == [[0, 0, 0, 0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        ([[1]], {"overlap": 4}, ValueError, "overlap=4 must be less than max_length=4"),
        ("folder", {}, TypeError, "open a folder with"),
        (iter([[1]]), {}, TypeError, "sequence of tokenized rows"),
        ([3, 4], {}, TypeError, "rows of ids"),
        (["a text"], {}, TypeError, "enc.tokenize"),
    ],
)
def test_bad_input_is_named(rows, options, error, message):
    with pytest.raises(error, match=message):
        Windows(rows, max_length=4, **options)
