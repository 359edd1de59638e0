"""Ids on the GPU decode to the CPU's text."""

import json
from importlib import import_module

import numpy as np
import pytest
from support import HARD_TEXTS
from support.gpu_parity import Twins

import tokenloom
from tokenloom.compat.cudf import hash_vocab

TEXTS = [text[:80] for text in HARD_TEXTS]


def upload(ids, dtype=np.int64):
    return import_module("cupy").asarray(np.array(ids, dtype))


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("side", ["left", "right"])
def test_batches(bert, gpu, skip, side):
    ours, theirs = bert.gpu(TEXTS, padding_side=side), bert.cpu(TEXTS, padding_side=side)
    for pick in (lambda b: b, lambda b: b["input_ids"], lambda b: b["input_ids"][7, 1:]):
        expected = bert.cpu.decode_text(pick(theirs), skip_special_tokens=skip)
        assert bert.gpu.decode_text(pick(ours), skip_special_tokens=skip) == expected
    assert gpu.launches["write_spellings"] == 3


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint16])
def test_every_id_first_and_later(bert, dtype):
    ids = np.arange(len(bert.cpu.vocab)).repeat(3).reshape(-1, 3)
    assert bert.gpu.decode_text(upload(ids, dtype)[:, :2]) == bert.cpu.decode_text(ids[:, :2])


def test_labels_and_empty_rows(bert):
    ids = [[-100, 10, -100, 11], [-100] * 4]
    assert bert.gpu.decode_text(upload(ids)) == bert.cpu.decode_text(ids)
    assert bert.gpu.decode_text(upload([[-100]])) == [""]
    assert bert.gpu.decode_text(upload(np.zeros((2, 0)))) == ["", ""]


@pytest.mark.parametrize("wrong", [-1, 10**6])
def test_an_unknown_id_is_named(bert, wrong):
    with pytest.raises(ValueError, match=f"The id {wrong} in row 1"):
        bert.gpu.decode_text(upload([[5, 6], [7, wrong]]))


def test_spaces_are_cleaned_up(bert, gpu, tmp_path):
    bert.cpu.save(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"clean_up_tokenization_spaces": true}')
    twins = Twins(tokenloom.load(tmp_path))
    batch = twins.gpu(["a ' b"], add_special_tokens=False)
    assert twins.gpu.decode_text(batch) == ["a'b"]
    assert twins.gpu.decode_text(batch["input_ids"][0]) == "a'b"
    assert gpu.launches["write_spellings"] == 2


def test_a_decoder_that_is_more_than_a_lookup_runs_on_the_cpu(bert, gpu, tmp_path):
    path = tmp_path / "tokenizer.json"
    bert.cpu.save(path)
    decoder = {"type": "BPEDecoder", "suffix": "a"}
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"decoder": decoder}))
    twins = Twins(tokenloom.load(path))
    assert twins.gpu.decode_text(twins.gpu(["a b a"], add_special_tokens=False)) == [" b"]
    assert not gpu.launches["write_spellings"]


def test_a_hash_file_has_no_strings(vocab_txt, tmp_path, gpu):
    hash_vocab(vocab_txt, tmp_path / "hash.txt")
    enc = tokenloom.load(tmp_path / "hash.txt", lowercase=True, device="cuda")
    with pytest.raises(ValueError, match=r"vocab\.txt"):
        enc.decode_text(enc(["a"]))
