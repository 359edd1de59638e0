"""What a newcomer gets wrong, and what they are told."""

import numpy as np
import pytest

import tokenloom
from tokenloom.corpus import BatchTokenizer, Shards, shard
from tokenloom.training import Collator, MaskedLM


@pytest.fixture(scope="module")
def enc():
    return tokenloom.from_words(["red", "fox"])


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda enc: enc.decode_text([1], skip_special=True), "skip_special_tokens"),
        (lambda enc: enc.decode_tokens([1], skip_special=True), "skip_special_tokens"),
        (lambda enc: enc.stream(skip_special=True), "skip_special_tokens"),
        (lambda enc: enc.add_tokens("a", specal=True), "special"),
        (lambda enc: tokenloom.from_words(["a"], bos_tok=None), "bos_token"),
        (lambda enc: tokenloom.one_hot([1], 3, dens=True), "dense"),
        (lambda enc: tokenloom.Pad(pad_to_multiple_of=8), "round_to"),
        (lambda enc: Collator(enc, pad_to_multiple_of=8), "round_to"),
        (lambda enc: MaskedLM(enc, mlm_probability=0.2), "rate"),
        (lambda enc: BatchTokenizer(enc, colum="a"), "column"),
        (lambda enc: Shards("shards", verfy=True), "verify"),
    ],
)
def test_an_unknown_option_suggests_the_right_one(enc, call, meant):
    with pytest.raises(TypeError, match=f"Did you mean '{meant}'"):
        call(enc)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda enc: tokenloom.load("bert.loom", token="secret"), "HF_TOKEN"),
        (lambda enc: tokenloom.load("bert.loom", local_files_only=True), "HF_HUB_OFFLINE"),
        (lambda enc: enc("red", return_token_type_ids=True), "model_inputs="),
        (lambda enc: enc("red", text_pair="fox"), r"enc\(texts, pairs\)"),
    ],
)
def test_an_option_of_transformers_that_is_set_another_way(enc, call, remedy):
    with pytest.raises(TypeError, match=remedy):
        call(enc)


@pytest.mark.parametrize(
    "takes_encoder", [Collator, MaskedLM, BatchTokenizer, lambda enc: shard(enc, "a.txt", "out")]
)
def test_a_name_in_place_of_an_encoder(takes_encoder):
    with pytest.raises(TypeError, match=r"not str; pass it to tokenloom\.load"):
        takes_encoder("bert.loom")


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [
        (tokenloom.TextEncoder, "tokenloom.load"),
        (tokenloom.Vocabulary, "tokenloom.from_words"),
        (tokenloom.Texts, "enc.stages.annotate"),
    ],
)
def test_a_class_that_only_the_package_makes(kind, remedy):
    with pytest.raises(TypeError, match=remedy):
        kind(["red", "fox"])


def test_batches_of_one_in_place_of_rows(enc):
    with pytest.raises(TypeError, match=r"shape \(1, 3\); for one text, use enc\.tokenize"):
        Collator(enc)([enc("red"), enc("red fox")])


def test_rows_that_tokens_lack(enc):
    tokens = enc.tokenize(["red", "fox red"])
    assert tokens[[-1, 0]].to_list() == tokens[::-1].to_list() == [[1, 0], [0]]
    assert tokens[np.array([1], np.uint8)].to_list() == [[1, 0]]
    for rows in [0, 2], [-3]:
        with pytest.raises(IndexError, match=f"no row {rows[-1]} among 2"):
            tokens[rows]
    for rows in [True], [0.0], [[0]]:
        with pytest.raises(IndexError, match="a mask of 2 values"):
            tokens[rows]
    with pytest.raises(TypeError, match="attributes such as ids"):
        tokens["input_ids"]
