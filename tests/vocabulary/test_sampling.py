import json
import math
import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from support import HARD_TEXTS, plain_training
from support.compare import as_lists, rows_of
from support.small_tokenizers import small_reference
from support.vocabularies import DOCUMENTS, saved, small_encoder
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom import Sampling
from tokenloom._encoder.text_encoder import runtime_of

DRAWS = 10_000
MERGED = ["roberta", "llama3", "clip", "mistral"]
# The later ways to "abc" and "abcd" are taken only once an earlier merge has been dropped.
MERGES = [("a", "b"), ("b", "c"), ("c", "d"), ("ab", "c"), ("a", "bc"), ("ab", "cd"), ("abc", "d")]
MERGES += [("a", "a")]
SCORES = {"a": -2.0, "b": -3.0, "é": -2.5, "ab": -3.5, "bé": -7.0, "abé": -4.0, "éa": -1.0}


def with_spaces(model):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def bpe(**options):
    tokens = dict.fromkeys([*"abcd", *map("".join, MERGES)])
    return with_spaces(models.BPE({t: at for at, t in enumerate(tokens)}, MERGES, **options))


def drawn(enc, word, sampling):
    tokens = enc.tokenize(f"{word} " * DRAWS, align=True, sampling=sampling)
    names = {at: token for token, at in enc.vocab.to_dict().items()}
    return by_word([names[each] for each in tokens.ids.tolist()], tokens.word_ids.tolist())


def by_word(tokens, word_ids):
    splits = [() for _ in range(DRAWS)]
    for token, word in zip(tokens, word_ids, strict=True):
        splits[word] += (token,)
    return Counter(splits)


def assert_follows(counts, probabilities):
    """Within five standard deviations, for every outcome."""
    assert sum(probabilities.values()) == pytest.approx(1)
    assert counts.keys() <= probabilities.keys()
    for outcome, probability in probabilities.items():
        assert abs(counts[outcome] - DRAWS * probability) < 5 * math.sqrt(DRAWS * probability) + 2


@pytest.mark.parametrize(("word", "dropout"), [("abcd", 0.5), ("abcd", 0.1), ("aaabcd", 0.3)])
def test_dropout_has_the_exact_distribution_and_so_has_the_reference(word, dropout):
    exact = plain_training.dropout_probabilities(word, MERGES, dropout)
    assert_follows(drawn(tokenloom.load(bpe()), word, Sampling(dropout=dropout)), exact)
    theirs = bpe(dropout=dropout).encode(f"{word} " * DRAWS)
    assert_follows(by_word(theirs.tokens, theirs.word_ids), exact)


def test_dropout_in_a_word_long_enough_for_a_heap():
    exact = plain_training.dropout_probabilities("abcd", MERGES, 0.4)
    counts = drawn(tokenloom.load(bpe()), "abcd" + "d" * 50, Sampling(dropout=0.4))
    assert_follows(Counter({split[:-50]: count for split, count in counts.items()}), exact)


@pytest.mark.parametrize("alpha", [0.01, 0.3, 1, 3])
def test_unigram_has_the_exact_distribution(alpha):
    enc = tokenloom.load(with_spaces(models.Unigram(list(SCORES.items()))))
    exact = plain_training.split_probabilities("abéab", SCORES, alpha)
    assert_follows(drawn(enc, "abéab", Sampling(alpha=alpha, seed=3)), exact)


def sampling_for(family, **options):
    return Sampling(**({"dropout": 0.2} if family in MERGED else {"alpha": 0.1}), **options)


@pytest.mark.parametrize("family", MERGED)
def test_with_next_to_no_dropout_rows_are_as_usual(family):
    enc, tiny = small_encoder(family), Sampling(dropout=1e-300)
    words = [text.split(" ") for text in HARD_TEXTS]
    for texts, options in [
        (HARD_TEXTS + DOCUMENTS, {"split_special_tokens": True}),
        (list(pairwise(HARD_TEXTS)), {"add_special_tokens": True}),
        (HARD_TEXTS, {"max_length": 9, "overlap": 2}),
        (words, {"is_split_into_words": True}),
    ]:
        usual = enc.tokenize(texts, align=True, **options)
        assert rows_of(enc.tokenize(texts, align=True, sampling=tiny, **options)) == rows_of(usual)
        assert enc.tokenize(texts, sampling=tiny, **options).to_list() == usual.to_list()


