"""Padding, rounding, truncation and windows, with the errors for what cannot be done."""

import numpy as np
import pytest
from support.compare import encoder

import tokenloom

pytestmark = pytest.mark.filterwarnings("error")

CLS, SEP, A, B, C, D = 101, 102, 1037, 1038, 1039, 1040


def text_of(tokens):
    """It makes a row of this length under BERT's template."""
    return "a " * (tokens - 2)


def width(batch):
    return batch["input_ids"].shape[1]


def test_rows_are_padded_to_the_longest(bert):
    batch = bert(["a", "a b", "a b c d"], add_special_tokens=False)
    assert list(batch) == ["input_ids", "token_type_ids", "attention_mask"]
    assert batch["input_ids"].tolist() == [[A, 0, 0, 0], [A, B, 0, 0], [A, B, C, D]]
    assert batch["attention_mask"].tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]]
    assert batch.lengths.tolist() == [1, 2, 4]
    assert all(array.dtype == np.int64 and array.flags.c_contiguous for array in batch.values())


def test_one_string_is_a_batch_of_one(bert):
    assert bert("a")["input_ids"].tolist() == [[CLS, A, SEP]]
    assert bert("a", "b")["input_ids"].tolist() == [[CLS, A, SEP, B, SEP]]


def test_padding_to_max_length(bert):
    assert width(bert(["a", "a b"], padding="max_length", max_length=64)) == 64
    assert width(bert(["a"], padding="max_length")) == 512
    assert width(bert([text_of(9)], padding="max_length", max_length=4, truncation=False)) == 9


def test_padding_on_the_left(bert):
    batch = bert(["a", "b c"], padding_side="left", align=True)
    assert batch["input_ids"].tolist() == [[0, CLS, A, SEP], [CLS, B, C, SEP]]
    assert batch["attention_mask"][0].tolist() == [0, 1, 1, 1]
    assert batch.offsets[0].tolist() == [[0, 0], [0, 0], [0, 1], [0, 0]]
    assert batch.word_ids[0].tolist() == batch.sequence_ids[0].tolist() == [-1, -1, 0, -1]
    assert batch.special_tokens_mask[0].tolist() == [True, True, False, True]


def test_without_a_pad_token_the_end_token_pads(gpt2):
    batch = gpt2(["Done<|endoftext|>", "All is well<|endoftext|>"])
    assert batch["input_ids"][0].tolist() == [45677, 50256, 50256, 50256]
    assert batch["attention_mask"][0].tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="pass pad_token="):
        _ = gpt2.vocab.pad_id


@pytest.mark.parametrize(("round_to", "expected"), [(8, 104), (128, 128)])
def test_rounding_within_max_length(bert, round_to, expected):
    assert width(bert(["a", text_of(100)], max_length=128, round_to=round_to)) == expected


@pytest.mark.parametrize(("round_to", "expected"), [(80, 160), (200, 200)])
def test_rounding_past_max_length_warns_once(bert, round_to, expected):
    with pytest.warns(UserWarning, match="width can pass max_length") as caught:
        batch = bert(["a", text_of(100)], max_length=128, round_to=round_to)
    assert [warning.filename for warning in caught] == [__file__]
    assert width(batch) == expected
    assert bert([text_of(300)], max_length=128, round_to=round_to).lengths.tolist() == [128]


def test_rounding_never_cuts(bert):
    batch = bert([text_of(130)], round_to=128)
    assert (width(batch), batch.lengths[0]) == (256, 130)


def test_rounding_past_the_models_limit_fails_before_any_text_is_read(bert):
    texts = iter(["a"])
    with pytest.raises(ValueError, match=r"up to 560.* at most 512.* max_length=480"):
        bert(texts, max_length=512, round_to=80)
    assert list(texts) == ["a"]


def test_a_batch_wider_than_the_model_warns_once(bert):
    with pytest.warns(UserWarning, match="600 tokens wide.* at most 512"):
        assert width(bert([text_of(600)])) == 600
    assert width(bert([text_of(700)])) == 700


def test_truncation_alone_cuts_to_the_models_limit(bert):
    assert width(bert([text_of(600)], truncation=True)) == 512
    with pytest.raises(ValueError, match="limit is unknown; pass max_length"):
        tokenloom.from_words(["a"])("a", truncation=True)


def test_stored_padding_and_truncation_are_not_applied():
    assert encoder("mpnet")(["a", text_of(200)]).lengths.tolist() == [3, 200]


