"""Every engine against the reference, on tokenizers that need neither outside data nor the hub."""

import functools
import itertools
import random

import numpy as np
import pyarrow as pa
import pytest
from support import HARD_TEXTS
from support.compare import assert_same_rows, engine_variant
from support.random_text import random_texts
from support.small_tokenizers import (
    LATIN,
    SMALL_MODELS,
    SPECIAL_TOKENS,
    made_up_documents,
    small_reference,
)

import tokenloom
from tokenloom import _core

CHARACTERS_PER_THREAD = 100_000  # The engine starts no thread for less: see kLeastWorkPerThread.
BEST_INSTRUCTIONS = _core.instruction_sets()[0]
ONE_OF_EACH_MODEL = ["wordpiece", "gpt2", "llama3-ignore-merges", "mistral", "unigram"]

every_model = pytest.mark.parametrize(
    "model",
    [
        pytest.param(model, marks=pytest.mark.quick) if model in ONE_OF_EACH_MODEL else model
        for model in SMALL_MODELS
    ],
)


@functools.cache
def short_texts():
    return [*HARD_TEXTS, *random_texts(0, 300, SPECIAL_TOKENS), *made_up_documents(1, 60)]


@functools.cache
def texts():
    """The last is long enough to be shared between threads."""
    long_words = ["".join(LATIN), "a" * 700, " " * 300 + "a", "一丵乪" * 200, "1" * 100]
    documents = [*made_up_documents(2, 90), *long_words, *random_texts(1, 10, most=300)]
    return [*short_texts(), *long_words, " ".join(documents)]


@functools.cache
def encoder(model):
    return tokenloom.load(small_reference(model))


@functools.cache
def expected(model):
    """The reference's results for `texts()`, flat as in `Tokens`."""
    rows = small_reference(model).encode_batch(texts(), add_special_tokens=False)
    fields = {
        field: np.array([value for row in rows for value in getattr(row, field)], np.int32)
        for field in ("ids", "offsets", "word_ids")
    }
    return fields | {"lengths": np.array([len(row) for row in rows])}


def assert_exact(enc, model, copies=1, *, align=False, arrow=False):
    """Tokenizes some copies of `texts()` in one call."""
    batch = texts() * copies
    tokens = enc.tokenize(pa.array(batch) if arrow else batch, align=align)
    wanted = expected(model)
    wrong = (np.diff(tokens.row_splits).reshape(copies, -1) != wanted["lengths"]).any(axis=0)
    assert not wrong.any(), f"the number of tokens differs for {texts()[wrong.argmax()][:300]!a}"
    for field in ("ids", "offsets", "word_ids") if align else ("ids",):
        differs = getattr(tokens, field).reshape(copies, *wanted[field].shape) != wanted[field]
        if differs.any():
            copy, token = np.argwhere(differs)[0][:2]
            row = np.searchsorted(tokens.row_splits, token, side="right") - 1
            start, end = wanted["offsets"][token]
            near = texts()[row][max(start - 30, 0) : end + 30]
            pytest.fail(f"{field} differ in copy {copy}, row {row}, at {start}, near {near!a}")


def copies_for(threads):
    return threads * CHARACTERS_PER_THREAD // sum(map(len, texts())) + 1


@every_model
@pytest.mark.parametrize("cache", [1, 0])
@pytest.mark.parametrize("simd", _core.instruction_sets())
@pytest.mark.parametrize("threads", [1, 2])
def test_first_pass_and_second(model, threads, simd, cache):
    copies = 1 if threads == 1 else copies_for(threads)
    for first_aligned in (False, True):  # Either kind of call may be the one that fills the cache.
        enc = engine_variant(encoder(model), simd, cache, threads)
        assert_exact(enc, model, copies, align=first_aligned)
        if cache:
            assert_exact(enc, model, copies, align=first_aligned, arrow=True)
            assert_exact(enc, model, copies, align=not first_aligned)


@pytest.mark.parametrize(
    ("model", "threads", "cache"),
    [
        *itertools.product(SMALL_MODELS, [16], [1]),
        *itertools.product(ONE_OF_EACH_MODEL, [16], [0]),
        *itertools.product(ONE_OF_EACH_MODEL, [64], [1, 0]),
    ],
)
def test_many_threads(model, threads, cache):
    enc = engine_variant(encoder(model), BEST_INSTRUCTIONS, cache, threads)
    assert_exact(enc, model, copies_for(threads))
    if cache:
        assert_exact(enc, model, copies_for(threads), arrow=True)
        assert_exact(enc, model, copies_for(threads), align=True)


@pytest.mark.parametrize("model", ONE_OF_EACH_MODEL)
def test_many_distinct_words(model):
    """They fill the cache and evict one another. The tests above tie the plain path down."""
    syllables = random.Random(0).choices(LATIN, k=1_200_000)
    words = list(map("".join, zip(*[iter(syllables)] * 3, strict=True)))
    batch = [" ".join(words[start : start + 500]) for start in range(0, len(words), 500)]
    plain = engine_variant(encoder(model), "scalar", cache=0, threads=1).tokenize(batch)
    for threads in (1, 16):
        enc = engine_variant(encoder(model), BEST_INSTRUCTIONS, cache=1, threads=threads)
        for _ in range(2):
            tokens = enc.tokenize(batch)
            assert np.array_equal(tokens.row_splits, plain.row_splits)
            assert np.array_equal(tokens.ids, plain.ids)


@every_model
def test_one_text_at_a_time(model):
    enc = engine_variant(encoder(model), BEST_INSTRUCTIONS, cache=1, threads=1)
    rows = np.split(expected(model)["ids"], np.cumsum(expected(model)["lengths"])[:-1])
    for text, ids in [*zip(texts(), rows, strict=True)] * 2:
        assert enc.tokenize(text).ids.tolist() == ids.tolist(), ascii(text[:300])


@every_model
def test_with_the_template(model):
    assert_same_rows(encoder(model), small_reference(model), HARD_TEXTS, lambda text: False)


@every_model
def test_texts_given_as_lists_of_words(model):
    lists = [text.split(" ") for text in HARD_TEXTS]
    rows = small_reference(model).encode_batch(lists, is_pretokenized=True)
    tokens = encoder(model).tokenize(
        lists, is_split_into_words=True, add_special_tokens=True, align=True
    )
    assert tokens.to_list() == [row.ids for row in rows]
    assert tokens.offsets.tolist() == [list(span) for row in rows for span in row.offsets]
    words = [-1 if word is None else word for row in rows for word in row.word_ids]
    assert tokens.word_ids.tolist() == words


@every_model
@pytest.mark.parametrize("skip", [False, True])
def test_decoding(model, skip):
    enc, reference = encoder(model), small_reference(model)
    rows = enc.tokenize(short_texts(), add_special_tokens=True).to_list()
    decoded = enc.decode_text(rows, skip_special_tokens=skip)
    assert decoded == reference.decode_batch(rows, skip_special_tokens=skip)


@pytest.mark.parametrize("model", [name for name in SMALL_MODELS if "ignore-merges" in name])
def test_these_vocabularies_tell_whether_merges_are_ignored(model):
    merged = expected(model.removesuffix("-ignore-merges"))
    assert len(expected(model)["ids"]) < len(merged["ids"])
