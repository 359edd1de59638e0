"""The vocabulary, and adding to it."""

import pytest
from support import HARD_TEXTS, reference
from support.compare import assert_same_row, encoder, rows_of
from tokenizers import AddedToken, Tokenizer

import tokenloom


def test_tokens_and_ids(bert):
    vocab = bert.vocab
    assert vocab.to_dict() == reference("bert").get_vocab()
    assert (len(vocab), vocab.token_to_id("fox"), vocab.id_to_token(4419)) == (30522, 4419, "fox")
    assert vocab.token_to_id("Fox") is vocab.id_to_token(-1) is vocab.id_to_token(30522) is None
    assert "fox" in vocab and "Fox" not in vocab
    assert (vocab.pad_id, vocab.mask_id, vocab.special_tokens["cls"]) == (0, 103, "[CLS]")
    assert vocab.special_ids == {0, 100, 101, 102, 103}


def test_adding_tokens_makes_a_new_encoder(bert):
    short = bert.replace(process=tokenloom.Pad(max_length=5))
    larger = short.add_tokens(["Tokenloom", "fox"]).add_tokens("<EOD>", special=True)
    batch = larger("TOKENLOOM fox<EOD> cut")
    assert batch["input_ids"].tolist() == [[101, 30522, 4419, 30523, 102]]
    assert larger.decode_text(batch, skip_special_tokens=True) == ["tokenloom fox"]
    assert (len(bert.vocab), len(larger.vocab), larger.model_max_length) == (30522, 30524, 512)
    assert 30522 not in short.tokenize("tokenloom").ids


@pytest.mark.parametrize("model", ["bert", "roberta", "t5", "mistral-legacy"])
def test_added_tokens_are_the_references_and_are_saved_for_it(model, tmp_path):
    enc, theirs = encoder(model), Tokenizer.from_str(reference(model).to_str())
    additions = {
        "New Word": {"single_word": True},
        "<x>": {"special": True, "lstrip": True, "rstrip": True},
        "the": {"normalized": False},
    }
    for content, flags in additions.items():
        enc = enc.add_tokens(content, **flags)
        theirs.add_tokens([AddedToken(content, **flags)])
    enc.save(tmp_path / "tokenizer.json")
    saved = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert saved.get_vocab() == theirs.get_vocab() == enc.vocab.to_dict()

    texts = ["a New Word, new word; New Words", "other  <x>  b<x>", *HARD_TEXTS]
    rows = rows_of(enc.tokenize(texts, add_special_tokens=True, align=True))
    for tokenizer in (theirs, saved):
        for i, (row, expected) in enumerate(zip(rows, tokenizer.encode_batch(texts), strict=True)):
            assert_same_row(row, expected, texts[i], ignore=["offsets"] * (i >= 2))


@pytest.mark.parametrize(
    ("tokens", "error", "message"),
    [
        (["a", None], TypeError, "row 1: a token must be a string"),
        ([""], ValueError, "row 0: a token cannot be empty"),
        (["\ud800"], ValueError, "surrogate"),
        ({"<a>", "<b>"}, TypeError, "sorted"),
    ],
)
def test_a_wrong_token(bert, tokens, error, message):
    with pytest.raises(error, match=message):
        bert.add_tokens(tokens)
