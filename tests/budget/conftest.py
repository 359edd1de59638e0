import pytest
from support import HARD_TEXTS, corpus_if_present, reference
from support.budgets import reference_counter
from support.compare import encoder
from support.random_text import random_texts

# WordPiece, byte-level BPE with and without added tokens that take in spaces, Unigram, and BPE over
# whole texts with a prefix.
MODELS = ["bert", "gpt2", "roberta", "t5", "mistral-legacy"]


@pytest.fixture(params=MODELS)
def model(request):
    """Our encoder, the reference's count, and texts that are hard for this model."""
    enc = encoder(request.param)
    specials = [enc.vocab.id_to_token(each) for each in sorted(enc.vocab.special_ids)[-3:]]
    texts = [text for text in HARD_TEXTS[::2] if len(text) < 300]
    texts += random_texts(1, 100, [*specials, "x" * 101, "unbelievable"], most=25)
    texts += [text[:400] for name in ("en", "zh", "multi") for text in corpus_if_present(name, 8)]
    return enc, reference_counter(reference(request.param)), texts


@pytest.fixture
def bert():
    return encoder("bert")


@pytest.fixture
def gpt2():
    return encoder("gpt2")
