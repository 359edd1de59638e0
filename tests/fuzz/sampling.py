"""A sampled split spells what the usual one does, whatever the batch that its text is in."""

from support.random_text import random_text
from support.vocabularies import small_encoder

import tokenloom

_BPE = ["roberta", "llama3-ignore-merges", "mistral-legacy"]


def prepare(_folder):
    models = {"dropout": _BPE, "alpha": ["unigram-byte-fallback"]}
    return [(option, small_encoder(name)) for option, names in models.items() for name in names]


def run(rng, encoders):
    option, enc = rng.choice(encoders)
    values = [0, 1e-300, 0.1, 0.9, 1] if option == "dropout" else [1e-300, 0.1, 1, 50, 1e308]
    sampling = tokenloom.Sampling(**{option: rng.choice(values)}, seed=rng.getrandbits(64))
    texts = [random_text(rng, ["</s>"]) * rng.choice([1, 1, 60]) for _ in range(rng.choice([1, 8]))]
    sampled = enc.tokenize(texts, sampling=sampling, align=rng.random() < 0.5)
    assert enc.decode_bytes(sampled) == enc.decode_bytes(enc.tokenize(texts)), sampling
    assert sampled.to_list()[-1:] == enc.tokenize(texts[-1:], sampling=sampling).to_list()
    return option