def test_windows_name_their_source_rows(bert):
    batch = bert(["a b c d", "a", "b c d"], max_length=4, overlap=1)
    inner = [[A, B], [B, C], [C, D], [A, SEP], [B, C], [C, D]]
    assert batch["input_ids"][:, 1:3].tolist() == inner
    assert batch.source_rows.tolist() == [0, 0, 0, 1, 2, 2]


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (["a b"], {"max_length": 1}, "row 0: max_length=1 is less than the 2 special tokens"),
        (["a", "a b c d"], {"max_length": 4, "overlap": 2}, "row 1: overlap=2 is not less than"),
        (["", "a"], {"max_length": 2, "overlap": 0}, "row 1: overlap=0 is not less than the 0"),
        (["a", "a b c"], {"max_length": 4, "truncation": "only_second"}, "row 1: .* second text"),
        (
            [("a", "b"), ("a b c", "d")],
            {"max_length": 6, "truncation": "only_second"},
            "row 1: max_length=6 leaves no room for the second text",
        ),
        (
            [("a", "b"), ("a b c", "a b c")],
            {"max_length": 7, "overlap": 2},
            "row 1: overlap=2 is not less than the 2 tokens",
        ),
        (["a"], {"overlap": 2}, "overlap needs a window size"),
    ],
)
def test_an_impossible_budget_or_overlap(bert, samples, options, message):
    with pytest.raises(ValueError, match=message):
        bert(samples, **options)
    with pytest.raises(ValueError, match=message):
        bert.tokenize(samples, add_special_tokens=True, **options)


def test_a_batch_past_the_size_limit_is_refused(gpt2):
    with pytest.raises(ValueError, match=r"limit of 2\*\*31 cells"):
        gpt2(["a"] * 3, padding="max_length", max_length=2**30)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("model", ["bert", "gpt2", "t5"])
def test_truncation_does_not_read_the_rest(request, model, side):
    """A lone surrogate is an error wherever it is read."""
    enc, clean = request.getfixturevalue(model), "The ferry left at dawn. " * 90_000
    spoiled = clean[:20_000] + "\ud800" + clean[-20_000:]
    options = {"max_length": 512, "truncation_side": side}
    assert np.array_equal(enc(spoiled, **options)["input_ids"], enc(clean, **options)["input_ids"])
    with pytest.raises(ValueError, match="surrogate"):
        enc(spoiled, overlap=0, **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_len": 8}, TypeError, "no option 'max_len'. Did you mean 'max_length'"),
        ({"stride": 8}, TypeError, "Did you mean 'overlap'"),
        ({"pad_to_multiple_of": 8}, TypeError, "Did you mean 'round_to'"),
        ({"max_length": 8.0}, TypeError, "max_length must be an integer"),
        ({"max_length": True}, TypeError, "max_length must be an integer"),
        ({"max_length": [8]}, TypeError, "max_length must be an integer"),
        ({"max_length": 0}, ValueError, "max_length must be from 1"),
        ({"round_to": -8}, ValueError, "round_to must be from 1"),
        ({"padding": False}, ValueError, "use enc.tokenize"),
        ({"padding": "max"}, ValueError, "'longest', 'max_length'"),
        ({"truncation": "second"}, ValueError, "'only_second'"),
        ({"padding_side": "up"}, ValueError, "'left', 'right'"),
        ({"return_tensors": "tf"}, ValueError, "'np', 'pt'"),
        ({"align": "no"}, ValueError, "align must be one of True, False"),
        ({"max_target_length": 8}, TypeError, "max_target_length= .* targets="),
    ],
)
def test_a_wrong_option(bert, options, error, message):
    bert("a", max_length=8), bert("a", max_length=1, add_special_tokens=False)  # Remembered.
    with pytest.raises(error, match=message):
        bert("a", **options)


def test_tokenize_takes_no_padding_option(bert):
    with pytest.raises(TypeError, match=r"tokenize\(\) has no option 'round_to'"):
        bert.tokenize("a", round_to=8)


def test_torch_tensors(bert):
    torch = pytest.importorskip("torch")
    batch = bert(["a", "a b"], return_tensors="pt", align=True)
    assert all(value.dtype == torch.int64 for value in batch.values())
    moved = batch.to("meta")
    assert (moved["input_ids"].device.type, batch["input_ids"].device.type) == ("meta", "cpu")
    assert moved.word_ids.tolist() == [[-1, 0, -1, -1], [-1, 0, 1, -1]]
    with pytest.raises(TypeError, match="return_tensors='pt'"):
        bert("a").to("cpu")
