"""The published split patterns, through the whole engine."""

import json
import random

import pytest
from support import HARD_TEXTS, corpus, tokenizer_json
from support.compare import assert_same_row, engine_variants, rows_of
from support.random_text import random_texts
from support.split_patterns import DIGIT_GROUPINGS, PATTERNS, RECENT_PRE_TOKENIZERS
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._spec.byte_level import ALPHABET

TEXTS = [*(text[:200] for text in HARD_TEXTS), *random_texts(2, 300, ["<|endoftext|>", "'S"])]
STEPS = {name: [name] for name in PATTERNS} | {
    "deepseek_v3": ["deepseek_v3_digits", "deepseek_v3_cjk", "deepseek_v3_words"],
    "falcon": ["falcon_punctuation", "gpt2", "falcon_digits"],
}
NUMBERS = [
    "".join(random.Random(seed).choices([*"0129" * 4, *"٣𝟘½²a_é ,.\n", "  "], k=seed % 40))
    for seed in range(400)
]
GROUP_OF_3 = r"\d{1,3}(?=(?:\d{3})*(?!\d))"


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


@pytest.mark.parametrize("name", RECENT_PRE_TOKENIZERS)
def test_recent_model(name):
    spaces = [f"a{' ' * count}{end}" for count in (3, 9, 100, 513, 1030) for end in ("", "b")]
    assert_exact(
        with_recent_pre_tokenizer(splitting_by([]).to_str(), name), [*TEXTS, *NUMBERS, *spaces]
    )


@pytest.mark.parametrize("name", RECENT_PRE_TOKENIZERS)
def test_recent_model_with_a_real_vocabulary_and_text(name):
    texts = [*corpus("en", 6), *corpus("zh", 6), *corpus("multi", 20), *corpus("wide", 2)]
    assert_exact(with_recent_pre_tokenizer(tokenizer_json("gpt2").read_bytes(), name), texts)


@pytest.mark.parametrize(
    "pattern",
    [
        *DIGIT_GROUPINGS.values(),
        r"[0-9]{1,2}(?=([0-9]{2})*(?![0-9]))",
        r"(?=(?:\p{N}{4})+(?!\p{N}))",
        rf"a1|[.,]\d|{GROUP_OF_3}|\w+",
        rf"{GROUP_OF_3}|a*",
        r"\p{N}{1,3}(?=(?:\p{N}{3})*\b)",
    ],
)
def test_digits_grouped_from_the_right(pattern):
    assert_exact(splitting_by([pattern]), NUMBERS)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["removed", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_each_group_of_digits_is_a_match(behavior, invert):
    tokenizer = splitting_by([])
    split = pre_tokenizers.Split(Regex(f"a|{GROUP_OF_3}"), behavior, invert)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, tokenizer.pre_tokenizer[0]])
    assert_exact(tokenizer, NUMBERS)


@pytest.mark.parametrize("name", ["aya", "tekken-num3"])
def test_grouped_digits_leave_the_cuts_between_words(name):
    enc = tokenloom.load(with_recent_pre_tokenizer(splitting_by([]).to_str(), name))
    tables = runtime_of(enc).compiled.tables
    assert tables["cuts.left"][ord("a")] & tables["cuts.right"][ord(" ")]


@pytest.mark.parametrize("name", ["aya", "superbpe", "tekken-num3"])
def test_a_run_too_long_for_a_backtracking_engine(name):
    enc = tokenloom.load(with_recent_pre_tokenizer(splitting_by([]).to_str(), name))
    words = enc.tokenize("7" * 1_000_001, align=True).word_ids.tolist()
    assert words == [(place + 1) // 3 for place in range(1_000_001)]
    assert len(enc.tokenize("7" * 1_000_001 + "x").ids) == 1_000_002


@pytest.mark.parametrize(
    "pattern",
    [
        rf"1|{GROUP_OF_3}",
        rf"(a|{GROUP_OF_3}|b)c",
        rf"a\|{GROUP_OF_3}",
        rf"a(?i)b|{GROUP_OF_3}",
        DIGIT_GROUPINGS["tiny_aya_digits"] + r"|\d\d",
        r"\d{1,2}(?=(?:\d{3})*\b)",
    ],
)
def test_other_unbounded_lookahead_is_refused_at_load(pattern):
    with pytest.raises(tokenloom.UnsupportedError, match="Split"):
        tokenloom.load(splitting_by([pattern]))
