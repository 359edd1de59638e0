import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from support import HARD_TEXTS, plain_training
from support.vocabularies import (
    DOCUMENTS,
    FAMILIES,
    assert_same_in_reference,
    saved,
    small_encoder,
    tokens_of,
)
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

import tokenloom
from tokenloom import _core
from tokenloom._compiler.tables import flatten
from tokenloom._spec.models import WordPiece
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom.vocabulary import train
from tokenloom.vocabulary._counting import WordCounts
from tokenloom.vocabulary._merges import Merges
from tokenloom.vocabulary._unigram import Seeds, _exp_digamma
from tokenloom.vocabulary._units import Units

TEXTS = DOCUMENTS + [text for text in HARD_TEXTS if "<" not in text]
runs_out = pytest.mark.filterwarnings("ignore:the text gave only")


def untrained(model, splitter=None):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter or pre_tokenizers.WhitespaceSplit()
    return tokenizer


def trained_by_reference(tokenizer, trainer, **options):
    tokenizer.train_from_iterator(TEXTS, trainer(show_progress=False, **options))
    return json.loads(tokenizer.to_str())["model"]


def random_counts(seed, longest=12):
    rng = random.Random(seed)
    letters = rng.choice(["ab", "abc", "abcdé中"])
    words = ["".join(rng.choices(letters, k=rng.randint(1, longest))) for _ in range(30)]
    return {word: rng.choice([1, 1, 2, 3, 50, 10**6]) for word in words}


def packed(counts):
    return WordCounts(Strings.of(counts), np.array(list(counts.values()), np.uint64))


@pytest.mark.parametrize("on_bytes", [True, False])
@pytest.mark.parametrize(
    "options", [{"vocab_size": 2500}, {"vocab_size": 9000, "min_frequency": 3}]
)
@runs_out
def test_plain_bpe_is_the_references(on_bytes, options):
    splitter = pre_tokenizers.ByteLevel() if on_bytes else pre_tokenizers.Whitespace()
    tokenizer = untrained(models.BPE(), splitter)
    tokenizer.normalizer = normalizers.NFKC()
    options = {**options, "special_tokens": ["<b>", "<a>"]}
    ours = saved(train(TEXTS, like=tokenloom.load(tokenizer), **options))["model"]
    alphabet = pre_tokenizers.ByteLevel.alphabet() if on_bytes else []
    theirs = trained_by_reference(
        tokenizer, trainers.BpeTrainer, initial_alphabet=alphabet, **options
    )
    assert (ours["vocab"], ours["merges"]) == (theirs["vocab"], theirs["merges"])


@pytest.mark.parametrize("options", [{"vocab_size": 300}, {"vocab_size": 9000, "min_frequency": 2}])
@runs_out
def test_a_word_list_is_the_references(options):
    tokenizer = untrained(models.WordLevel(unk_token="<unk>"))
    options = {**options, "special_tokens": ["<unk>"]}
    ours = saved(train(TEXTS, like=tokenloom.load(tokenizer), **options))["model"]
    assert ours == trained_by_reference(tokenizer, trainers.WordLevelTrainer, **options)


def test_with_a_prefix_its_merges_follow_from_its_own_first_ids():
    """The reference numbers the forms with an affix in hash order, and ids break ties."""
    tokenizer = untrained(models.BPE(), pre_tokenizers.BertPreTokenizer())
    options = {"vocab_size": 3000, "continuing_subword_prefix": "##"}
    theirs = trained_by_reference(tokenizer, trainers.BpeTrainer, **options)
    first = sorted(theirs["vocab"], key=theirs["vocab"].get)[: -len(theirs["merges"])]
    counted = packed(plain_training.count_words(tokenizer, TEXTS))
    units = Units(counted, WordPiece(pieces=Pieces.in_order([])), on_bytes=False)
    symbols = units.symbols(theirs["vocab"])
    merges = Merges(symbols, units.splits, counted.counts, min_frequency=0, expected=1)
    ours = zip(merges.learn(first, "##", lambda _: True), theirs["merges"], strict=False)
    assert [[first[left], first[right]] for (_, left, right, _), _ in ours] == theirs["merges"]


