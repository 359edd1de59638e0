"""Causal labels, and word labels on tokens."""

import pytest
from support import hub_name

import tokenloom
from tokenloom.training import Collator, causal_labels, token_labels

WORDS = {"is_split_into_words": True, "align": True}


def test_real_end_tokens_keep_their_labels(gpt2):
    texts = ["Done<|endoftext|>", "All is well<|endoftext|>"]
    expected = [[45677, 50256, -100, -100], [3237, 318, 880, 50256]]
    assert causal_labels(gpt2(texts)).tolist() == expected
    assert Collator(gpt2, causal=True)(gpt2.tokenize(texts))["labels"].tolist() == expected


def test_left_padding_predicts_nothing(gpt2):
    torch = pytest.importorskip("torch")
    labels = causal_labels(gpt2(["a b", "a b c"], padding_side="left", return_tensors="pt"))
    assert torch.equal(labels, torch.tensor([[-100, -100, 275], [64, 275, 269]]))


def test_a_word_without_tokens_is_reported_and_moves_no_label():
    transformers = pytest.importorskip("transformers")
    name, words = hub_name("dslim/bert-base-NER"), [["Mara", "\u200b", "left", "Oslo"]]
    enc = tokenloom.load(name)
    batch = enc(words, **WORDS)
    theirs = transformers.AutoTokenizer.from_pretrained(name)(words, is_split_into_words=True)
    assert batch["input_ids"].tolist() == theirs["input_ids"]
    labels, missing = token_labels(batch, [[3, 1, 0, 7]])
    labelled = zip(map(enc.vocab.id_to_token, batch["input_ids"][0]), labels[0], strict=True)
    assert [pair for pair in labelled if pair[1] >= 0] == [("Mara", 3), ("left", 0), ("Oslo", 7)]
    assert missing == [(0, 1)]


@pytest.mark.parametrize(("subwords", "later"), [("ignore", -100), ("repeat", 1), ({1: 2}, 2)])
def test_later_tokens_of_a_word(subwords, later, bert):
    words, given = [["tokenizers", "run"], ["[MASK]"]], [[1, 0], [5]]
    expected = [[-100, 1, later, later, 0, -100], [-100, 5, -100]]
    labels, missing = token_labels(bert(words, **WORDS), given, subwords=subwords)
    assert (labels.tolist(), missing) == ([expected[0], expected[1] + [-100] * 3], [])
    tokens = bert.tokenize(words, add_special_tokens=True, **WORDS)
    assert [row.tolist() for row in token_labels(tokens, given, subwords=subwords)[0]] == expected


def test_truncated_words_are_reported(bert):
    batch = bert([["a"], ["a", "b", "c"]], max_length=4, **WORDS)
    assert token_labels(batch, [[1], [1, 2, 3]])[1] == [(1, 2)]


def test_a_window_that_opens_inside_a_word_does_not_label_it_again(bert):
    batch = bert([["a", "tokenizers", "b"]], max_length=5, overlap=1, **WORDS)
    labels, missing = token_labels(batch, [[1, 2, 3]])
    assert (labels[:, 1:-1].tolist(), missing) == ([[1, 2, -100], [-100, -100, 3]], [])


def test_one_side_of_a_pair(bert):
    labels, _ = token_labels(bert([["a"]], [["b", "c"]], **WORDS), [[1, 2]], segment=1)
    assert labels.tolist() == [[-100, -100, -100, 1, 2, -100]]


def test_bad_input_is_named(bert):
    batch = bert([["a"], ["a", "b"]], **WORDS)
    with pytest.raises(ValueError, match="row 1: it has 1 labels but at least 2 words"):
        token_labels(batch, [[1], [1]])
    with pytest.raises(TypeError, match="row 0: expected an integer label"):
        token_labels(batch, [["O"], ["O", "O"]])
    with pytest.raises(ValueError, match="word_labels has fewer"):
        token_labels(batch, [[1]])
    with pytest.raises(ValueError, match="align=True"):
        token_labels(bert(["a"]), [[1]])


@pytest.mark.parametrize(("segment", "error"), [(-1, ValueError), ("0", TypeError)])
def test_a_segment_is_a_number_from_zero(bert, segment, error):
    with pytest.raises(error, match="segment must be"):
        token_labels(bert([["a"]], **WORDS), [[1]], segment=segment)
