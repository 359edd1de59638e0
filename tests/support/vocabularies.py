"""What the tests of tokenloom.vocabulary share."""

import functools
import json
import random

from tokenizers import Tokenizer

import tokenloom
from support.small_tokenizers import made_up_documents, small_reference
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._formats.readers.tokenizer_json import serialize

# One of each way in which a vocabulary is spelled and applied.
FAMILIES = [
    "wordpiece",
    "roberta",
    "llama3-ignore-merges",
    "clip",
    "mistral-legacy",
    "unigram",
    "unigram-byte-fallback",
    "word-level",
]
DOCUMENTS = [text.replace("</s>", " ") for text in made_up_documents("vocabulary", 40)]


@functools.cache
def small_encoder(model):
    return tokenloom.load(small_reference(model))


def saved(enc):
    return json.loads(serialize(runtime_of(enc).compiled.spec))


def as_reference(enc):
    return Tokenizer.from_str(serialize(runtime_of(enc).compiled.spec))


def assert_same_in_reference(enc, texts):
    theirs = as_reference(enc)
    assert theirs.get_vocab() == enc.vocab.to_dict()
    ours = enc.tokenize(texts, add_special_tokens=True).to_list()
    assert ours == [row.ids for row in theirs.encode_batch_fast(texts)]


def tokens_of(enc, texts, **options):
    return [list(map(enc.vocab.id_to_token, r)) for r in enc.tokenize(texts, **options).to_list()]


def made_up_language(seed, count, consonants="βγδκλμνπρστ", vowels="αεηιουάέ"):
    """Sentences whose words follow Zipf's law, in letters that the small models mostly lack."""
    rng = random.Random(consonants)
    syllables = [consonant + vowel for consonant in consonants for vowel in vowels]
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(400)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    rng = random.Random(seed)
    return [" ".join(rng.choices(words, weights, k=12)) + ", USB 3." for _ in range(count)]