@pytest.mark.parametrize(("prefix", "suffix"), [("", ""), ("##", ""), ("", "</w>"), ("+", "-")])
@runs_out
def test_merges_are_those_of_the_plain_algorithm(prefix, suffix):
    model = models.BPE(continuing_subword_prefix=prefix, end_of_word_suffix=suffix)
    like = tokenloom.load(untrained(model))
    for seed in range(12):
        counts, rng = random_counts(seed), random.Random(seed)
        least, longest, letters = (rng.choice(each) for each in ([1, 3], [1, 3, 99, 99], [2, 9, 9]))
        options = {"min_frequency": least, "max_token_length": longest, "limit_alphabet": letters}
        ours = saved(train(counts, vocab_size=90, like=like, **options))["model"]
        first = list(ours["vocab"])[: len(ours["vocab"]) - len(ours["merges"])]
        assert sum(len(token) == 1 for token in first) == min(letters, len(set("".join(counts))))
        tokens, merges = plain_training.learn_merges(
            counts, first, 90, prefix=prefix, suffix=suffix, least=least, longest=longest
        )
        assert (list(ours["vocab"]), list(map(tuple, ours["merges"]))) == (tokens, merges), seed


def test_word_piece_has_the_tokens_of_the_plain_algorithm():
    counts = {word.replace("中", "ж"): count for word, count in random_counts(5).items()}
    tokens = list(train(counts, vocab_size=60, model="wordpiece").vocab.to_dict())
    chars = sorted(set("".join(counts)))
    inner = sorted({"##" + char for word in counts for char in word[1:]})
    first = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *chars, *inner]
    assert tokens == plain_training.learn_merges(counts, first, 60, prefix="##")[0]


@pytest.mark.parametrize("longest", [1, 2, 5, 40])
def test_unigram_seeds_are_those_of_the_plain_algorithm(longest):
    for seed in range(4):
        counts = random_counts(seed, 45)
        texts, covered = Seeds(packed(counts), longest, 1).best(10**6)
        found = sorted(zip(texts.tolist(), covered.tolist(), strict=True))
        plain = plain_training.seed_pieces(counts, longest)
        assert found == sorted((piece, count * len(piece)) for piece, count in plain.items())


def lattice_of(counts, pieces):
    words, weights = packed(counts)
    strings = flatten({"words": words.tables(), "pieces": Strings.of(pieces).tables()})
    return _core.Lattice(strings, weights, 1)


@pytest.mark.parametrize("seed", range(4))
def test_the_lattice_agrees_with_listing_every_split(seed):
    counts, rng = random_counts(seed, 8), random.Random(seed)
    pieces = [*sorted(set("".join(counts))), *plain_training.seed_pieces(counts, 5)]
    lattice = lattice_of(counts, pieces)
    is_kept = [len(piece) == 1 or rng.random() < 0.6 for piece in pieces]
    lattice.keep(np.array(is_kept))
    scores = {p: -rng.uniform(1, 6) for p, kept in zip(pieces, is_kept, strict=True) if kept}
    pieces, values = list(scores), np.array(list(scores.values()))

    expected = plain_training.expected_counts(counts, scores)
    assert lattice.expected_counts(np.exp(values)) == pytest.approx([expected[p] for p in pieces])
    best = Counter()
    for word, count in counts.items():
        best.update(
            {p: n * count for p, n in Counter(plain_training.best_split(word, scores)).items()}
        )
    assert lattice.best_counts(values).tolist() == [best[piece] for piece in pieces]
    parts, splits = lattice.alternatives(values)
    for piece, own in zip(pieces, np.split(parts, splits[1:-1]), strict=True):
        plain = plain_training.best_split(piece, scores, without=piece)
        assert sorted(pieces[part] for part in own) == sorted(plain)


def test_a_long_word_does_not_underflow():
    expected = lattice_of({"ab" * 5000: 1}, ["a", "b", "ab"]).expected_counts(
        np.array([1e-6, 1e-6, 3e-12])
    )
    assert expected == pytest.approx([1250, 1250, 3750])


def test_digamma():
    euler = 0.5772156649
    exact = [-euler - 2 * math.log(2), -euler, sum(1 / n for n in range(1, 10)) - euler]
    assert np.log(_exp_digamma(np.array([0.5, 1, 10]))) == pytest.approx(exact, abs=1e-3)


