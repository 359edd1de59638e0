"""An encoder from a plain word list."""

import pickle
import re

import pytest
from support.compare import as_lists

import tokenloom
from tokenloom import from_words

RED, FOX, PAD, UNK, START, END = range(6)


def test_words_then_symbols():
    enc = from_words(["red", "fox", "red"])
    assert enc(["red hen", " fox\n"])["input_ids"].tolist() == [
        [START, RED, UNK, END],
        [START, FOX, END, PAD],
    ]
    assert enc("red", "fox")["input_ids"].tolist() == [[START, RED, END, FOX, END]]
    vocab = enc.vocab
    assert [vocab.pad_id, vocab.unk_id, vocab.bos_id, vocab.eos_id, len(vocab)] == [2, 3, 4, 5, 6]
    assert enc.decode_text(enc(["red fox", "fox"]), skip_special_tokens=True) == ["red fox", "fox"]


def test_symbols_of_ones_own():
    enc = from_words(["_", "red"], pad_token="_", unk_token="?", bos_token=None, eos_token="$")
    assert enc(["red hen", ""])["input_ids"].tolist() == [[1, 2, 3], [3, 0, 0]]


@pytest.mark.parametrize("split", [None, str.split])
def test_a_symbol_inside_a_word_is_part_of_the_word(split):
    enc = from_words(["_", "snake_case"], split, pad_token="_", bos_token=None, eos_token=None)
    assert enc.tokenize("snake_case _").to_list() == [[1, 0]]


def test_a_splitting_function():
    enc = from_words(["New York", "red", "é"], re.compile(", ").split)
    batch = enc(["red, New York", "é"], ["hen", "red"], max_length=5, align=True)
    assert enc.decode_text(batch) == ["<s> red </s> <unk> </s>", "<s> é </s> red </s>"]
    assert enc.tokenize("red, New York", align=True).word_ids.tolist() == [0, 1]
    assert from_words(["a", "b"], list).tokenize("ba").to_list() == [[1, 0]]
    assert as_lists(pickle.loads(pickle.dumps(enc))("é, red")) == as_lists(enc("é, red"))


@pytest.mark.parametrize("name", ["words.loom", "tokenizer.json"])
def test_saving(tmp_path, name):
    enc = from_words(["red", "fox"])
    enc.save(tmp_path / name)
    assert as_lists(tokenloom.load(tmp_path / name)(["red hen", ""])) == as_lists(
        enc(["red hen", ""])
    )
    with pytest.raises(ValueError, match="pickle the encoder"):
        from_words(["red"], str.split).save(tmp_path / name)


@pytest.mark.parametrize(
    ("words", "split", "error", "message"),
    [
        ("red fox", None, TypeError, "not one string"),
        ({"red"}, None, TypeError, "sorted"),
        (["red", 1], None, TypeError, "row 1: a token must be a string"),
        (["red", ""], None, ValueError, "row 1: a token cannot be empty"),
        (["red"], " ", TypeError, "split must be a function"),
        (["red"], str.lower, TypeError, "row 0: split must return a list"),
        (["red"], lambda _: [1], TypeError, "row 0: "),
    ],
)
def test_wrong_arguments(words, split, error, message):
    with pytest.raises(error, match=message):
        from_words(words, split)("red")
