"""BPE prunes its merges, starts from whole characters and merges runs apart. None may show."""

import collections
import itertools
import random

import pytest
from support.compare import assert_same_rows
from tokenizers import Tokenizer, models, pre_tokenizers

import tokenloom
from tokenloom import _core
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._spec.byte_level import ALPHABET

# Characters of each length, many with bytes in common, so that merges cross their edges.
CHARS = "ab -еёж一丁七上不中丰😀😁"


def spelled(text):
    return [ALPHABET[byte] for byte in text.encode()]


def random_text(rng, words, count):
    return "".join(rng.choices(words, k=count))


def merged(symbols, pair):
    out = []
    for symbol in symbols:
        if out and (out[-1], symbol) == pair:
            out[-1] += symbol
        else:
            out.append(symbol)
    return out


def learn_merges(rng, words):
    """Common pairs mostly come first, as in training, but some rare ones do too."""
    samples, merges = [spelled(random_text(rng, words, 2)) for _ in range(30)], []
    for _ in range(rng.choice([10, 40, 80])):
        pairs = collections.Counter(pair for each in samples for pair in itertools.pairwise(each))
        if not pairs:
            break
        merges.append(rng.choice(pairs.most_common(rng.choice([1, 3, None])))[0])
        samples = [merged(each, merges[-1]) for each in samples]
    return list(dict.fromkeys(merges))


def random_case(seed, missing=""):
    """A tokenizer that takes a whole text as one word, and the words it was made for."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(CHARS, k=rng.randint(1, 3))) for _ in range(12)]
    merges = learn_merges(rng, words)
    unreachable = ["".join(spelled(word)) for word in words[:3]]
    units = [unit for unit in ALPHABET if unit not in spelled(missing)]
    tokens = dict.fromkeys([*units, *map("".join, merges), *unreachable])
    vocab = {token: i for i, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocab, merges, ignore_merges=rng.random() < 0.5))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return rng, words, tokenizer


def assert_exact(tokenizer, texts, missing=""):
    enc = tokenloom.load(tokenizer)
    assert any("whole_chars" in name for name in runtime_of(enc).compiled.tables)
    assert_same_rows(enc, tokenizer, texts, is_shifted=lambda text: missing and missing in text)


@pytest.mark.parametrize("seed", range(40))
def test_short_words_and_long(seed):
    rng, words, tokenizer = random_case(seed)
    texts = [random_text(rng, words, count) for count in [1, 2, 3, 8, 40] * 12]
    texts += [random_text(rng, CHARS, 20) for _ in range(20)]
    assert_exact(tokenizer, [*texts, *(word * 70 for word in words)])


@pytest.mark.parametrize("seed", range(3))
def test_a_word_with_more_runs_and_bytes_than_are_taken_at_once(seed):
    rng, words, tokenizer = random_case(seed)
    assert_exact(tokenizer, [words[0], random_text(rng, words, 30_000), words[1]])


@pytest.mark.parametrize("seed", range(10))
def test_tokens_join_across_a_byte_that_has_no_token(seed):
    rng, words, tokenizer = random_case(seed, missing="z")
    texts = [random_text(rng, [*words, "z", "z"], 10) for _ in range(60)]
    assert_exact(tokenizer, texts, missing="z")


@pytest.mark.parametrize("seed", range(30))
def test_merges_that_are_never_made_are_dropped(seed):
    """Lists every way to divide each piece, as a converted vocabulary does, in a rough order."""
    rng, on_bytes = random.Random(seed), seed % 2
    spell = spelled if on_bytes else list
    words = ["".join(rng.choices(CHARS[:7], k=rng.randint(2, 6))) for _ in range(12)]
    units = [*ALPHABET] if on_bytes else ["?", *CHARS[:6]]  # The seventh is unknown.
    parts = {"".join(spell(w)[i:j]) for w in words for i in range(12) for j in range(i + 2, 13)}
    known = [part for part in sorted(parts) if len(part) > 1 and set(part) <= set(units)]
    pieces = sorted(known, key=lambda piece: len(piece) + rng.gauss(0, seed % 3))
    pieces += ["?a"] * (seed % 10 == 0)  # The unknown token itself takes part in a merge.
    vocab = {piece: i for i, piece in enumerate([*units, *pieces])}
    ways = [(piece[:i], piece[i:]) for piece in pieces for i in range(1, len(piece))]
    merges = [way for way in ways if set(way) <= vocab.keys()]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="?", ignore_merges=seed % 4 < 2))
    if on_bytes:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)

    enc = tokenloom.load(tokenizer)
    ranks = runtime_of(enc).compiled.tables["model.merges.slots"] >> 32 & _core.NO_RANK
    kept = (ranks != _core.NO_RANK).sum()
    assert kept == len(merges) if seed % 10 == 0 else kept <= len(pieces) < len(merges)
    texts = [*words, *(random_text(rng, [*words, *CHARS[:7]], n) for n in [2, 3, 30] * 30)]
    assert enc.tokenize(texts).to_list() == [row.ids for row in tokenizer.encode_batch(texts)]