def test_unigram_learns_words_that_are_inside_no_other():
    with pytest.warns(UserWarning, match="gave only 2.. of the 300 tokens"):
        enc = train(["hello world"] * 1000, vocab_size=300, model="unigram")
    assert tokens_of(enc, "hello world") == [["hello", "▁world"]]


def test_unigram_needs_no_more_tokens_than_the_references():
    tokenizer = untrained(models.Unigram(), pre_tokenizers.Metaspace())
    enc = train(TEXTS, vocab_size=2500, like=tokenloom.load(tokenizer), threads=1)
    assert saved(enc) == saved(train(TEXTS[::-1], vocab_size=2500, like=enc, threads=3))
    trained_by_reference(tokenizer, trainers.UnigramTrainer, vocab_size=2500)
    assert len(enc.vocab) == 2500
    assert len(enc.tokenize(TEXTS).ids) <= sum(map(len, tokenizer.encode_batch_fast(TEXTS)))


@pytest.mark.parametrize("family", FAMILIES)
def test_like_keeps_all_but_the_vocabulary(family):
    old = small_encoder(family).add_tokens("<think>").add_tokens("<pad>", role="pad")
    new = train(DOCUMENTS, vocab_size=1500, like=old, special_tokens=["<new>"])
    assert len(new.vocab) == len(new.vocab.to_dict()) == 1500
    assert_same_in_reference(new, HARD_TEXTS)
    before, after = saved(old), saved(new)
    assert all(before[key] == after[key] for key in ("normalizer", "pre_tokenizer", "decoder"))
    assert new.vocab.special_tokens == old.vocab.special_tokens
    assert new.vocab.pad_id == new.vocab.token_to_id("<pad>")
    marked = [["<think>", "<s>"]]
    assert tokens_of(new, marked, add_special_tokens=True) == tokens_of(
        old, marked, add_special_tokens=True
    )
    assert new.tokenize("<new>").ids.item() in new.vocab.special_ids


def test_like_llama_keeps_the_bytes_and_learns_nothing_across_spaces():
    new = train(DOCUMENTS, vocab_size=1500, like=small_encoder("mistral-legacy"))
    assert tokens_of(new, "ᚠ") == [["▁", "<0xE1>", "<0x9A>", "<0xA0>"]]
    assert not [token for token in new.vocab.to_dict() if "▁" in token.lstrip("▁")]


@pytest.mark.parametrize(
    "options",
    [{}, {"byte_fallback": True}, {"model": "unigram"}, {"model": "unigram", "limit_alphabet": 50}],
    ids=str,
)
def test_defaults_give_any_text_back(options, tmp_path):
    spelled = "<0x41> a<0x41>"  # Text that looks like a byte's token, and is common.
    enc = train([*DOCUMENTS, *[spelled, "<0x41>"] * 99], vocab_size=1500, **options)
    texts = [spelled, *(text for text in HARD_TEXTS if "▁" not in text)]
    assert enc.decode_text(enc.tokenize(texts)) == texts
    assert_same_in_reference(enc, texts)
    enc.save(tmp_path)
    assert saved(tokenloom.load(tmp_path)) == saved(enc)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 100}, "vocab_size=100 is too small.* 258 ids"),
        ({"vocab_size": 100, "model": "wordpiece"}, "too small.*limit_alphabet="),
        ({"vocab_size": 2**30}, "past the limit"),
        ({"vocab_size": 1e3}, "must be an integer"),
        ({"model": "gpt2"}, "must be one of"),
        ({"like": "gpt2"}, "pass it to tokenloom.load"),
        ({"like": tokenloom.from_words([]), "model": "bpe"}, "drop model='bpe'"),
        ({"model": "words", "byte_fallback": True}, "has no byte_fallback"),
        ({"limit_alphabet": 9}, "made of characters"),
        ({"special_tokens": [""]}, "cannot be empty"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(DOCUMENTS, **{"vocab_size": 999, **options})


def test_a_string_does_not_turn_byte_fallback_on():
    with pytest.raises(ValueError, match="byte_fallback must be one of True, False; got 'no'"):
        train(TEXTS, vocab_size=300, byte_fallback="no")
