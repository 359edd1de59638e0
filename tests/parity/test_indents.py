"""The cut before an indent's last space, which is the only one that depends on three bytes."""

import itertools
import json

import pytest
from support.split_patterns import PATTERNS
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._spec.byte_level import SPLIT_PATTERN

PARTS = [" ", "  ", "\n", "a", "1", "<s>", "E\u0301", "'s", ". "]
TEXTS = ["".join(parts) for parts in itertools.product(PARTS, repeat=4)]


def tokenizer_of(pattern, added=(), *, digits_first=False):
    """Every word is unknown, so offsets show exactly where the text was split."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.normalizer = normalizers.NFC()
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(), split] if digits_first else [split]
    )
    tokenizer.add_tokens(list(added))
    return tokenizer


def cuts_indents(tokenizer):
    """Checks the result, and says whether the cut was in use."""
    enc = tokenloom.load(tokenizer)
    tokens = enc.tokenize(TEXTS, align=True)
    rows = itertools.pairwise(tokens.row_splits)
    for text, (start, end), theirs in zip(TEXTS, rows, tokenizer.encode_batch(TEXTS), strict=True):
        assert tokens.ids[start:end].tolist() == theirs.ids, json.dumps(text)
        starts = tokens.offsets[start:end, 0].tolist()
        assert starts == [first for first, _ in theirs.offsets], json.dumps(text)
    return "cuts.after_indent" in runtime_of(enc).compiled.tables


def test_gpt2_cuts_them_except_before_an_added_token():
    assert cuts_indents(tokenizer_of(SPLIT_PATTERN, [AddedToken("<s>", special=True)]))


def test_an_earlier_split_keeps_them_only_before_what_it_matches():
    tokenizer = tokenizer_of(SPLIT_PATTERN, digits_first=True)
    assert cuts_indents(tokenizer)
    followers = runtime_of(tokenloom.load(tokenizer)).compiled.tables["cuts.after_indent"]
    assert followers[ord("a")] and not followers[ord("1")]


def test_most_known_patterns_cut_them():
    assert sum(cuts_indents(tokenizer_of(each)) for each in PATTERNS.values()) > len(PATTERNS) / 2


@pytest.mark.parametrize(
    "tokenizer",
    [
        tokenizer_of(r"\s+|\S+"),
        tokenizer_of(r"  a|\s+(?!\S)| ?\S+|\s"),
        tokenizer_of(SPLIT_PATTERN, ["É"]),
        tokenizer_of(SPLIT_PATTERN, ["  "]),
        tokenizer_of(SPLIT_PATTERN, [AddedToken("<s>", lstrip=True)]),
    ],
)
def test_they_stay_whole_where_a_cut_would_show(tokenizer):
    assert not cuts_indents(tokenizer)
