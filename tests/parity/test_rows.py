"""Pairs, truncation, windows, pre-split words and special-token text, as the reference has them."""

import itertools
import random
from contextlib import contextmanager

import pytest
from support import HARD_TEXTS, MODELS, corpus_if_present, reference
from support.compare import assert_same_row, encoder, rows_of, shift_detector
from support.random_text import random_texts

pytestmark = pytest.mark.parametrize("model", MODELS)

RULES = ["longest_first", "only_first", "only_second"]
SIDES = ["right", "left"]


@contextmanager
def truncating(model, max_length, **options):
    tokenizer = reference(model)
    tokenizer.enable_truncation(max_length, **options)
    try:
        yield tokenizer
    finally:
        tokenizer.no_truncation()


def sample(model, count, seed=0):
    """Texts on which even the reference's offsets are right."""
    texts = [text[:80] for text in HARD_TEXTS] + random_texts(seed, 100)
    texts += corpus_if_present("short", 50)
    random.Random(seed).shuffle(texts)
    return list(itertools.islice(itertools.filterfalse(shift_detector(model), texts), count))


def assert_same_windows(ours, theirs, context):
    """The reference's type ids are wrong in later windows (docs/differences.md)."""
    rows, windows = rows_of(ours), [theirs, *theirs.overflowing]
    assert len(rows) == len(windows), context
    assert_same_row(rows[0], theirs, context)
    types = set(zip(theirs.sequence_ids, theirs.type_ids, strict=True))
    segments = ours.sequence_ids.tolist()
    for row, window in zip(rows[1:], windows[1:], strict=True):
        assert_same_row(row, window, context, ignore=["type_ids"])
    segments = [None if segment < 0 else segment for segment in segments]
    assert set(zip(segments, ours.type_ids.tolist(), strict=True)) == types, context


@pytest.mark.parametrize("special", [True, False])
def test_pairs(model, special):
    pairs = [*itertools.pairwise(sample(model, 100)), ("", ""), ("a", ""), ("", "a")]
    ours = encoder(model).tokenize(pairs, add_special_tokens=special, align=True)
    expected = reference(model).encode_batch(pairs, add_special_tokens=special)
    for pair, row, theirs in zip(pairs, rows_of(ours), expected, strict=True):
        assert_same_row(row, theirs, pair)


def test_truncated_pairs(model):
    enc, pairs = encoder(model), list(itertools.pairwise(sample(model, 30)))
    outcomes = set()
    for rule, side, max_length in itertools.product(RULES, SIDES, (15, 24)):
        options = {"max_length": max_length, "truncation": rule, "truncation_side": side}
        options["add_special_tokens"] = True
        with truncating(model, max_length, strategy=rule, direction=side) as tokenizer:
            for pair in pairs:
                try:
                    theirs = tokenizer.encode(*pair)
                except Exception:  # It raises nothing narrower.
                    with pytest.raises(ValueError, match=r"row 0: .* leaves no room"):
                        enc.tokenize(*pair, **options)
                    continue
                assert enc.tokenize(*pair, **options).to_list() == [theirs.ids], (pair, options)
                [row] = rows_of(enc.tokenize(*pair, align=True, **options))
                assert_same_row(row, theirs, (pair, options))
                outcomes.add((rule, len(theirs) == max_length))
    assert outcomes >= {(rule, True) for rule in RULES}


@pytest.mark.parametrize("side", SIDES)
def test_long_texts_read_only_in_part(model, side):
    """Without windows, we stop reading once enough tokens are known."""
    texts = ["".join(sample(model, 12, seed)) for seed in range(6)]
    texts += [" " * 300 + "a b", "a b" + " " * 300, "ab" * 200, "中文" * 100, "a " * 99, "a " * 100]
    options = {"max_length": 13, "truncation_side": side, "add_special_tokens": True}
    with truncating(model, 13, direction=side) as tokenizer:
        for samples in (texts, list(itertools.pairwise(texts))):
            expected = tokenizer.encode_batch(samples)
            assert encoder(model).tokenize(samples, **options).to_list() == [
                each.ids for each in expected
            ]
            rows = rows_of(encoder(model).tokenize(samples, align=True, **options))
            for context, row, theirs in zip(samples, rows, expected, strict=True):
                assert_same_row(row, theirs, context)


@pytest.mark.parametrize("side", SIDES)
def test_windows(model, side):
    texts = sample(model, 40, seed=1)
    options = {"max_length": 9, "overlap": 2, "truncation_side": side, "add_special_tokens": True}
    tokens = encoder(model).tokenize(texts, align=True, **options)
    assert len(tokens) > len(texts)
    with truncating(model, 9, stride=2, direction=side) as tokenizer:
        for row, text in enumerate(texts):
            assert_same_windows(tokens[tokens.source_rows == row], tokenizer.encode(text), text)


def test_windows_of_pairs(model):
    long = [" ".join(sample(model, 2, seed)) + " one two" * 8 for seed in range(4)]
    pairs_by_rule = {
        "longest_first": list(itertools.pairwise(long)),
        "only_first": [(text, " Why not") for text in long],
        "only_second": [(" Why not", text) for text in long],
    }
    for (rule, pairs), side in itertools.product(pairs_by_rule.items(), SIDES):
        options = {"max_length": 25, "overlap": 3, "truncation": rule, "truncation_side": side}
        tokens = encoder(model).tokenize(pairs, align=True, add_special_tokens=True, **options)
        assert len(tokens) > len(pairs)
        with truncating(model, 25, stride=3, strategy=rule, direction=side) as tokenizer:
            for row, pair in enumerate(pairs):
                ours = tokens[tokens.source_rows == row]
                assert_same_windows(ours, tokenizer.encode(*pair), (pair, options))


def test_words_that_are_already_split(model):
    words = ["", " ", "\u200b", "New York", " lead", *" ".join(sample(model, 60)).split(" ")]
    sentences = [words[start : start + 7] for start in range(0, len(words), 7)]
    for samples in (sentences, list(itertools.pairwise(sentences))):
        ours = encoder(model).tokenize(
            samples, is_split_into_words=True, add_special_tokens=True, align=True
        )
        expected = reference(model).encode_batch(samples, is_pretokenized=True)
        for context, row, theirs in zip(samples, rows_of(ours), expected, strict=True):
            assert_same_row(row, theirs, context)


def test_special_token_text_stays_text(model):
    tokenizer = reference(model)
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    texts = [f"a {token} b{token}" for token in [*added[:8], *added[-8:], "<s>"]]
    tokenizer.encode_special_tokens = True
    try:
        expected = tokenizer.encode_batch(texts)
    finally:
        tokenizer.encode_special_tokens = False
    enc, options = encoder(model), {"split_special_tokens": True, "add_special_tokens": True}
    enc.tokenize(texts)  # What this caches must not be taken for the other.
    assert enc.tokenize(texts, **options).to_list() == [each.ids for each in expected]
    rows = rows_of(enc.tokenize(texts, align=True, **options))
    for text, row, theirs in zip(texts, rows, expected, strict=True):
        assert_same_row(row, theirs, text)
