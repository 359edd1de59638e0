"""Patterns whose failed attempts read far. Restarting at each character would take hours here."""

import random

import pytest
from support.safety import small_encoder, write_tokenizer

import tokenloom

PATTERNS = ["a+b", "(?:aa)+b", "(?:aaa)+b|a", "a+$", "[aé]+b|é", "a{1,70}b", "(?<=a)a*b|c*"]


def splitting_at(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return {"pre_tokenizer": split | {"invert": False}}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_long_run_that_almost_matches(tmp_path, pattern):
    enc = small_encoder(tmp_path, **splitting_at(pattern))
    offsets = enc.tokenize("a" * 2_000_000 + "d", align=True).offsets
    assert offsets[-1].tolist() == [2_000_000, 2_000_001]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_giving_up_early_changes_no_match(tmp_path, pattern):
    tokenizers = pytest.importorskip("tokenizers")
    path = write_tokenizer(tmp_path, **splitting_at(pattern))
    draw = random.Random(pattern)
    texts = [
        "".join(draw.choice("aaaébc\n") * draw.choice([1, draw.randrange(200)]) for _ in range(12))
        for _ in range(200)
    ]
    tokens = tokenloom.load(path).tokenize(texts, align=True)
    expected = tokenizers.Tokenizer.from_file(str(path)).encode_batch(texts)
    assert tokens.to_list() == [each.ids for each in expected]
    assert tokens.word_ids.tolist() == [word for each in expected for word in each.word_ids]
