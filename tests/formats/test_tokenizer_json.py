"""Real tokenizer.json files survive being read and written."""

import json

import pytest
from support import reference, tokenizer_json
from tokenizers import Tokenizer

from tokenloom._formats.tokenizer_json import parse, serialize


def state(tokenizer):
    """All that the reference holds, its scores to the bit."""
    held = json.loads(tokenizer.to_str())
    for affix in ("continuing_subword_prefix", "end_of_word_suffix"):
        held["model"][affix] = held["model"].get(affix) or None
    if held["decoder"]["type"] == "ByteLevel":
        held["decoder"] = "ByteLevel"
    return held


@pytest.mark.parametrize("model", ["bert", "roberta", "t5", "albert", "clip", "mistral-legacy"])
def test_the_reference_reads_back_what_it_read_from_the_original(model):
    spec = parse(tokenizer_json(model).read_bytes(), origin=model)
    expected = state(reference(model))
    assert state(Tokenizer.from_str(serialize(spec))) == expected
    assert {token.id for token in spec.added_tokens} == {t["id"] for t in expected["added_tokens"]}
    if expected["model"]["type"] == "Unigram":
        scores = [score for _, score in expected["model"]["vocab"]]
        assert spec.model.scores.tolist() == scores
        assert parse(serialize(spec), origin=model).model.scores.tolist() == scores
