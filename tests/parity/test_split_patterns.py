"""The published split patterns, through the whole engine."""

import json

import pytest
from support import HARD_TEXTS, corpus, tokenizer_json
from support.compare import assert_same_row, engine_variants, rows_of
from support.random_text import random_texts
from support.split_patterns import PATTERNS, RECENT_PRE_TOKENIZERS, REFUSED_PATTERNS
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom._spec.byte_level import ALPHABET

TEXTS = [*(text[:200] for text in HARD_TEXTS), *random_texts(2, 300, ["<|endoftext|>", "'S"])]
STEPS = {name: [name] for name in PATTERNS} | {
    "deepseek_v3": ["deepseek_v3_digits", "deepseek_v3_cjk", "deepseek_v3_words"],
    "falcon": ["falcon_punctuation", "gpt2", "falcon_digits"],
}
REFUSED_RECENT = ["aya", "superbpe", "tekken-num3"]  # They group digits from the right.
RECENT = [name for name in RECENT_PRE_TOKENIZERS if name not in REFUSED_RECENT]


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


def with_recent_pre_tokenizer(document, name):
    changed = json.loads(document) | {"pre_tokenizer": RECENT_PRE_TOKENIZERS[name]}
    return Tokenizer.from_str(json.dumps(changed))


def assert_exact(reference, texts):
    enc, expected = tokenloom.load(reference), reference.encode_batch(texts)
    ids = [each.ids for each in expected]
    for name, variant in engine_variants(enc):
        assert variant.tokenize(texts).to_list() == ids, name
    rows = rows_of(enc.tokenize(texts, align=True))
    for text, row, theirs in zip(texts, rows, expected, strict=True):
        assert_same_row(row, theirs, text)


@pytest.mark.parametrize("family", STEPS)
def test_family(family):
    assert_exact(splitting_by(PATTERNS[name] for name in STEPS[family]), TEXTS)


@pytest.mark.parametrize("name", RECENT)
def test_recent_model(name):
    spaces = [f"a{' ' * count}{end}" for count in (3, 9, 100, 513, 1030) for end in ("", "b")]
    assert_exact(with_recent_pre_tokenizer(splitting_by([]).to_str(), name), [*TEXTS, *spaces])


@pytest.mark.parametrize("name", RECENT)
def test_recent_model_with_a_real_vocabulary_and_text(name):
    texts = [*corpus("en", 6), *corpus("zh", 6), *corpus("multi", 20), *corpus("wide", 2)]
    assert_exact(with_recent_pre_tokenizer(tokenizer_json("gpt2").read_bytes(), name), texts)


@pytest.mark.parametrize("name", REFUSED_RECENT)
def test_recent_model_with_unbounded_lookahead_is_refused_at_load(name):
    with pytest.raises(tokenloom.UnsupportedError, match="Split"):
        tokenloom.load(with_recent_pre_tokenizer(splitting_by([]).to_str(), name))


@pytest.mark.parametrize("name", REFUSED_PATTERNS)
def test_unbounded_lookahead_is_refused_at_load(name):
    with pytest.raises(tokenloom.UnsupportedError, match="Split"):
        tokenloom.load(splitting_by([REFUSED_PATTERNS[name]]))
