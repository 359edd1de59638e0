"""Ids as bytes, and ids outside the vocabulary."""

import random

import numpy as np
import pytest
from support import HARD_TEXTS, reference, tokenizer_json
from support.decoding import decoding_of, model_decoding, toy

import tokenloom
from tokenloom._spec.byte_level import ALPHABET

tokenizers = pytest.importorskip("tokenizers")
D = tokenizers.decoders

EVERY_BYTE = [bytes([byte]) for byte in range(256)]
FALLBACK = [f"<0x{byte:02X}>" for byte in range(256)]


@pytest.mark.parametrize(
    ("tokens", "decoder"), [(ALPHABET, D.ByteLevel()), (FALLBACK, D.ByteFallback())]
)
def test_every_byte_is_kept_apart(tokens, decoder):
    decoding, rng = decoding_of(toy(tokens, decoder)), random.Random(0)
    assert decoding.token_bytes() == EVERY_BYTE
    rows = [rng.randbytes(size) for size in (0, 1, 5, 300, 3000, 200_000)]
    assert decoding.raw_bytes(list(map(list, rows))) == rows
    assert [decoding.raw_bytes(list(row)) for row in rows] == rows
    assert decoding.text([0xFE, 0xFF, 0xF5, 0x61]) == "���a"


def test_a_token_without_text_ends_a_character_but_adds_no_byte():
    tokenizer = toy(["<0xC3>", "<0xA9>", "z"], D.Sequence([D.Replace("z", ""), D.ByteFallback()]))
    decoding = decoding_of(tokenizer)
    assert decoding.text([0, 2, 1, 2, 0, 1]) == tokenizer.decode([0, 2, 1, 2, 0, 1]) == "��é"
    assert decoding.raw_bytes([0, 2, 1]) == b"\xc3\xa9"
    assert decoding.token_bytes()[2] == b""


@pytest.mark.parametrize("model", ["bert", "gpt2", "mistral", "mistral-legacy", "t5"])
def test_bytes_are_those_of_the_text(model):
    decoding, tokens = model_decoding(model), model_decoding(model).token_bytes()
    rows = [each.ids for each in reference(model).encode_batch_fast(HARD_TEXTS)]
    for skip in (False, True):
        texts = decoding.text(rows, skip_special_tokens=skip)
        assert decoding.raw_bytes(rows, skip_special_tokens=skip) == [t.encode() for t in texts]
    word = reference(model).encode("word", add_special_tokens=False).ids
    for row in rows:
        added = b"".join(tokens[token_id] for token_id in row)
        assert decoding.raw_bytes(word + row) == b"word" + added


def test_token_bytes_of_special_added_and_unused_ids():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "b": 2}, "a"))
    assert decoding_of(tokenizer).token_bytes() == [b" a", b"", b" b"]
    tokenizer = toy(["Ġa"], D.ByteLevel(), added=["café"], special=["<s>"])
    assert decoding_of(tokenizer).token_bytes() == [b" a", "café".encode(), b"<s>"]


def test_the_encoder_gives_bytes():
    enc = tokenloom.load(tokenizer_json("gpt2"))
    ids = enc.tokenize("a🦩").ids
    assert enc.decode_bytes(ids[:2]) == b"a\xf0\x9f"
    assert enc.decode_bytes([ids, [50256]], skip_special_tokens=True) == ["a🦩".encode(), b""]
    tokens = enc.vocab.token_bytes()
    assert len(tokens) == len(set(tokens)) == len(enc.vocab)
    with pytest.raises(TypeError, match=r"decode_bytes\(\) cannot run a replaced"):
        enc.replace(textprocess=print).decode_bytes(ids)


def test_unknown_ids_are_skipped_on_request():
    enc = tokenloom.from_words(["a", "b"])
    rows, texts = [[99, 0, 6, 1], [], [-1, 2**40], [1, 6]], ["a b", "", "", "b"]
    for each in enc, enc.replace(textprocess=lambda rows: list(map("".join, rows))):
        assert each.decode_text(rows, skip_unknown_ids=True) == texts
        assert [each.decode_text(row, skip_unknown_ids=True) for row in rows] == texts
    assert enc.decode_text(np.eye(8)[[7, 0, 6]], skip_unknown_ids=True) == "a"
    assert enc.decode_tokens(rows[0], skip_unknown_ids=True) == ["a", " b"]
    assert enc.decode_bytes(rows[0], skip_unknown_ids=True) == b"a b"
    stream = enc.stream(prompt=[0, 7], skip_unknown_ids=True)
    assert [stream.push(ids) for ids in (6, 2**70, [9, 1])] == ["", "", " b"]
    for decode in enc.decode_text, enc.decode_tokens, enc.decode_bytes:
        with pytest.raises(ValueError, match=r"id 6 in row 0 .* skip_unknown_ids=True"):
            decode([0, 6])
