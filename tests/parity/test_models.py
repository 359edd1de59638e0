"""Real tokenizers give the reference's ids, offsets, word ids, type ids and special mask."""

import functools
import random

import pyarrow as pa
import pytest
from support import HARD_TEXTS, MODELS, corpus, corpus_if_present, reference
from support.compare import (
    assert_equals_reference,
    differing_rows,
    encoder,
    engine_variant,
    engine_variants,
    reference_tokens,
)
from support.random_text import random_char, random_texts
from support.small_tokenizers import made_up_documents

pytestmark = pytest.mark.parametrize("model", MODELS)

ENOUGH_FOR_TWO_THREADS = 200_000  # Characters; see kLeastWorkPerThread.


@functools.cache
def corpus_sample(read=corpus):
    counts = {"en": 12, "zh": 12, "multi": 30, "short": 100}
    return [text for name, count in counts.items() for text in read(name, count)]


def random_sample(model):
    added = [token.content for token in reference(model).get_added_tokens_decoder().values()]
    extra = [*added[:6], *added[-6:]]
    return [*random_texts(0, 600, extra), *random_texts(1, 20, extra, most=300)]


def mixed_sample(model):
    prose = corpus_sample(corpus_if_present) or made_up_documents(0, 60)
    texts = [*HARD_TEXTS, *prose, *random_sample(model)]
    return texts * (ENOUGH_FOR_TWO_THREADS // sum(map(len, texts)) + 1)


def test_hard_texts(model):
    assert_equals_reference(model, HARD_TEXTS)


def test_corpus_sample(model):
    assert_equals_reference(model, corpus_sample())


def test_random_unicode(model):
    assert_equals_reference(model, random_sample(model))


def test_sampled_code_points_between_letters(model):
    """scripts/sweep_code_points.py does them all."""
    rng = random.Random(model)
    chars = [*map(chr, range(0x300)), *(random_char(rng) for _ in range(2000))]
    texts = [f"a{char}b" for char in chars]
    rows = differing_rows(encoder(model).tokenize(texts), reference_tokens(reference(model), texts))
    assert [texts[row] for row in rows] == []


def test_every_engine_gives_the_same(model):
    """The tests above tie the default engine to the reference."""
    texts = mixed_sample(model)
    column = pa.array(texts)
    expected = encoder(model).tokenize(texts, align=True)
    for name, enc in engine_variants(encoder(model)):
        for source in (texts, column):  # The second pass finds the cache warm.
            rows = differing_rows(enc.tokenize(source), expected)
            assert not rows, f"{name}: ids differ for {texts[rows[0]]!a}"
        aligned = enc.tokenize(column, align=True)
        for field in ("ids", "offsets", "word_ids"):
            rows = differing_rows(aligned, expected, field)
            assert not rows, f"{name}: aligned {field} differ for {texts[rows[0]]!a}"


def test_one_long_text(model):
    text = "\n".join(mixed_sample(model))
    plain = engine_variant(encoder(model), "scalar", cache=0, threads=1)
    expected, aligned = (enc.tokenize(text, align=True) for enc in (plain, encoder(model)))
    assert not differing_rows(encoder(model).tokenize(text), expected)
    for field in ("ids", "offsets", "word_ids"):
        assert not differing_rows(aligned, expected, field), field