@pytest.mark.parametrize("family", MERGED)
def test_full_dropout_is_the_references(family):
    enc = small_encoder(family)
    document = saved(enc)
    document["model"]["dropout"] = 1
    theirs = Tokenizer.from_str(json.dumps(document)).encode_batch_fast(HARD_TEXTS)
    ours = enc.tokenize(HARD_TEXTS, add_special_tokens=True, sampling=Sampling(dropout=1))
    assert ours.to_list() == [row.ids for row in theirs]


@pytest.mark.parametrize("family", ["roberta", "mistral", "unigram", "unigram-byte-fallback"])
def test_a_row_depends_on_the_seed_and_its_text_alone(family):
    texts, sampling = DOCUMENTS * 2 + HARD_TEXTS, sampling_for(family, seed=1)
    one, two = (tokenloom.load(small_reference(family), threads=threads) for threads in (1, 2))
    rows = one.tokenize(texts, sampling=sampling).to_list()
    assert rows == two.tokenize(texts[::-1], align=True, sampling=sampling).to_list()[::-1]
    assert rows[:9] == [one.tokenize(t, sampling=sampling).ids.tolist() for t in texts[:9]]
    assert rows != one.tokenize(texts, sampling=sampling_for(family, seed=2)).to_list()
    usual = one.tokenize(texts)
    assert sum(map(len, rows)) > len(usual.ids)
    assert one.decode_text(rows[: len(DOCUMENTS)]) == one.decode_text(usual)[: len(DOCUMENTS)]


def test_a_call_pads_and_truncates_the_same_draw():
    enc, sampling = small_encoder("roberta"), Sampling(dropout=0.5)
    tokens = enc.tokenize(DOCUMENTS, sampling=sampling)
    batch = enc(DOCUMENTS, targets=DOCUMENTS, max_length=16, sampling=sampling)
    labels = batch.pop("labels")
    assert as_lists(batch) == as_lists(tokenloom.Pad(max_length=16)(tokens))
    assert np.array_equal(labels[labels >= 0], tokenloom.Pad()(tokens)["input_ids"][labels >= 0])


def test_a_file_with_dropout_loads_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "cache"))
    bpe(dropout=0.5).save(path := str(tmp_path / "tokenizer.json"))
    for source in (path, path, bpe(dropout=0.5)):  # The second load is from the cache.
        with pytest.warns(UserWarning, match=r"only on request.*Sampling\(dropout=0\.5"):
            enc = tokenloom.load(source)
        assert set(enc.tokenize("abcd " * 99).ids.tolist()) == {enc.vocab.token_to_id("abcd")}


def test_it_is_a_value():
    sampling = Sampling(alpha=np.float32(0.5), seed=np.int64(3))
    assert pickle.loads(pickle.dumps(sampling)) == sampling == Sampling(alpha=0.5, seed=3)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("roberta", {}, "either dropout"),
        ("roberta", {"dropout": 0.1, "alpha": 0.1}, "either dropout"),
        ("roberta", {"dropout": 1.5}, "from 0 to 1"),
        ("roberta", {"dropout": math.nan}, "from 0 to 1"),
        ("roberta", {"dropout": "0.1"}, "must be a number"),
        ("roberta", {"dropout": 0.1, "seed": -1}, "negative"),
        ("roberta", {"alpha": 0.1}, r"BPE.*use Sampling\(dropout="),
        ("unigram", {"alpha": 0}, "above 0"),
        ("unigram", {"dropout": 0.1}, r"Unigram.*use Sampling\(alpha="),
        ("wordpiece", {"dropout": 0.1}, "needs a BPE or Unigram model"),
    ],
)
def test_mistakes(family, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        small_encoder(family)("a", sampling=Sampling(**options))


def test_other_mistakes(monkeypatch):
    enc, sampling = tokenloom.load(bpe()), Sampling(dropout=0.1)
    with pytest.raises(TypeError, match=r"takes a tokenloom\.Sampling"):
        enc("a", sampling=0.1)
    with pytest.raises(ValueError, match=r"row 1: .*surrogate"):
        enc(["a", "\ud800"], sampling=sampling)
    monkeypatch.setattr(runtime_of(enc), "device", "cuda")
    with pytest.raises(tokenloom.UnsupportedError, match="does not run on a GPU"):
        enc("a", sampling=sampling)
