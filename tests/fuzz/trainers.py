"""What `train`, `extend` and `prune` make of odd texts gives the same ids in the reference."""

import warnings

from support.random_text import random_text
from support.vocabularies import FAMILIES, assert_same_in_reference, small_encoder

from tokenloom.vocabulary import compare, extend, prune, train

_CAUSES = ("is too small", "no words", "made of characters", "scripts")


def prepare(_folder):
    warnings.simplefilter("ignore")
    return [small_encoder(family) for family in FAMILIES]


def _trained(rng, base, counts, limits):
    size = rng.choice([30, 270, 400, 5000])
    kinds = [{"model": kind} for kind in ("bpe", "wordpiece", "unigram", "words")]
    kind = rng.choice([*kinds, {"byte_fallback": True}, *[{"like": base}] * 4])
    enc = train(counts, vocab_size=size, limit_alphabet=rng.choice([None, 5]), **kind, **limits)
    assert len(enc.vocab) <= size
    return enc


def _extended(rng, base, counts, limits):
    wanted = rng.choice([1, 10, 300])
    enc = extend(base, counts, new_tokens=wanted, **limits)
    assert base.vocab.to_dict().items() <= enc.vocab.to_dict().items()
    assert len(enc.vocab) <= len(base.vocab) + wanted
    return enc


def _pruned(rng, base, counts, _limits):
    size, texts = rng.choice([None, 400]), list(counts)
    enc = prune(base, texts, vocab_size=size)
    assert len(enc.vocab) <= (size or len(base.vocab))
    return enc


def run(rng, encoders):
    extra = ["</s>", "<0x41>", "ab" * 40, "a" * 130, "βγδ"]
    texts = [random_text(rng, extra, most=30) for _ in range(rng.choice([1, 4, 40]))]
    counts = {text: rng.choice([1, 1, 2, 50, 2**40]) for text in texts}
    limits = {"min_frequency": rng.choice([1, 3]), "max_token_length": rng.choice([None, 1, 4, 99])}
    make = rng.choice([_trained, _trained, _extended, _pruned])
    try:
        enc = make(rng, rng.choice(encoders), counts, limits)
    except ValueError as error:
        if not any(cause in str(error) for cause in _CAUSES):
            raise
        return "refused"
    assert_same_in_reference(enc, [*texts, random_text(rng, extra)])
    [row] = compare([enc], [*texts, "a"]).rows
    assert row.tokens == len(enc.tokenize([*texts, "a"], split_special_tokens=True).ids)
    return make.__name__.strip("_")
