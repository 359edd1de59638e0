"""Llama 3, Gemma and DeepSeek. Each is loaded once, and freed when its tests are done."""

import dataclasses

import pytest
from support import HARD_TEXTS, LARGE_MODELS, corpus, tokenizer_json
from support.compare import assert_same_rows, differing_rows, engine_variants, reference_tokens
from support.random_text import random_texts
from tokenizers import Tokenizer

import tokenloom


@dataclasses.dataclass
class Case:
    enc: tokenloom.TextEncoder
    reference: Tokenizer
    texts: list[str]


@pytest.fixture(scope="module", params=LARGE_MODELS)
def case(request):
    path = tokenizer_json(request.param)
    counts = {"en": 20, "zh": 30, "multi": 60, "wide": 25, "short": 100}  # Enough for two threads.
    texts = [text for name, count in counts.items() for text in corpus(name, count)]
    reference = Tokenizer.from_file(str(path))
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    texts += [*HARD_TEXTS, *random_texts(0, 600, [*added[:12], *added[-6:], "> </", "\n" * 40])]
    return Case(tokenloom.load(path), reference, texts)


def test_every_field(case):
    assert_same_rows(case.enc, case.reference, case.texts, is_shifted=lambda text: False)


def test_every_engine(case):
    expected = reference_tokens(case.reference, case.texts)
    for name, enc in engine_variants(case.enc):
        for _ in range(2):  # The second pass finds the cache warm.
            rows = differing_rows(enc.tokenize(case.texts), expected)
            assert not rows, f"{name}: ids differ for {case.texts[rows[0]]!a}"


@pytest.mark.parametrize("skip", [False, True])
def test_decoding(case, skip):
    rows = case.enc.tokenize(case.texts).to_list()
    decoded = case.enc.decode_text(rows, skip_special_tokens=skip)
    assert decoded == case.reference.decode_batch(rows, skip_special_tokens=skip)
