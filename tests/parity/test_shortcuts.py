"""The shortcuts of the fast path are in use where they should be, and are exact there."""

import numpy as np
import pytest
from support.compare import assert_same_rows
from tokenizers import AddedToken, Regex, Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._spec.byte_level import ALPHABET, SPLIT_PATTERN

WORDS = ["red", "fox", "Ġred", "Ġfox"]
TEXTS = ["red fox  red\n\nfox<s>red 12 красный\u00a0 fox", "", " fox <s>", "fox\u3000 red" * 900]


def tokenizer_of(*patterns):
    merges = [(word[:size], word[size]) for word in WORDS for size in range(1, len(word))]
    pieces = dict.fromkeys([*ALPHABET, *map("".join, merges), "<s>"])
    merges = sorted(set(merges), key=lambda merge: (merge[0][0] != "Ġ", len(merge[0]), merge))
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, to_bytes])
    tokenizer.add_special_tokens(["<s>"])
    return tokenizer


def tables_of(enc):
    return runtime_of(enc).compiled.tables


def seeded_ids(enc):
    slots = tables_of(enc)["seeds"].view(np.int32).reshape(-1, 4)
    return set(slots[slots[:, 2] != 0, 3].tolist())


def test_the_words_of_the_vocabulary_are_seeds_until_an_added_token_splits_them():
    enc = tokenloom.load(tokenizer_of(SPLIT_PATTERN))
    fox = enc.vocab.token_to_id("Ġfox")
    assert fox in seeded_ids(enc)
    assert enc.vocab.token_to_id("<s>") not in seeded_ids(enc)
    added = enc.add_tokens(["ox"])
    assert fox not in seeded_ids(added)
    assert added.tokenize("red fox").ids[-1] == added.vocab.token_to_id("ox")


@pytest.mark.parametrize(
    ("patterns", "by_word"),
    [
        ([SPLIT_PATTERN], False),
        ([r"\p{N}{1,3}", r"[一-龥]+", SPLIT_PATTERN], False),
        ([r"[^\n]+|\n+", SPLIT_PATTERN], True),
        ([r"\p{L}+(?: \p{L}+)*|\s+"], False),
    ],
)
def test_a_pipeline_without_a_cut_between_words_is_cached_by_word(patterns, by_word):
    tokenizer = tokenizer_of(*patterns)
    tokenizer.add_tokens([AddedToken("12", lstrip=True)])
    enc = tokenloom.load(tokenizer)
    assert tables_of(enc)["cuts.by_word"][0] == by_word
    assert "splitter.classes" in tables_of(enc)
    expected = [row.ids for row in tokenizer.encode_batch(TEXTS)]
    for _ in range(2):
        assert enc.tokenize(TEXTS).to_list() == expected
    with pytest.raises(ValueError, match=r"row 2: .* lone surrogate"):
        enc.tokenize(["red", "fox", "red \ud800", "fox"])


def test_a_split_at_chinese_leaves_the_cut_after_it_safe():
    """Otherwise each clause would be run twice and never cached, as with DeepSeek's splits."""
    tables = tables_of(tokenloom.load(tokenizer_of(r"[一-龥]+", SPLIT_PATTERN)))
    assert tables["splitter.classes"][ord("中")] != 0


def test_unsafe_cuts_are_undone_across_the_end_of_a_round():
    """A round has 32,768 fragments, and a text without ASCII letters is all in one tile."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, " я": 1}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(SPLIT_PATTERN), "isolated")
    texts = [" я" * 32760 + " \u00a0\u3000" * 20 + " я" * 9, "", "\u00a0 " * 40000 + "я", " я"]
    assert_same_rows(tokenloom.load(tokenizer), tokenizer, texts, is_shifted=lambda text: False)
