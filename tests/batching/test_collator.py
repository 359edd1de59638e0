"""Padding rows that are already tokenized."""

import pickle

import numpy as np
import pytest

from tokenloom import Pad
from tokenloom.training import Collator


def lists(batch):
    return {name: values.tolist() for name, values in batch.items()}


def test_labels_are_padded_too(bert):
    rows = [{"input_ids": [5, 6, 7], "labels": [1, 2, 3]}, {"input_ids": [5], "labels": [1]}]
    columns = {"input_ids": [[5, 6, 7], [5]], "labels": [[1, 2, 3], [1]]}
    collate = pickle.loads(pickle.dumps(Collator(bert)))
    assert lists(collate(rows)) == lists(collate(columns))
    assert lists(collate(rows)) == {
        "input_ids": [[5, 6, 7], [5, 0, 0]],
        "labels": [[1, 2, 3], [1, -100, -100]],
        "attention_mask": [[1, 1, 1], [1, 0, 0]],
    }


def test_any_other_field(bert):
    columns = {
        "input_ids": [[5, 6], [5]],
        "weights": [[0.5, 2], [1]],
        "boxes": [[[1, 2], [3, 4]], [[5, 6]]],
        "word_ids": [[None, 0], [0]],
        "tags": [[1, 2], [3]],
        "label": [1, 0],
        "decoder_labels": [[1], [2, 3, 4]],
    }
    batch = Collator(bert, pad_values={"tags": 9}, per_row=["decoder_labels"])(columns)
    assert batch["weights"].dtype == np.float32
    assert lists(batch) == {
        "input_ids": [[5, 6], [5, 0]],
        "attention_mask": [[1, 1], [1, 0]],
        "weights": [[0.5, 2], [1, 0]],
        "boxes": [[[1, 2], [3, 4]], [[5, 6], [0, 0]]],
        "word_ids": [[-1, 0], [0, -1]],
        "tags": [[1, 2], [3, 9]],
        "labels": [1, 0],
        "decoder_labels": [[1, -100, -100], [2, 3, 4]],
    }


@pytest.mark.parametrize("model", ["bert", "xlnet", "gpt2"])
@pytest.mark.parametrize("options", [{"round_to": 8}, {"padding": "max_length", "max_length": 20}])
def test_finished_tokens_give_the_batch_of_a_call(model, options, request):
    enc, texts = request.getfixturevalue(model), (["a red fox", "no"], ["it ran", "yes it did"])
    batch = Collator(enc, **options)(enc.tokenize(*texts, add_special_tokens=True))
    assert lists(batch) == lists(enc(*texts, **options))


def test_answer_positions_move_with_left_padding(gpt2):
    rows = {"input_ids": [[5, 6, 7], [5], [5]], "start_positions": [1, 0, -100]}
    batch = Collator(gpt2, padding_side="left", round_to=4)(rows)
    assert batch["start_positions"].tolist() == [2, 3, -100]


def test_rows_of_tensors_give_tensors(bert):
    torch = pytest.importorskip("torch")
    batch = Collator(bert, return_tensors="pt")([torch.tensor([5, 6]), np.array([5], np.uint16)])
    assert batch["input_ids"].dtype == torch.int64
    assert batch["input_ids"].tolist() == [[5, 6], [5, 0]]


def test_no_rows(bert):
    assert Collator(bert)([])["input_ids"].shape == (0, 0)


def test_a_loader_over_tokens_keeps_the_segments(bert):
    DataLoader = pytest.importorskip("torch.utils.data").DataLoader

    firsts, seconds = ["a", "a b", "c"], ["d e", "f", "g"]
    finished = bert.tokenize(firsts, seconds, add_special_tokens=True)
    for rows, collate in (finished, Collator(bert)), (bert.tokenize(firsts, seconds), Pad()):
        [batch] = DataLoader(rows, batch_sampler=[[2, 0]], collate_fn=collate)
        assert batch["token_type_ids"].tolist() == [[0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 1, 1]]


def test_pairs_that_lost_their_type_ids_warn(bert):
    rows = list(bert.tokenize(["a"], ["b"], add_special_tokens=True))
    with pytest.warns(UserWarning, match="need token_type_ids"):
        Collator(bert)(rows)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (["a text"], TypeError, "row 0: .* tokenize the rows first"),
        ([[1], None], TypeError, "row 1"),
        ([[1], [1.5]], TypeError, "row 1: input_ids must be"),
        ([[1], [1] * 5], ValueError, "row 1: its 5 tokens pass max_length=4"),
        ([{"input_ids": [1], "text": "a"}], TypeError, "row 0: text must be numbers"),
        ([{"input_ids": [1], "labels": [1, 2]}], ValueError, "row 0: labels has 2 values for 1"),
        ([{"input_ids": [1]}, {"input_ids": [1], "a": 1}], ValueError, "row 1: it has the fields"),
        ({"input_ids": [[1], [1]], "label": [1, [1]]}, ValueError, "row 1: labels has the shape"),
        ({"input_ids": [[1], [1]], "label": [1]}, ValueError, "as many rows"),
    ],
)
def test_bad_rows_are_named(rows, error, message, bert):
    with pytest.raises(error, match=message):
        Collator(bert, max_length=4)(rows)


def test_bad_options_are_refused_at_once(bert):
    with pytest.raises(TypeError, match="Did you mean 'max_length'"):
        Collator(bert, max_len=8)
    with pytest.raises(ValueError, match="up to 560"):
        Collator(bert, max_length=512, round_to=80)
