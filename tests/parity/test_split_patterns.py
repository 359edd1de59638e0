"""The published split patterns, through the whole engine."""

import pytest
from support import HARD_TEXTS
from support.compare import assert_same_row, engine_variants, rows_of
from support.random_text import random_texts
from support.split_patterns import PATTERNS, REFUSED_PATTERNS
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom._spec.byte_level import ALPHABET

TEXTS = [*(text[:200] for text in HARD_TEXTS), *random_texts(2, 300, ["<|endoftext|>", "'S"])]
STAGES = {name: [name] for name in PATTERNS} | {
    "deepseek_v3": ["deepseek_v3_digits", "deepseek_v3_cjk", "deepseek_v3_words"],
    "falcon": ["falcon_punctuation", "gpt2", "falcon_digits"],
}


def splitting_by(patterns):
    """Any two of some common bytes merge, so that a misplaced boundary changes the ids too."""
    common = [ALPHABET[byte] for byte in b"abeSst'0129 \n\r\t.,-/\xc3\xa9\xe4\xad\x80\x81"]
    merges = [(left, right) for left in common for right in common]
    vocab = {token: i for i, token in enumerate([*ALPHABET, *map("".join, merges)])}
    tokenizer = Tokenizer(models.BPE(vocab, merges))
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, spell])
    return tokenizer


@pytest.mark.parametrize("family", STAGES)
def test_family(family):
    reference = splitting_by(PATTERNS[name] for name in STAGES[family])
    enc, expected = tokenloom.load(reference), reference.encode_batch(TEXTS)
    ids = [each.ids for each in expected]
    for name, variant in engine_variants(enc):
        assert variant.tokenize(TEXTS).to_list() == ids, name
    rows = rows_of(enc.tokenize(TEXTS, align=True))
    for text, row, theirs in zip(TEXTS, rows, expected, strict=True):
        assert_same_row(row, theirs, text)


@pytest.mark.parametrize("name", REFUSED_PATTERNS)
def test_unbounded_lookahead_is_refused_at_load(name):
    with pytest.raises(tokenloom.UnsupportedError, match="Split"):
        tokenloom.load(splitting_by([REFUSED_PATTERNS[name]]))
